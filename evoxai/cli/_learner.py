"""From the flags of ``evoxai explain`` to a fitted model."""

import sys
from argparse import Namespace
from typing import Any

import pandas as pd

from evoxai._core.control import count_threads
from evoxai._methods import METHODS
from evoxai.cli._problem import Problem
from evoxai.cli._reading import Sheet
from evoxai.cli._rehearsal import compile_on_two_cores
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

_DIRECTIONS = {"1": 1, "+1": 1, "up": 1, "-1": -1, "down": -1}


def fit_rules(train: Problem, arguments: Namespace) -> Any:
    """Imitate the user's black box, the target itself, or a network that is fitted first."""
    method = arguments.method
    settings = _run_settings(arguments)
    wishes = _wishes(train, arguments)
    if train.black_box is not None:
        return explain(train.black_box, train.X, method=method, **wishes, **settings)

    if train.is_numeric:
        refuse_for_numbers(method, settings.get("class_weight"), "The target")
    if train.threshold is not None:
        _check_threshold(train.y, arguments)
    if arguments.direct:
        learner = make_learner(method, wishes.get("monotone"), is_numeric=train.is_numeric)
        return learner.set_params(**settings).fit(_without_excluded(train, arguments), train.y)

    learner = make_learner(method, is_numeric=train.is_numeric)
    if method and METHODS[method].has_own_black_box and not wishes:
        return learner.set_params(**settings).fit(train.X, train.y)

    model: Surrogate
    if train.is_numeric:
        model = SurrogateRegressor(surrogate=learner, **wishes, **settings)
    else:
        model = SurrogateClassifier(surrogate=learner, **wishes, **settings)
    model.check_settings()
    if count_threads(arguments.jobs) > 1:
        compile_on_two_cores(model.default_black_box(), learner)
    return model.fit(train.X, train.y)


def refit_rules(model: Any, train: Problem, arguments: Namespace) -> Stability:
    """Repeat the whole fit, but for the user's own black box, and count what recurs."""
    X = train.X
    if arguments.direct:
        X = _without_excluded(train, arguments)
    y = train.y
    if train.black_box is not None:
        y = None
    return find_stability(model, X, y, None, arguments.stability, True, arguments.conditions)


def _check_threshold(y: pd.Series, arguments: Namespace) -> None:
    if y.nunique() != 2:
        raise ValueError(f"--threshold needs two classes, and the target has {y.nunique()}.")
    if arguments.direct:
        raise ValueError("With --direct, --threshold cuts a column of numbers, not of classes.")


def _run_settings(arguments: Namespace) -> dict[str, Any]:
    """Collect the settings that every learner takes."""
    settings = {
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
        "max_time": arguments.max_time,
        "verbose": sys.stderr.isatty(),
    }
    if arguments.balanced:
        settings["class_weight"] = "balanced"
    return settings


def _wishes(train: Problem, arguments: Namespace) -> dict[str, Any]:
    """Collect the settings of a surrogate that the flags give."""
    wishes: dict[str, Any] = {}
    if train.threshold is not None:
        wishes["threshold"] = train.threshold
    if arguments.exclude:
        wishes["exclude"] = [Sheet(train.X).find(name) for name in arguments.exclude]
    if arguments.monotone:
        wishes["monotone"] = dict(_parse_monotone(train.X, wish) for wish in arguments.monotone)
    return wishes


def _parse_monotone(X: pd.DataFrame, wish: str) -> tuple[str, int]:
    name, _, direction = wish.rpartition("=")
    direction = direction.strip().lower()
    if not name or direction not in _DIRECTIONS:
        raise ValueError(f"--monotone takes COLUMN=1 or COLUMN=-1, not {wish!r}.")
    return Sheet(X).find(name), _DIRECTIONS[direction]


def _without_excluded(train: Problem, arguments: Namespace) -> pd.DataFrame:
    """Make columns constant, and so of no use. Text stays text, so that real rows can be read."""
    X = train.X.copy()
    for name in _wishes(train, arguments).get("exclude", []):
        if X[name].dtype.kind in "iuf":
            X[name] = 0
        else:
            X[name] = ""
    return X
