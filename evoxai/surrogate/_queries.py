"""Plausible rows near the data, on which to ask the black box for more answers."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from evoxai._core.types import Floats, Integers
from evoxai.tables._schema import Column, unusable_reason

_SPREAD = 0.3  # of the noise, in standard deviations
_SWAP = 0.1  # the chance that a query takes a category from another row
_FEW_VALUES = 20


def make_queries(frame: pd.DataFrame, origins: Integers, rng: np.random.Generator) -> pd.DataFrame:
    """Return a changed copy of each of the rows ``origins``, with the table's columns and dtypes.

    A row moves along the difference between two other rows, so the noise has the data's own
    correlations. Two rows in three move among each column's ranks, which suits skewed columns;
    the third moves in the columns' own units, which reaches rare values. Ranges hold, whole
    numbers stay whole, gaps in numbers stay gaps, and categories come only from real rows.
    """
    first, second = rng.integers(len(frame), size=(2, len(origins)))
    queries = frame.iloc[origins].reset_index(drop=True)
    for position, (_, cells) in enumerate(frame.items()):
        if unusable_reason(cells):
            continue
        column = Column.infer(cells)
        if column.categories is None:
            moved = _move(column.encode(cells), origins, first, second)
            queries.isetitem(position, pd.Series(moved).astype(cells.dtype))
        else:
            donors = np.where(rng.random(len(origins)) < _SWAP, first, origins)
            queries.isetitem(position, cells.iloc[donors].reset_index(drop=True))
    return queries


def _move(numbers: Floats, origins: Integers, first: Integers, second: Integers) -> Floats:
    ordered = np.sort(numbers[~np.isnan(numbers)])
    if not len(ordered):
        return numbers[origins]

    def noisy(values: Floats) -> Floats:
        return values[origins] + _SPREAD * np.nan_to_num(values[first] - values[second]) / 2**0.5

    # Ranks move as normal scores. Dividing keeps their variance, and so the column's distribution.
    scores = ndtri((rankdata(numbers, nan_policy="omit") - 0.5) / len(ordered))
    ranks = ndtr(noisy(scores) / np.hypot(1, _SPREAD)) * len(ordered) - 0.5
    moved = np.interp(ranks, np.arange(len(ordered)), ordered)
    moved[::3] = noisy(numbers)[::3].clip(ordered[0], ordered[-1])

    if len(values := np.unique(ordered)) <= _FEW_VALUES:  # Codes and grades have nothing between.
        moved = values[np.searchsorted(values[1:] / 2 + values[:-1] / 2, moved)]
    elif not (values % 1).any():
        moved = moved.round()
    return np.where(np.isnan(numbers[origins]), np.nan, moved)
