"""Finding the learner inside a pipeline, a search of its settings, or another wrapper."""

from typing import Any, NamedTuple

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from evoxai._core.types import Table

# Where a search of settings and a TransformedTargetRegressor keep their fitted learner.
_INNER_ATTRIBUTES = ("best_estimator_", "regressor_")


class Unwrapped(NamedTuple):
    """A fitted learner, and the steps that prepare its table, in order."""

    learner: Any
    steps: list[Pipeline]

    def prepare(self, X: Table) -> Table:
        """Return raw rows as the learner gets them."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def name_columns(self, columns: list[str]) -> list[str] | None:
        """Name an array's columns as the steps do: after a selection, ``x0`` varies by fold."""
        if not self.steps or hasattr(self.learner, "feature_names_in_"):
            return columns
        try:
            outputs = self.steps[-1].get_feature_names_out()
        except (AttributeError, ValueError):
            return None
        names = {f"x{position}": str(name) for position, name in enumerate(outputs)}
        return [names.get(column, column) for column in columns]


def unwrap(model: Any) -> Unwrapped:
    """Return the learner inside any number of wrappers."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    if isinstance(model, Pipeline):
        inner = unwrap(model[-1])
        if len(model) == 1:
            return inner
        return Unwrapped(inner.learner, [model[:-1], *inner.steps])
    for attribute in _INNER_ATTRIBUTES:
        if hasattr(model, attribute):
            return unwrap(getattr(model, attribute))
    return Unwrapped(model, [])
