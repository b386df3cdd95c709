"""How large a fitted model is."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

from sklearn.tree import BaseDecisionTree

from evoxai._core.records import Record
from evoxai._core.settings import check_choice
from evoxai._learning import TableEstimator
from evoxai._model import Model
from evoxai.experiments._cart import tree_sizes
from evoxai.experiments._metrics import SIZES
from evoxai.experiments._wrappers import Unwrapped
from evoxai.rules._model import ReadableModel

Sizer: TypeAlias = Callable[[Any], float | Mapping[str, float] | None]


def own_model(learner: Any) -> Model | None:
    """Return the rules, network or neuron of one of evoxai's learners, or ``None`` for another."""
    if isinstance(learner, TableEstimator):
        return learner.plain_model()
    if isinstance(learner, Model):
        return learner
    return None


def own_rules(learner: Any) -> Any:
    """Return the rule base or scorecard of one of evoxai's learners, or ``None`` if it has none."""
    model = own_model(learner)
    if isinstance(model, ReadableModel):
        return model
    return None


def measure_size(fitted: Unwrapped, sizer: Sizer | None = None) -> Record:
    """Measure rules, a tree, a network or a neuron. Any other learner is left to ``sizer``."""
    model = own_model(fitted.learner)
    if model is not None:
        sizes: Record = dict(model.sizes)
        sizes["n_columns"] = len(model.columns)
        sizes["columns"] = fitted.name_columns(model.columns)
        return sizes
    if isinstance(fitted.learner, BaseDecisionTree):
        return tree_sizes(fitted.learner)
    if sizer is None:
        return {}
    return _read_size(sizer(fitted.learner))


def _read_size(size: Any) -> dict[str, float]:
    """Check what a user's function returned. A lone number counts conditions."""
    if size is None:
        return {}
    sizes = size
    if not isinstance(size, Mapping):
        sizes = {"n_conditions": size}
    for name, value in sizes.items():
        check_choice("Each name that size returns", name, SIZES)
        if not isinstance(value, Real):
            raise TypeError(f"size must return a number or a dict of numbers, not {size!r}.")
    return {name: float(value) for name, value in sizes.items()}
