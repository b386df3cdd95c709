"""A quick measure of each column's worth, by which searches pass over most of a wide table."""

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai._tables import Column, TrainingSet

_N_BINS = 6  # They show a bend or a peak, and are still well filled on a hundred rows.
_ROWS_FOR_EDGES = 1_000


def column_relevance(data: TrainingSet) -> Floats:
    """Return how well each column's bins separate the classes, as a drop in Gini impurity.

    A numeric target is cut into classes by rank.
    """
    labels = data.labels
    n_classes = len(data.classes)
    if data.numbers is not None:
        ranks = np.searchsorted(np.sort(data.numbers), data.numbers)
        labels = ranks * _N_BINS // len(data)
        n_classes = _N_BINS
    shares = data.weights / data.weights.sum()
    gains = []
    for column, cells in zip(data.schema.columns, data.values, strict=True):
        bins, n_bins = _bin(column, cells)
        sums = np.bincount(bins * n_classes + labels, shares, n_bins * n_classes)
        table = sums.reshape(n_bins, n_classes) + 1e-12
        purity_in_bins = (table**2 / table.sum(axis=1, keepdims=True)).sum()
        purity = (table.sum(axis=0) ** 2).sum()
        gains.append(purity_in_bins - purity)
    return np.array(gains)


def telling_categories(data: TrainingSet, column: int, most: int) -> Floats:
    """Return the codes of at most so many categories: those whose classes differ most from all.

    A rare category with a class of its own thus comes before a common one that says nothing.
    """
    cells = data.values[column]
    is_filled = ~np.isnan(cells)
    codes, positions = np.unique(cells[is_filled], return_inverse=True)
    if len(codes) <= most:
        return codes
    table = np.zeros((len(codes), len(data.classes))) + 1e-12
    np.add.at(table, (positions, data.labels[is_filled]), data.weights[is_filled])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi_squares = ((table - expected) ** 2 / expected).sum(axis=1)
    return codes[np.argsort(-chi_squares, kind="stable")[:most]]


def _bin(column: Column, cells: Floats) -> tuple[Integers, int]:
    """Return each cell's bin, and the number of bins. The last is for missing values."""
    if column.categories:
        edges = np.arange(len(column.categories), dtype=float)
    else:
        stride = max(len(cells) // _ROWS_FOR_EDGES, 1)
        ordered = np.sort(cells[::stride])
        edges = ordered[np.arange(1, _N_BINS) * len(ordered) // _N_BINS]
    bins = np.searchsorted(edges, cells)
    bins[np.isnan(cells)] = len(edges) + 1
    return bins, len(edges) + 2
