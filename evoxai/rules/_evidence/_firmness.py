"""How firm the rules' answer to a row is. It depends on the rules and on that row alone."""

import numpy as np

from evoxai._core.types import Floats
from evoxai._model import in_batches
from evoxai.rules._model import ReadableModel, borders_of

# Shifts, as shares of a column's width. On six tables, rows ranked by these let three times as
# many be trusted as rows ranked by their probability; half or twice the size did about as well.
_SHIFTS = np.geomspace(0.015, 0.24, 64)
# A long tail makes the range too wide a measure. It is cut to so many times the distance from
# the most central border to the nearer end.
_WIDTH_IN_BORDERS = 4


def firmness(model: ReadableModel, values: Floats) -> Floats:
    """Score encoded rows: the higher, the likelier that the imitated model answers alike.

    For a class it is the answer's mean probability while the row's numbers are shaken, since rules
    and model part at the borders. For a number it falls with the distance beyond the outermost
    borders, where the rules stay flat and the model need not.
    """
    spans = {index: model.schema.columns[index].span for index in model.used}
    widths, outermost = np.zeros(len(values)), {}
    for index, span in spans.items():
        borders = np.array(borders_of(c for c in model.conditions if c.column == index))
        if span is not None and len(borders):
            (low, high), middles = span, np.append(borders, borders.mean())
            depth = np.minimum(middles - low, high - middles).max()
            widths[index] = np.clip(_WIDTH_IN_BORDERS * depth, 0, high - low)
            outermost[index] = borders[0], borders[-1]
    if model.task.is_classification:
        return in_batches(lambda batch: _shaken(model, batch, widths), values)
    beyond = np.zeros(values.shape[1])
    for index, ends in outermost.items():
        if widths[index]:
            beyond += (
                np.nan_to_num((values[index] - values[index].clip(*ends)) / widths[index]) ** 2
            )
    return -beyond


def _shaken(model: ReadableModel, values: Floats, widths: Floats) -> Floats:
    is_answer = model.classes == model.answers(values)[:, None]
    rng = np.random.default_rng(0)  # Every row, in every call, gets the same shifts.
    shaken, total = values.copy(), np.zeros(values.shape[1])
    moving = np.flatnonzero(widths)
    for size in _SHIFTS:
        shift = (size * widths[moving] * rng.standard_normal(len(moving)))[:, None]
        for sign in (1, -1):
            shaken[moving] = values[moving] + sign * shift
            total += model.probabilities(shaken)[is_answer]
    return (total / (2 * len(_SHIFTS))).round(12)
