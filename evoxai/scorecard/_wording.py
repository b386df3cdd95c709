"""A draft's conditions in the words and units of the user's table."""

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning import clear_of_values, level_condition, levels_of
from evoxai._tables import TrainingSet, roundest
from evoxai.rules._model import Condition, Missing, OneOf, Ramp, Threshold, honest_term
from evoxai.scorecard._draft import DraftCondition
from evoxai.scorecard._variables import FIRST_FILLED, MISSING, BinnedVariable, is_among

_STEP_SHARE = 0.02  # A ramp is a step if fewer rows lie on it than this share of either side.


def word_ramp(variable: BinnedVariable, knots: Floats, data: TrainingSet) -> Condition:
    """Name a ramp, given its knots in the column's units. One that hardly a row is on is a step."""
    ramp = Ramp(*knots.tolist())
    low, high = sorted(ramp)
    cells = data.values[variable.column]
    below = data.weights @ (cells <= low)
    above = data.weights @ (cells >= high)
    between = data.weights @ ((low < cells) & (cells < high))
    if between > _STEP_SHARE * min(below, above):
        return honest_term(variable.column, ramp, cells, data.real_counts)
    cut = roundest(np.array([low]), np.array([high]))[0]
    return _word_cut(variable, cut, ramp.is_rising, data)


def word_bins(variable: BinnedVariable, condition: DraftCondition, data: TrainingSet) -> Condition:
    """Say in which bins a crisp condition holds."""
    holds = is_among(np.arange(variable.n_bins), condition.bins)
    if holds[MISSING] or holds[FIRST_FILLED:].all():
        return Missing(variable.column, bool(holds[MISSING]))
    if variable.is_category:
        known = np.arange(len(data.schema.columns[variable.column].categories or ()))
        codes = known[holds[variable.bin(known.astype(float))]]
        return OneOf(variable.column, tuple(codes.tolist())).shortened(data.schema)
    cut = variable.grid[np.diff(holds[FIRST_FILLED:]).argmax()]
    return _word_cut(variable, cut, condition.direction > 0, data)


def _word_cut(variable: BinnedVariable, cut: float, is_above: bool, data: TrainingSet) -> Condition:
    column = data.schema.columns[variable.column]
    if column.categories:  # a monotone column of 0 and 1
        return OneOf(variable.column, (int(is_above),))
    cells = data.values[variable.column]
    is_filled = ~np.isnan(cells)
    levels = levels_of(cells[is_filled])
    if levels is not None and levels[0] <= cut < levels[-1]:
        at = int(np.searchsorted(levels, cut, "right")) - 1
        return level_condition(variable.column, levels, is_above, at, bool(variable.direction))
    if column.is_whole:
        cut = np.floor(cut)
    (cut,) = clear_of_values(np.array([cut]), cells[is_filled & data.is_real])
    return Threshold(variable.column, ">" if is_above else "<=", float(cut))
