"""From the flags of ``evoxai explain`` to a fitted model."""

import sys
from argparse import Namespace
from typing import Any

import pandas as pd

from evoxai.cli._reading import Sheet
from evoxai.cli._rehearsal import compile_on_two_cores
from evoxai.dendritic import MDTClassifier
from evoxai.scorecard import ScorecardRegressor
from evoxai.surrogate import (
    Stability,
    Surrogate,
    SurrogateClassifier,
    SurrogateRegressor,
    explain,
    find_stability,
    make_learner,
    refuse_for_numbers,
)


def fit_rules(
    X: pd.DataFrame, y: pd.Series | None, is_numeric: bool, black_box: Any, arguments: Namespace
) -> Any:
    """Imitate the user's black box, the target itself, or a network that is fitted first."""
    method, threshold = arguments.method, arguments.threshold
    exclude, monotone = _constraints(X, arguments)
    running = {
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "max_time": arguments.max_time,
        "verbose": sys.stderr.isatty(),
    }
    weighting: dict[str, Any] = {"class_weight": "balanced"} if arguments.balanced else {}
    wishes = {"exclude": exclude, "monotone": monotone}
    if black_box is not None:
        return explain(
            black_box, X, method=method, threshold=threshold, **wishes, **weighting, **running
        )
    if is_numeric:
        refuse_for_numbers(method, weighting.get("class_weight"), "The target")
    elif y is not None and y.nunique() != 2 and threshold is not None:
        raise ValueError(f"--threshold needs two classes, and the target has {y.nunique()}.")

    if arguments.direct:
        if threshold is not None:
            raise ValueError("With --direct, --threshold cuts a column of numbers, not of classes.")
        model = ScorecardRegressor() if is_numeric else make_learner(method or "fuzzy", monotone)
        model.set_params(**{"monotone": monotone} if monotone else {})
        X = _blanked(X, exclude)
    elif is_numeric:
        model = SurrogateRegressor(**wishes)
    elif method == "mdt" and not (exclude or monotone) and threshold is None:
        model = MDTClassifier()
    else:
        model = SurrogateClassifier(
            None, make_learner(method or "fuzzy"), threshold=threshold, **wishes
        )
    configured: Any = model.set_params(**weighting, **running)
    if isinstance(configured, Surrogate):
        compile_on_two_cores(configured)
    return configured.fit(X, y)


def refit_rules(
    model: Any, X: pd.DataFrame, y: pd.Series | None, arguments: Namespace
) -> Stability:
    """Repeat the whole fit, but for the user's own black box, and count what recurs."""
    X = _blanked(X, _constraints(X, arguments)[0]) if arguments.direct else X
    y = None if arguments.model else y
    return find_stability(model, X, y, None, arguments.stability, True, arguments.conditions)


def _blanked(X: pd.DataFrame, names: list[str] | None) -> pd.DataFrame:
    """Make columns constant, and so of no use. Text stays text, so that real rows can be read."""
    return X.assign(**{name: 0 if X[name].dtype.kind in "iuf" else "" for name in names or []})


def _constraints(X: pd.DataFrame, arguments: Namespace) -> tuple[Any, Any]:
    """Find the columns that the flags name, whatever their letter case."""
    find, signs = Sheet(X).find, {"1": 1, "+1": 1, "up": 1, "-1": -1, "down": -1}
    monotone = {}
    for wish in arguments.monotone:
        name, _, direction = wish.rpartition("=")
        if not name or direction.strip().lower() not in signs:
            raise ValueError(f"--monotone takes COLUMN=1 or COLUMN=-1, not {wish!r}.")
        monotone[find(name)] = signs[direction.strip().lower()]
    return list(map(find, arguments.exclude)) or None, monotone or None
