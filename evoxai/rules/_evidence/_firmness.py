"""How firm the rules' answer to a row is. It depends on the rules and on that row alone."""

from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats
from evoxai._model import in_batches
from evoxai.rules._model import ReadableModel, borders_of

# The sizes of the shifts by which a row is shaken, as shares of each column's width.
_SHIFT_SIZES = np.geomspace(0.015, 0.24, 64)
# A long tail makes the range too wide a measure. It is cut to so many times the distance from
# the most central border to the nearer end.
_WIDTH_IN_BORDERS = 4
_DECIMALS = 12  # Rows that are equally firm on paper then tie.


class _Scale(NamedTuple):
    """A numeric column's position and width, and the rules' outermost borders on it."""

    column: int
    width: float
    lowest_border: float
    highest_border: float


def firmness(model: ReadableModel, values: Floats) -> Floats:
    """Score encoded rows: the higher, the likelier that the imitated model answers alike.

    For a class it is the answer's mean probability while the row's numbers are shaken, since rules
    and model part at the borders. For a number it falls with the distance beyond the outermost
    borders, where the rules stay flat and the model need not.
    """
    scales = _scales(model)
    if model.task.is_regression:
        return -_squared_distance_beyond_borders(values, scales)
    return in_batches(lambda batch: _probability_when_shaken(model, batch, scales), values)


def _scales(model: ReadableModel) -> list[_Scale]:
    scales = []
    for column in model.used:
        span = model.schema.columns[column].span
        borders = borders_of(c for c in model.conditions if c.column == column)
        if span is None or not borders:
            continue
        low, high = span
        centres = np.append(borders, np.mean(borders))
        depth = np.minimum(centres - low, high - centres).max()
        width = min(_WIDTH_IN_BORDERS * depth, high - low)
        if width > 0:
            scales.append(_Scale(column, width, borders[0], borders[-1]))
    return scales


def _squared_distance_beyond_borders(values: Floats, scales: list[_Scale]) -> Floats:
    total = np.zeros(values.shape[1])
    for scale in scales:
        cells = values[scale.column]
        beyond = cells - cells.clip(scale.lowest_border, scale.highest_border)
        total += np.nan_to_num(beyond / scale.width) ** 2
    return total


def _probability_when_shaken(model: ReadableModel, values: Floats, scales: list[_Scale]) -> Floats:
    is_answer = model.classes == model.answers(values)[:, None]
    columns = [scale.column for scale in scales]
    widths = np.array([scale.width for scale in scales])
    rng = np.random.default_rng(0)  # Every row, in every call, gets the same shifts.
    shaken = values.copy()
    total = np.zeros(values.shape[1])
    for size in _SHIFT_SIZES:
        shift = size * widths * rng.standard_normal(len(widths))
        for sign in (1, -1):
            shaken[columns] = values[columns] + sign * shift[:, None]
            total += model.probabilities(shaken)[is_answer]
    return (total / (2 * len(_SHIFT_SIZES))).round(_DECIMALS)
