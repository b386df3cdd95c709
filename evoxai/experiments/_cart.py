"""scikit-learn's decision tree, made to take the same raw tables as evoxai's estimators."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.tree import DecisionTreeClassifier

from evoxai._core.types import Floats, Seed, Table
from evoxai._estimator import TableClassifier
from evoxai.tables._features import FeatureMap


class Cart(TableClassifier):
    """CART with a limit on its leaves, and an indicator for each category and each gap."""

    class_weight = None

    def __init__(self, n_leaves: int = 8, random_state: Seed = None) -> None:
        self.n_leaves = n_leaves
        self.random_state = random_state

    def fit(self, X: Table, y: ArrayLike) -> Self:
        """Grow the tree."""
        data = self._training_set(X, y, None)
        self._features = FeatureMap.fit(data, "range")
        self.tree = DecisionTreeClassifier(
            max_leaf_nodes=self.n_leaves, random_state=self.random_state
        )
        self.tree.fit(self._features.transform(data.values).T, data.labels, data.weights)
        used = {self._features.features[at].column for at in self.tree.tree_.feature if at >= 0}
        self.columns = [data.schema.names[index] for index in sorted(used)]
        self.stop_reason_ = "completed"
        return self

    def _probabilities(self, values: Floats) -> Floats:
        return self.tree.predict_proba(self._features.transform(values).T)
