"""scikit-learn's decision tree, made to take the same raw tables as evoxai's estimators."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats, Labels, Seed
from evoxai._learning import TableClassifier
from evoxai._model import Model
from evoxai._tables import FeatureMap, Schema, TrainingSet


def tree_sizes(tree: BaseDecisionTree) -> dict[str, float]:
    """Count each leaf as a rule. Leaves share their splits, so each split is one condition."""
    is_leaf = tree.tree_.children_left < 0
    depths = tree.tree_.compute_node_depths()[is_leaf] - 1  # The root's depth is 1.
    return {
        "n_rules": len(depths),
        "n_conditions": len(depths) - 1,
        "conditions_per_rule": float(depths.mean()),
    }


@dataclass(frozen=True, eq=False)
class _TreeModel(Model):
    classes: Labels
    schema: Schema
    inputs: FeatureMap
    tree: DecisionTreeClassifier

    @property
    def used(self) -> list[int]:
        features = self.tree.tree_.feature
        tested = features[features >= 0]  # A leaf has a negative number.
        return sorted({self.inputs.features[index].column for index in tested})

    @property
    def sizes(self) -> dict[str, float]:
        return tree_sizes(self.tree)

    def probabilities(self, values: Floats) -> Floats:
        return self.tree.predict_proba(self.inputs.transform(values).T)


class Cart(TableClassifier):
    """CART (Breiman et al., 1984), with an indicator for each category and for missing values."""

    title = "CART"
    model_attribute = "model_"
    class_weight = None
    n_jobs = None
    max_time = None
    verbose = False

    def __init__(self, n_leaves: int = 8, random_state: Seed = None) -> None:
        self.n_leaves = n_leaves
        self.random_state = random_state

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        inputs = FeatureMap.fit(data, "range")
        tree = DecisionTreeClassifier(max_leaf_nodes=self.n_leaves, random_state=self.random_state)
        tree.fit(inputs.transform(data.values).T, data.labels, data.weights)
        self.model_ = _TreeModel(data.classes, data.schema, inputs, tree)
