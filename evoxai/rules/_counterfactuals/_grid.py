"""The round numbers that a column's cells may be changed to."""

import itertools
import math
from decimal import Decimal

import pandas as pd

from evoxai._tables import Column
from evoxai.rules._model import decimal

_STEPS_IN_RANGE = 200  # at least; a changed number then has about three digits
_STEPS_BETWEEN_BORDERS = 10  # at least, so that a narrow band or ramp can be entered
_MOST_STEPS_IN_RANGE = 1e6  # A border with very many digits does not pass them on.
_ENOUGH_TO_LOOK_WHOLE = 20  # cells; fewer may all be whole by chance


class Grid:
    """The multiples of a round ``step``, from ``lowest`` to ``highest``.

    They are decimals, so that they print briefly. ``width`` and ``middle`` are the column's.
    """

    def __init__(self, column: Column, borders: list[float], cells: pd.Series) -> None:
        low, high, is_whole = _range(column, borders, cells)
        self.width = high - low or max(abs(high), 1.0)
        self.middle = low / 2 + high / 2
        self.step = Decimal(1)
        if not is_whole:
            self.step = _round_step(self.width, borders)
        self.lowest = ceil(decimal(low), self.step)
        self.highest = floor(decimal(high), self.step)
        if column.span is None:  # The range may end at a border, which a cell must get past.
            self.lowest -= self.step
            self.highest += self.step

    def move_ends(self, lowest: float, highest: float) -> None:
        """Put the user's ends, where they are finite, in the place of the column's."""
        if math.isfinite(lowest):
            self.lowest = ceil(decimal(lowest), self.step)
            self.highest = max(self.highest, self.lowest)
        if math.isfinite(highest):
            self.highest = floor(decimal(highest), self.step)
            self.lowest = min(self.lowest, self.highest)

    def beside(self, number: float) -> set[Decimal]:
        """Return the nearest multiples on either side of a number, if they are within the ends."""
        nearest = (floor(decimal(number), self.step), ceil(decimal(number), self.step))
        return {point for point in nearest if self.lowest <= point <= self.highest}


def floor(number: Decimal, step: Decimal) -> Decimal:
    """Round down to a multiple."""
    return math.floor(number / step) * step


def ceil(number: Decimal, step: Decimal) -> Decimal:
    """Round up to a multiple."""
    return math.ceil(number / step) * step


def _range(column: Column, borders: list[float], cells: pd.Series) -> tuple[float, float, bool]:
    """Return a column's ends and if it is whole: as in training, or else as the table suggests."""
    if column.span is not None:
        return *column.span, column.is_whole
    seen = column.encode(cells.dropna())
    looks_whole = len(seen) >= _ENOUGH_TO_LOOK_WHOLE and not (seen % 1).any()
    known = [*borders, *seen.tolist()] or [0.0]
    return min(known), max(known), looks_whole or cells.dtype.kind in "iu"


def _round_step(width: float, borders: list[float]) -> Decimal:
    """Choose a power of ten that suits the range, and on whose multiples the borders lie."""
    limits = [width / _STEPS_IN_RANGE]
    for low, high in itertools.pairwise(borders):
        limits.append((high - low) / _STEPS_BETWEEN_BORDERS)
    for border in borders:
        if border != 0:
            last_digit = int(decimal(border).normalize().as_tuple().exponent)
            limits.append(10.0**last_digit)
    step = max(min(limits), width / _MOST_STEPS_IN_RANGE)
    exponent = math.floor(math.log10(step) + 1e-9)  # The logarithm of 0.001 may fall short of -3.
    return Decimal(10) ** exponent
