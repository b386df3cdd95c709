"""Judging networks by a scikit-learn scorer."""

import math

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from evoxai._core.types import Floats, Integers, Labels, Table
from evoxai._learning import Scorer, score_function
from evoxai._tables import TrainingSet
from evoxai.network._network import Network

_MAX_ROWS = 5_000  # after rows are repeated for their weights


class HeldOutScorer:
    """Calls ``scorer(estimator, X, y)`` on the held-out rows, in the table's own values.

    Not every scorer takes weights, so a heavier row is repeated instead.
    """

    def __init__(self, scorer: Scorer, data: TrainingSet) -> None:
        self._scorer = score_function(scorer, data.classes)
        rows = data.take(_repeated_by_weight(data.weights))
        self.values = rows.values
        self.X = _decoded(rows)
        self._y = rows.targets

    def __call__(self, network: Network) -> float:
        """Return the score; ``-inf`` where the scorer has none."""
        kind = _Regressor if network.task.is_regression else _Classifier
        score = float(self._scorer(kind(network, self), self.X, self._y))
        return -math.inf if math.isnan(score) else score


class _Candidate(BaseEstimator):
    """A network of the search, as the fitted estimator that a scorer expects."""

    def __init__(self, network_: Network, held_out: HeldOutScorer) -> None:
        self.network_ = network_
        self.held_out = held_out

    def predict(self, X: Table) -> Labels:
        return self.network_.answers(self._encode(X))

    def _encode(self, X: Table) -> Floats:
        if X is self.held_out.X:
            return self.held_out.values
        return self.network_.read(X)


class _Classifier(ClassifierMixin, _Candidate):
    @property
    def classes_(self) -> Labels:
        return self.network_.classes

    def predict_proba(self, X: Table) -> Floats:
        return self.network_.probabilities(self._encode(X))


class _Regressor(RegressorMixin, _Candidate):
    pass


def _repeated_by_weight(weights: Floats) -> Integers:
    """Return the positions of rows, each about as often as its weight says, and at least once."""
    unit = max(weights.min(), weights.sum() / _MAX_ROWS)
    if (weights % 1 == 0).all() and weights.sum() <= _MAX_ROWS:
        unit = 1
    counts = np.maximum(np.rint(weights / unit), 1)
    return np.repeat(np.arange(len(weights)), counts.astype(int))


def _decoded(data: TrainingSet) -> Table:
    """Return the rows as a data frame or, if they came without names, as an array."""
    cells = {}
    for column, values in zip(data.schema.columns, data.values, strict=True):
        cells[column.name] = pd.Series(values)
        if column.categories is not None:
            cells[column.name] = cells[column.name].map(dict(enumerate(column.categories)))
    frame = pd.DataFrame(cells)
    return frame if data.schema.named else frame.to_numpy()
