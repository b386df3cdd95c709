"""How large a fitted model is."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

from sklearn.tree import BaseDecisionTree

from evoxai._core.records import Record
from evoxai._learning import TableEstimator
from evoxai._model import Model
from evoxai.experiments._metrics import RESERVED
from evoxai.experiments._wrappers import Unwrapped, unwrap
from evoxai.rules._model import ReadableModel
from evoxai.surrogate import Surrogate, TreeRuleClassifier

Sizer: TypeAlias = Callable[[Any], float | Mapping[str, float] | None]


def own_model(learner: Any) -> Model | None:
    """Return the rules, network or neuron of one of evoxai's learners, or ``None`` for another."""
    if isinstance(learner, TableEstimator) and not _holds_other_learner(learner):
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


def measure_size(fitted: Unwrapped) -> Record:
    """Measure rules, a tree, a network or a neuron. Of any other learner nothing is known."""
    learner = fitted.learner
    if _holds_other_learner(learner):
        return measure_size(unwrap(learner.surrogate_))
    sizes: Record = {}
    model = own_model(learner)
    if model is not None:
        sizes.update(model.sizes)
        sizes["n_columns"] = len(model.columns)
        sizes["columns"] = fitted.name_columns(model.columns)
    tree = _decision_tree(learner)
    if tree is not None:  # A tree counts alike, whether or not it was written as rules.
        sizes.update(_tree_sizes(tree))
    return sizes


def read_size(size: Any) -> dict[str, float]:
    """Check what a user's function returned. A lone number counts conditions."""
    if size is None:
        return {}
    sizes = size
    if not isinstance(size, Mapping):
        sizes = {"n_conditions": size}
    for name, value in sizes.items():
        if not isinstance(name, str) or name in RESERVED:
            raise ValueError(f"size cannot return the name {name!r}: choose another for it.")
        if not isinstance(value, Real):
            raise TypeError(f"size must return a number or a dict of numbers, not {size!r}.")
    return {name: float(value) for name, value in sizes.items()}


def _holds_other_learner(learner: Any) -> bool:
    """Tell a surrogate estimator whose learner gave it no rules."""
    return isinstance(learner, Surrogate) and not hasattr(learner, "rules_")


def _decision_tree(learner: Any) -> BaseDecisionTree | None:
    """Return the fitted tree that a learner is, or that its rules come from."""
    if isinstance(learner, Surrogate):
        learner = learner.surrogate_
    if isinstance(learner, TreeRuleClassifier):
        return learner.tree_
    if isinstance(learner, BaseDecisionTree):
        return learner
    return None


def _tree_sizes(tree: BaseDecisionTree) -> dict[str, float]:
    """Count each leaf as a rule. Leaves share their splits, so each split is one condition."""
    is_leaf = tree.tree_.children_left < 0
    depths = tree.tree_.compute_node_depths()[is_leaf] - 1  # The root's depth is 1.
    return {
        "n_rules": len(depths),
        "n_conditions": len(depths) - 1,
        "conditions_per_rule": float(depths.mean()),
    }
