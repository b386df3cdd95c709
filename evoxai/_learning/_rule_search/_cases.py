"""The training rows, as arrays for the kernels.

A mutant is scored on more and more rows, and dropped once it is clearly behind: the racing of Maron
and Moore (1993), "Hoeffding races".
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._space import kernel_units
from evoxai._learning._variable import Variable
from evoxai._tables import TrainingSet

_WEIGHT_UNITS = 2**30  # Weights are whole numbers, whose sum must fit in 32 bits.
_ROW_BLOCK = 256  # Rows are padded to whole turns of the unrolled vector loops.
_FIRST_STAGE = 512  # So few rows expose most bad mutants.
_STAGE_GROWTH = 3  # Steep growth keeps the stages of a good mutant few.
_MARGIN = 0.1  # about one standard deviation, per row, of what a useful mutation changes


class Cases(NamedTuple):
    """Shuffled training rows, and the stages in which they are scored."""

    cells: Floats  # [variable, row], in the units of `kernel_units`; NaN if missing
    labels: Integers
    weights: Integers
    stage_ends: Integers
    stage_weights: Floats  # of all rows up to each end
    stage_margins: Floats  # how far behind a mutant may be after each stage, and still go on
    plain_weight: float


def make_cases(
    variables: list[Variable], data: TrainingSet, plain_weight: float, rng: np.random.Generator
) -> Cases:
    """Shuffle the rows, and pad them with copies that have no weight."""
    n_padding = -len(data) % _ROW_BLOCK
    rows = np.resize(rng.permutation(len(data)), len(data) + n_padding)
    cells = aligned_zeros((len(variables), len(rows)), np.float32)
    for index, variable in enumerate(variables):
        cells[index] = kernel_units(variable, data.values[variable.column])[rows]
    labels = aligned(data.labels[rows], np.uint8)
    shares = data.weights[rows] / data.weights.sum()
    shares[len(data) :] = 0
    weights = aligned(np.round(shares * _WEIGHT_UNITS), np.int32)

    ends = _stage_ends(len(rows))
    totals = np.cumsum(weights, dtype=float)[ends - 1].clip(min=1)
    margins = _stage_margins(weights, ends, totals)
    return Cases(cells, labels, weights, ends, totals, margins, float(plain_weight))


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
