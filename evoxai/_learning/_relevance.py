"""A quick measure of each column's worth, by which searches pass over most of a wide table."""

import numpy as np

from evoxai._core.types import Floats
from evoxai._tables import TrainingSet

_N_BINS = 6  # They show a bend or a peak, and are still well filled on a hundred rows.


def column_relevance(data: TrainingSet) -> Floats:
    """Return how well each column's bins separate the classes, as a drop in Gini impurity.

    A numeric target is cut into classes by rank.
    """
    labels, n_classes = data.labels, len(data.classes) or _N_BINS
    if data.numbers is not None:
        labels = np.searchsorted(np.sort(data.numbers), data.numbers) * _N_BINS // len(data)
    shares, gains = data.weights / data.weights.sum(), []
    step = max(len(data) // 1000, 1)
    for column, cells in zip(data.schema.columns, data.values, strict=True):
        ordered = np.sort(cells[::step])
        edges = ordered[np.arange(1, _N_BINS) * len(ordered) // _N_BINS]
        edges = np.arange(len(column.categories)) if column.categories else edges
        bins = np.where(np.isnan(cells), len(edges) + 1, np.searchsorted(edges, cells))
        sums = np.bincount(bins * n_classes + labels, shares, (len(edges) + 2) * n_classes)
        table = sums.reshape(-1, n_classes) + 1e-12
        purity = (table**2 / table.sum(axis=1, keepdims=True)).sum()
        gains.append(purity - (table.sum(axis=0) ** 2).sum())
    return np.array(gains)
