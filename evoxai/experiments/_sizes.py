"""How large a fitted model is, also inside a pipeline or a search of its settings."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from evoxai._core.settings import check_choice
from evoxai._learning import TableEstimator
from evoxai._model import Model
from evoxai.experiments._metrics import SIZES

Sizer: TypeAlias = Callable[[Any], float | Mapping[str, float] | None]


def unwrap(model: Any) -> tuple[Any, list[Pipeline]]:
    """Return the learner inside any wrappers, and the steps that prepare its table, in order."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, Pipeline):
        learner, steps = unwrap(model[-1])
        return learner, [model[:-1], *steps] if len(model) > 1 else steps
    for attribute in ("best_estimator_", "regressor_"):
        if hasattr(model, attribute):
            return unwrap(getattr(model, attribute))
    return model, []


def own_model(learner: Any) -> Any:
    """Return the rules, network or neuron of one of evoxai's learners, or ``None`` for another."""
    if isinstance(learner, TableEstimator):
        return learner.plain_model()
    return learner if isinstance(learner, Model) else None


def measure_size(model: object, sizer: Sizer | None = None) -> dict[str, object]:
    """Measure rules, a tree, a network or a neuron. Any other learner is left to ``sizer``."""
    learner, steps = unwrap(model)
    own = own_model(learner)
    sizes = {name: getattr(own, name) for name in SIZES if hasattr(own, name)}
    if "n_rules" in sizes:
        per_rule = own.n_conditions / own.n_rules if own.n_rules else np.nan
        sizes |= {"conditions_per_rule": per_rule, "model": str(own)}
    if isinstance(tree := getattr(own, "tree", learner), BaseDecisionTree):
        depths = tree.tree_.compute_node_depths()[tree.tree_.children_left < 0] - 1
        # Leaves share their splits, so each split is one condition to read.
        sizes |= {"n_rules": len(depths), "n_conditions": len(depths) - 1}
        sizes |= {"conditions_per_rule": float(depths.mean())}
    if (columns := getattr(own, "columns", None)) is not None:
        sizes |= {"n_columns": len(columns), "columns": _named(list(columns), learner, steps)}
    return sizes if sizes or sizer is None else _checked(sizer(learner))


def _named(columns: list[str], learner: Any, steps: list[Pipeline]) -> list[str] | None:
    """Name an array's columns as its steps do: after a selection, ``x0`` varies by fold."""
    if not steps or hasattr(learner, "feature_names_in_"):
        return columns
    try:
        names = {f"x{at}": str(name) for at, name in enumerate(steps[-1].get_feature_names_out())}
    except (AttributeError, ValueError):
        return None
    return [names.get(column, column) for column in columns]


def _checked(size: Any) -> dict[str, object]:
    sizes = {} if size is None else size if isinstance(size, Mapping) else {"n_conditions": size}
    for name, value in sizes.items():
        check_choice("Each name that size returns", name, SIZES)
        if not isinstance(value, Real):
            raise TypeError(f"size must return a number or a dict of numbers, not {size!r}.")
    return {name: float(value) for name, value in sizes.items()}
