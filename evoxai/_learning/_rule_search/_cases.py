"""The training rows, as arrays for the kernels.

A mutant is scored on more and more rows, and dropped once it is clearly behind: the racing of Maron
and Moore (1993), "Hoeffding races".
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._genes import n_positions
from evoxai._learning._rule_search._problem import Problem
from evoxai._learning._variable import Variable

_WEIGHT_UNITS = 2**30  # Weights are whole numbers, whose sum must fit in 32 bits.
ROW_BLOCK = 256  # Rows are padded to whole turns of the unrolled vector loops.
_FIRST_STAGE = 512  # So few rows expose most bad mutants.
_STAGE_GROWTH = 3  # Steep growth keeps the stages of a good mutant few.
_MARGIN = 0.1  # about one standard deviation, per row, of what a useful mutation changes


class Cases(NamedTuple):
    """Shuffled training rows, and the stages in which they are scored."""

    cells: Floats  # [variable, row]: a scaled number if fuzzy, else a position; NaN if missing
    bins: Integers  # [variable, row]: positions in the grid, and one past the last if missing
    labels: Integers
    weights: Integers
    stage_ends: Integers
    stage_weights: Floats  # of all rows up to each end
    stage_margins: Floats  # how far behind a mutant may be after each stage, and still go on
    plain_weight: float
    real_rows: Integers  # the user's own rows; none if rules need no support
    real_counts: Floats  # how many rows each of those stands for
    least_support: Floats  # by class


def make_cases(variables: list[Variable], problem: Problem, rng: np.random.Generator) -> Cases:
    """Shuffle the open rows, and pad them with copies that have no weight."""
    data = problem.open_rows
    n_padding = -len(data) % ROW_BLOCK
    rows = np.resize(rng.permutation(len(data)), len(data) + n_padding)
    cells = aligned_zeros((len(variables), len(rows)), np.float32)
    bins = np.empty(cells.shape, np.uint16)
    for index, variable in enumerate(variables):
        values = data.values[variable.column][rows]
        positions = variable.positions(values)
        is_missing = np.isnan(values)
        bins[index] = np.where(is_missing, n_positions(variable) + 1, positions)
        cells[index] = variable.scale(values) if variable.is_fuzzy else positions
        cells[index, is_missing] = np.nan
    labels = aligned(data.labels[rows], np.uint8)
    shares = data.weights[rows] / data.weights.sum()
    shares[len(data) :] = 0
    weights = aligned(np.round(shares * _WEIGHT_UNITS), np.int32)

    ends = _stage_ends(len(rows))
    totals = np.cumsum(weights, dtype=float)[ends - 1].clip(min=1)
    real_counts = data.real_counts[rows[: len(data)]].astype(float)
    real_rows = np.flatnonzero(real_counts).astype(np.uint32)
    least_support = problem.least_support
    if least_support is None:
        real_rows = real_rows[:0]
        least_support = np.zeros(len(data.classes))
    return Cases(
        cells=cells,
        bins=bins,
        labels=labels,
        weights=weights,
        stage_ends=ends,
        stage_weights=totals,
        stage_margins=_stage_margins(weights, ends, totals),
        plain_weight=float(problem.plain_weight),
        real_rows=real_rows,
        real_counts=real_counts[real_rows],
        least_support=least_support,
    )


def _stage_ends(n_rows: int) -> Integers:
    ends = []
    end = _FIRST_STAGE
    while 2 * end <= n_rows:
        ends.append(end)
        end *= _STAGE_GROWTH
    return np.array([*ends, n_rows])


def _stage_margins(weights: Integers, ends: Integers, totals: Floats) -> Floats:
    """Return the standard error, after each stage, of what a mutation changes on all rows."""
    variances = np.cumsum(weights.astype(float) ** 2)[ends - 1] / totals**2
    # Rows that are still to come may hold most of the weight, and then little is known yet.
    excess_to_come = totals[-1] / totals * ends / ends[-1] - 1
    variances += excess_to_come.clip(min=0) ** 2 / 100
    share_to_come = 1 - totals / totals[-1]
    return _MARGIN * np.sqrt(variances * share_to_come)
