"""Made-up rows near the real ones, on which to ask a model for more answers."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr, ndtri

from evoxai._core.types import Floats, Integers
from evoxai._tables import Schema

SPREAD = 0.3  # of the noise, in standard deviations: between the rows, but not far from them
WIDE_SPREAD = 0.5  # for a neuron, which is smooth enough to be asked farther from the rows
_SWAP = 0.1  # the chance that a made-up row takes a category from another row
_FEW_VALUES = 20  # Codes and grades have nothing between their values.


def spread_origins(n_rows: int, n_queries: int, rng: np.random.Generator) -> Integers:
    """Choose the real row that each made-up row starts from, all about equally often."""
    return np.resize(rng.permutation(n_rows), n_queries)


def make_queries(
    schema: Schema,
    values: Floats,
    origins: Integers,
    rng: np.random.Generator,
    spread: float = SPREAD,
) -> Floats:
    """Return a changed copy of each of the encoded rows ``origins``.

    A row moves along the difference between two other rows, so the noise has the data's own
    correlations. Two rows in three move among each column's ranks, which suits skewed columns;
    the third moves in the columns' own units, which reaches rare values. Ranges hold, whole
    numbers stay whole, gaps in numbers stay gaps, and categories come only from real rows.
    """
    first, second = rng.integers(values.shape[1], size=(2, len(origins)))
    queries = np.empty((len(values), len(origins)))
    groups, donors = _category_groups(schema, values), {}
    for index, cells in enumerate(values):
        if index not in groups:
            queries[index] = _move(cells, origins, first, second, spread)
            continue
        if groups[index] not in donors:
            donors[groups[index]] = np.where(rng.random(len(origins)) < _SWAP, first, origins)
        queries[index] = cells[donors[groups[index]]]
    return queries


def _category_groups(schema: Schema, values: Floats) -> dict[int, int]:
    """Give each column of categories, or of only two numbers, the group that it is swapped in.

    Two-valued columns that are never both on belong together, so a one-hot code stays valid.
    """
    lows, highs = (end.reduce(values, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
    flags = np.flatnonzero(~((lows < values) & (values < highs)).any(axis=1) & (lows < highs)[:, 0])
    is_on = (values[flags] == highs[flags]).astype(np.float32)
    _, components = connected_components(is_on @ is_on.T == 0)
    groups = {at: -1 - at for at, column in enumerate(schema.columns) if column.categories}
    return groups | dict(zip(flags.tolist(), components.tolist(), strict=True))


def _move(
    numbers: Floats, origins: Integers, first: Integers, second: Integers, spread: float
) -> Floats:
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if not len(ordered):
        return numbers[origins]

    def noisy(values: Floats) -> Floats:
        with np.errstate(over="ignore"):  # Beside the largest float; the range clips it below.
            return values[origins] + spread * np.nan_to_num(values[first] - values[second]) / 2**0.5

    # Ranks move as normal scores. Dividing keeps their variance, and so the column's distribution.
    twice_rank = np.searchsorted(ordered, numbers) + np.searchsorted(ordered, numbers, "right")
    scores = np.where(np.isnan(numbers), np.nan, ndtri(twice_rank / 2 / len(ordered)))
    ranks = ndtr(noisy(scores) / np.hypot(1, spread)) * len(ordered) - 0.5
    moved = np.interp(ranks, np.arange(len(ordered)), ordered)
    moved[::3] = noisy(numbers)[::3]
    moved = moved.clip(ordered[0], ordered[-1])

    if len(values := np.unique(ordered)) <= _FEW_VALUES:
        moved = values[np.searchsorted(values[1:] / 2 + values[:-1] / 2, moved)]
    elif not (values % 1).any():
        moved = moved.round()
    return np.where(np.isnan(numbers[origins]), np.nan, moved)
