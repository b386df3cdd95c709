"""Comparing pipelines by repeated cross-validation."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator, RepeatedStratifiedKFold

from evoxai._core.settings import check_choice, check_count, draw_seed, make_generator
from evoxai._core.types import Seed, Table
from evoxai.dendritic import MDTClassifier
from evoxai.experiments._cart import Cart
from evoxai.experiments._comparison import Comparison
from evoxai.experiments._runner import Execution, Folder, Labelled, run_folds
from evoxai.experiments._stages import DendriticStage, EstimatorStage, Stage
from evoxai.fuzzy import FuzzyRuleClassifier
from evoxai.network import EvolvedNetworkClassifier
from evoxai.surrogate import SurrogateClassifier
from evoxai.tables._limits import check_size
from evoxai.tables._schema import as_frame
from evoxai.tables._training import check_targets

PIPELINES = ("network", "rules_on_network", "rules_on_labels", "ldnm", "pruned_ldnm", "mdt", "cart")


def compare(
    X: Table | Mapping[str, tuple[Table, ArrayLike]],
    y: ArrayLike | None = None,
    *,
    cv: int | BaseCrossValidator = 5,
    n_repeats: int = 1,
    pipelines: Sequence[str] | None = None,
    estimators: Mapping[str, BaseEstimator] | None = None,
    checkpoint: Folder | None = None,
    scheduler: str | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Cross-validate pipelines on shared folds.

    Parameters
    ----------
    X : DataFrame, array-like or dict
        A table, or several datasets as ``{name: (X, y)}``.
    y : array-like, optional
        The table's class labels.
    cv : int or splitter, default=5
        The number of stratified folds, or a scikit-learn splitter.
    n_repeats : int, default=1
        Repeats with other shuffles, if ``cv`` is a number.
    pipelines : sequence of str, optional
        Some of ``network``, ``rules_on_network``, ``rules_on_labels``, ``ldnm``, ``pruned_ldnm``,
        ``mdt`` and ``cart`` (8 leaves). By default all.
    estimators : dict, optional
        Further classifiers, by name. They get the raw table.
    checkpoint : str or path, optional
        A folder in which each finished fit is kept at once. A later call with the same data,
        settings, seed and versions takes up from there.
    scheduler : str, optional
        The address of a Dask scheduler on which to run the folds.
    random_state : int, optional
        The seed of the folds and of every model that has none.
    n_jobs : int, optional
        Processes; -1 for all cores. It does not change a result.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Comparison
        A fit that fails is recorded there, with a warning.
    """
    names, estimators = list(PIPELINES if pipelines is None else pipelines), estimators or {}
    stages = _stages(names, estimators)
    seed = (
        random_state if isinstance(random_state, int) else draw_seed(make_generator(random_state))
    )
    check_count("random_state", seed, least=0, most=2**32 - 1)
    given = X if isinstance(X, Mapping) else {"data": (X, y)}
    datasets = {name: _checked(*pair) for name, pair in given.items()}
    execution = Execution(n_jobs, scheduler, checkpoint, verbose)
    records = run_folds(datasets, stages, _splitter(cv, n_repeats, seed), seed, execution)
    return collect([record for record in records if record["pipeline"] in [*names, *estimators]])


def collect(records: list[dict[str, object]]) -> Comparison:
    """Make a comparison of records, and warn of failed fits."""
    if errors := [record["error"] for record in records if "error" in record]:
        message = f"{len(errors)} of {len(records)} fits failed. The first error: {errors[0]}"
        warnings.warn(message, stacklevel=3)
    return Comparison._of(records)


def _stages(names: list[str], estimators: Mapping[str, BaseEstimator]) -> list[Stage]:
    for name in names:
        check_choice("Each of pipelines", name, PIPELINES)
    if not isinstance(estimators, Mapping):
        raise TypeError("estimators must be a dict from names to classifiers.")
    if taken := set(names) & set(estimators):
        raise ValueError(f"The name {taken.pop()!r} is taken by a built-in pipeline.")
    if not names and not estimators:
        raise ValueError("There is nothing to compare: name some pipelines or estimators.")
    surrogates = {"rules_on_network": SurrogateClassifier()} if "rules_on_network" in names else {}
    built_in: list[Stage] = [
        EstimatorStage("network", EvolvedNetworkClassifier(), surrogates),
        EstimatorStage("rules_on_labels", FuzzyRuleClassifier()),
        DendriticStage(MDTClassifier()),
        EstimatorStage("cart", Cart()),
    ]
    wanted = [stage for stage in built_in if set(stage.pipelines) & set(names)]
    return [*wanted, *(EstimatorStage(name, model) for name, model in estimators.items())]


def _checked(X: Table, y: ArrayLike | None) -> Labelled:
    frame = as_frame(X)
    check_size(*frame.shape)
    targets = check_targets(y, len(frame))
    if len(np.unique(targets)) < 2:
        raise ValueError("The target has only one class; two are needed.")
    return Labelled(X if isinstance(X, pd.DataFrame | np.ndarray) else frame, targets)


def _splitter(cv: int | BaseCrossValidator, n_repeats: int, seed: int) -> BaseCrossValidator:
    check_count("n_repeats", n_repeats)
    if isinstance(cv, Integral) or not hasattr(cv, "get_n_splits"):
        check_count("cv", cv, least=2)
        return RepeatedStratifiedKFold(n_splits=cv, n_repeats=n_repeats, random_state=seed)
    if n_repeats != 1:
        raise ValueError("n_repeats applies only if cv is a number; pass a repeated splitter.")
    return cv
