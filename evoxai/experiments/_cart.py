"""scikit-learn's decision tree, made to take the same raw tables as evoxai's estimators."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats, Labels, Seed
from evoxai._learning import TableClassifier
from evoxai._model import Model
from evoxai._tables import FeatureMap, Schema, TrainingSet


@dataclass(frozen=True, eq=False)
class _TreeModel(Model):
    classes: Labels
    schema: Schema
    inputs: FeatureMap
    tree: DecisionTreeClassifier

    @property
    def used(self) -> list[int]:
        return sorted(
            {self.inputs.features[at].column for at in self.tree.tree_.feature if at >= 0}
        )

    def probabilities(self, values: Floats) -> Floats:
        return self.tree.predict_proba(self.inputs.transform(values).T)


class Cart(TableClassifier):
    """CART with a limit on its leaves, and an indicator for each category and each gap."""

    title, model_attribute = "CART", "model_"
    class_weight, n_jobs, max_time, verbose = None, None, None, False

    def __init__(self, n_leaves: int = 8, random_state: Seed = None) -> None:
        self.n_leaves = n_leaves
        self.random_state = random_state

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        inputs = FeatureMap.fit(data, "range")
        self.tree = DecisionTreeClassifier(
            max_leaf_nodes=self.n_leaves, random_state=self.random_state
        ).fit(inputs.transform(data.values).T, data.labels, data.weights)
        self.model_ = _TreeModel(data.classes, data.schema, inputs, self.tree)
        self.columns = self.model_.columns
