"""Comparing pipelines by repeated cross-validation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from evoxai._core.settings import check_count, draw_seed, make_generator
from evoxai._core.types import Seed, Table
from evoxai._tables import is_continuous
from evoxai.experiments._comparison import Comparison, collect
from evoxai.experiments._labelled_table import LabelledTable
from evoxai.experiments._lineup import Lineup
from evoxai.experiments._runner import Execution, Folder, Plan, run_folds
from evoxai.experiments._sizes import Sizer
from evoxai.experiments._splits import Splitter, make_splits


def compare(
    X: Table | Mapping[str, tuple[Table, ArrayLike] | tuple[Table, ArrayLike, ArrayLike]],
    y: ArrayLike | None = None,
    *,
    groups: ArrayLike | None = None,
    cv: Splitter = 5,
    n_repeats: int = 1,
    pipelines: Sequence[str] | None = None,
    estimators: Mapping[str, BaseEstimator] | None = None,
    black_box: Any = None,
    surrogates: Mapping[str, BaseEstimator] | None = None,
    size: Sizer | Mapping[str, Sizer] | None = None,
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
        A table, or several datasets as ``{name: (X, y)}`` or ``{name: (X, y, groups)}``.
    y : array-like, optional
        Classes or numbers. Regressors take it as numbers and classifiers as classes; if you name
        both or neither, a continuous target counts as numbers, unless its dtype is categorical.
    groups : array-like of shape (n_rows,), optional
        Rows of one group, such as a patient's visits, stay on one side of every fold.
    cv : int, splitter or iterable of (train, test) pairs, default=5
        A number gives shuffled folds, stratified for classes. A splitter without a seed gets one.
    n_repeats : int, default=1
        Repeats with other shuffles, if ``cv`` is a number.
    pipelines : sequence of str, optional
        Built-in pipelines, such as ``network``, ``rules_on_network``, ``list_on_labels``, ``mdt``
        and ``cart`` (8 leaves). By default all that suit the target.
    estimators : dict, optional
        Further estimators, by name. They get the raw table, as the kind of frame that it is.
    black_box : estimator or function, optional
        Takes the network's place, also in the pipelines' names: ``rules_on_black_box``. It is
        fitted once on each fold, unless it is a function or a ``FrozenEstimator``.
    surrogates : dict, optional
        Further learners that imitate the black box or the network, by name. evoxai's surrogate
        estimators get it as their ``black_box``; any other is fitted to its answers.
    size : function or dict of functions by name, optional
        Sizes a fitted learner that is neither evoxai's nor a decision tree. It returns the number
        of conditions, a dict with keys such as ``n_rules`` and ``n_conditions``, or ``None``.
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

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> result = compare(*load_iris(return_X_y=True), pipelines=["cart"], random_state=0)
    >>> bool(result.summary.loc["cart", "accuracy"] > 0.9)
    True
    """
    if pipelines is not None:
        pipelines = list(pipelines)
    lineup = Lineup(pipelines, estimators or {}, surrogates or {}, black_box, size)
    seed = _seed_of(random_state)
    if isinstance(cv, Iterator):
        cv = list(cv)  # Every dataset needs the pairs.

    plans = {}
    for name, dataset in _by_name(X, y, groups).items():
        table, own_groups = _read_dataset(dataset, lineup)
        splits = make_splits(table, cv, n_repeats, seed, own_groups)
        plans[name] = Plan(table, splits, lineup.stages(table.is_numeric))
    _check_all_take_part(plans, lineup)
    records = run_folds(plans, seed, Execution(n_jobs, scheduler, checkpoint, verbose))
    return collect([record for record in records if lineup.shows(record["pipeline"])])


def _seed_of(random_state: Seed) -> int:
    if not isinstance(random_state, int):
        return draw_seed(make_generator(random_state))
    check_count("random_state", random_state, least=0, most=2**32 - 1)
    return random_state


def _by_name(X: Any, y: ArrayLike | None, groups: ArrayLike | None) -> Mapping[str, Any]:
    """Return one dataset, or several, by name."""
    if not isinstance(X, Mapping):
        return {"data": (X, y, groups)}
    if groups is not None:
        raise ValueError("With several datasets, give each its groups: {name: (X, y, groups)}.")
    return X


def _read_dataset(dataset: Any, lineup: Lineup) -> tuple[LabelledTable, ArrayLike | None]:
    """Return a dataset's table and its groups."""
    if isinstance(dataset, LabelledTable):  # The command's reader has settled its target's kind.
        return dataset, None
    if len(dataset) == 3:
        X, y, groups = dataset
    else:
        X, y = dataset
        groups = None
    return LabelledTable.checked(X, y, _is_numeric(y, lineup)), groups


def _is_numeric(y: ArrayLike | None, lineup: Lineup) -> bool:
    """Let the models decide whether a target is a number, or else its values."""
    suits_numbers = lineup.suits(is_numeric=True)
    suits_classes = lineup.suits(is_numeric=False)
    if suits_numbers != suits_classes:
        return suits_numbers
    return y is not None and is_continuous(y)


def _check_all_take_part(plans: Mapping[str, Plan], lineup: Lineup) -> None:
    staged = set()
    for dataset, plan in plans.items():
        if not plan.stages:
            kind = "regressor" if plan.table.is_numeric else "classifier"
            raise ValueError(f"The target of {dataset!r} needs a {kind}, and none takes part.")
        for stage in plan.stages:
            staged.update(stage.pipelines)
    for name in lineup.required:
        if name not in staged:
            raise ValueError(
                f"{name!r} suits no target here: a classifier needs classes, a regressor numbers, "
                "and a surrogate a black box of its own kind."
            )
