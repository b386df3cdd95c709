"""Putting pipelines on equal terms: the same limits on their size, and the same queries."""

from collections.abc import Iterable, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from evoxai._core.settings import check_count
from evoxai.experiments._entry import Entry
from evoxai.surrogate import Surrogate, TreeRuleClassifier


def check_sizes(sizes: Iterable[int] | None) -> list[int]:
    """Return the distinct limits on conditions, smallest first."""
    if sizes is None:
        return []
    if isinstance(sizes, str) or not isinstance(sizes, Iterable):
        raise TypeError(f"sizes must be a list of numbers, such as [3, 7, 15], not {sizes!r}.")
    sizes = list(sizes)
    if not sizes:
        raise ValueError("sizes is empty: give at least one number of conditions.")
    for size in sizes:
        check_count("Each of sizes", size)
    return sorted({int(size) for size in sizes})


def is_factory(model: object) -> bool:
    """Tell a function, which makes an estimator for a size, from an estimator."""
    return callable(model) and not hasattr(model, "fit")


def at_each_size(entry: Entry, sizes: Sequence[int]) -> list[Entry]:
    """Return an entry for each size, or the entry as it is if its size cannot be set."""
    if not sizes:
        return [entry]
    entries = []
    for size in sizes:
        if is_factory(entry.model):
            model = _call_factory(entry, size)
        else:
            model = _limited(entry.model, size)
        if model is None:
            return [entry]
        entries.append(entry._replace(model=model, size=size))
    return entries


def settle_queries(surrogates: Sequence[Entry], n_queries: int | None) -> list[int | None]:
    """Return how many queries each surrogate gets. ``None`` stands for the default number.

    A number for the whole comparison holds for all. Without one, evoxai's surrogate estimators
    keep their own, so that the number itself can be studied. If theirs agree, the other learners
    get that many too.
    """
    if n_queries is not None:
        return [n_queries] * len(surrogates)
    estimators = [_surrogate_in(entry.model) for entry in surrogates]
    stated = {estimator.n_queries for estimator in estimators if estimator is not None}
    if len(stated) == 1:
        n_queries = stated.pop()
    counts = []
    for estimator in estimators:
        if estimator is None:
            counts.append(n_queries)
        else:
            counts.append(estimator.n_queries)
    return counts


def _call_factory(entry: Entry, size: int) -> Any:
    model = entry.model(size)
    if not hasattr(model, "fit"):
        raise TypeError(f"The function {entry.name!r} must return an estimator, not {model!r}.")
    return model


def _limited(model: Any, size: int) -> Any:
    """Return a copy with at most this many conditions, or ``None`` if it has no such setting."""
    if isinstance(model, FrozenEstimator):
        return None
    if isinstance(model, BaseDecisionTree):
        return clone(model).set_params(max_leaf_nodes=size + 1)
    if hasattr(model, "max_total_conditions"):
        return clone(model).set_params(max_total_conditions=size)
    parameter, inner = _wrapped(model)
    if inner is None:
        return None
    limited = _limited(inner, size)
    if limited is None:
        return None
    return clone(model).set_params(**{parameter: limited})


def _surrogate_in(model: Any) -> Surrogate | None:
    """Return the surrogate estimator that a model is, or that it wraps."""
    while model is not None and not isinstance(model, Surrogate):
        _, model = _wrapped(model)
    return model


def _wrapped(model: Any) -> tuple[str, Any]:
    """Return the parameter that holds a wrapper's unfitted learner, and that learner or ``None``.

    An ensemble is no wrapper: a limit on each of its members would not be one on the whole.
    """
    if isinstance(model, Surrogate):
        return "surrogate", model.learner()
    if isinstance(model, TreeRuleClassifier):
        return "tree", model.tree
    if isinstance(model, Pipeline):
        return model.steps[-1]
    if isinstance(model, TransformedTargetRegressor):
        return "regressor", model.regressor
    if hasattr(model, "refit") and hasattr(model, "estimator"):  # a search of settings
        return "estimator", model.estimator
    return "", None
