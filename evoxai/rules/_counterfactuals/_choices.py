"""The values that a cell may be changed to, in stretches along which every condition is linear."""

import itertools
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.types import Floats
from evoxai._tables import Column
from evoxai.rules._model import Condition, borders_of

_STEPS_IN_RANGE = 200  # at least; a changed number then has about three digits
_STEPS_BETWEEN_BORDERS = 10  # at least, so that a narrow band or ramp can be entered
_MOST_STEPS_IN_RANGE = 1e6  # A border with very many digits does not pass them on.
_MOST_STEPS_ON_A_RAMP = 1e4  # Finer ones would drown in the solver's tolerance.
_ENOUGH_TO_LOOK_WHOLE = 20  # cells; fewer may all be whole by chance


class Stretch(NamedTuple):
    """Evenly spaced values of a column: ``first``, and ``n_steps`` more, ``step`` apart."""

    first: Decimal
    step: Decimal = Decimal(0)
    n_steps: int = 0

    def value(self, steps: int) -> float:
        """Return a value, worked out in decimals so that it prints briefly."""
        return float(self.first + steps * self.step)


class Choices:
    """What one column's cells may become, given the conditions on it. A cell is never emptied."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self.conditions = conditions

    def degrees(self, values: Floats) -> Floats:
        """Return the values' membership in each condition, with the shape (conditions, values)."""
        return np.array([condition.membership(values) for condition in self.conditions])

    def stored(self, values: Floats) -> Floats:
        """Return values as the user's column would hold them."""
        return values

    def distance(self, cell: float, values: Floats) -> Floats:
        """Measure changes as shares of the column's range."""
        raise NotImplementedError

    def stretches(self, cell: float) -> list[Stretch]:
        """List the values worth trying. No stretch passes the cell, and each starts at its side."""
        raise NotImplementedError


def choices_for(column: Column, conditions: Sequence[Condition], cells: pd.Series) -> Choices:
    """Return the choices for a column of the user's table."""
    if column.categories is None:
        return _NumberChoices(column, conditions, cells)
    return _CategoryChoices(len(column.categories), conditions)


class _CategoryChoices(Choices):
    """One of each set of categories that the conditions cannot tell apart."""

    def __init__(self, n_categories: int, conditions: Sequence[Condition]) -> None:
        super().__init__(conditions)
        codes = np.arange(n_categories, dtype=float)
        _, distinct = np.unique(self.degrees(codes), axis=1, return_index=True)
        self._codes = sorted(distinct.tolist())

    def distance(self, cell: float, values: Floats) -> Floats:
        return np.ones(len(values))

    def stretches(self, cell: float) -> list[Stretch]:
        return [Stretch(Decimal(code)) for code in self._codes]


class _NumberChoices(Choices):
    """The multiples of a round step within the column's range."""

    def __init__(self, column: Column, conditions: Sequence[Condition], cells: pd.Series) -> None:
        super().__init__(conditions)
        self._precision: type = np.float64
        if str(cells.dtype).lower() == "float32":
            self._precision = np.float32
        borders = borders_of(conditions)
        low, high, is_whole = _range(column, borders, cells)
        self._width = high - low or max(abs(high), 1.0)
        self._middle = low / 2 + high / 2
        self._step = Decimal(1)
        if not is_whole:
            self._step = _round_step(self._width, borders)

        self._lowest = _ceil(_decimal(low), self._step)
        self._highest = _floor(_decimal(high), self._step)
        if column.span is None:  # The range may end at a border, which a cell must get past.
            self._lowest -= self._step
            self._highest += self._step
        self._corners = {self._lowest, self._highest}
        for border in borders:
            self._corners |= self._beside(_decimal(border))

    def stored(self, values: Floats) -> Floats:
        return values.astype(self._precision).astype(float)

    def distance(self, cell: float, values: Floats) -> Floats:
        if math.isnan(cell):  # Filling it counts as a whole range, and is best done at the middle.
            return 1 + np.abs(values - self._middle) / self._width
        return np.abs(values - cell) / self._width

    def stretches(self, cell: float) -> list[Stretch]:
        if math.isnan(cell):
            cell = self._middle
        origin = _decimal(cell)
        corners = self._corners | self._beside(origin)
        points = sorted(point for point in corners if self._lowest <= point <= self._highest)
        stretches = [Stretch(point) for point in points]
        for low, high in itertools.pairwise(points):
            if high - low > self._step:
                stretches.append(self._between(low, high, is_above_cell=low >= origin))
        return stretches

    def _beside(self, number: Decimal) -> set[Decimal]:
        """Return the nearest multiples of the step on either side."""
        return {_floor(number, self._step), _ceil(number, self._step)}

    def _between(self, low: Decimal, high: Decimal, is_above_cell: bool) -> Stretch:
        """Return the values strictly between two neighbouring corners."""
        step = self._step
        at_low, at_high = self.degrees(np.array([float(low + step), float(high - step)])).T
        if np.array_equal(at_low, at_high):  # All have one effect, so the nearest will do.
            return Stretch(low + step) if is_above_cell else Stretch(high - step)
        while (high - low) / step > _MOST_STEPS_ON_A_RAMP:
            step *= 10
        first = _floor(low, step) + step
        last = _ceil(high, step) - step
        n_steps = int((last - first) / step)
        if is_above_cell:
            return Stretch(first, step, n_steps)
        return Stretch(last, -step, n_steps)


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
            last_digit = int(_decimal(border).normalize().as_tuple().exponent)
            limits.append(10.0**last_digit)
    step = max(min(limits), width / _MOST_STEPS_IN_RANGE)
    exponent = math.floor(math.log10(step) + 1e-9)  # The logarithm of 0.001 may fall short of -3.
    return Decimal(10) ** exponent


def _decimal(number: float) -> Decimal:
    return Decimal(repr(float(number)))


def _floor(number: Decimal, step: Decimal) -> Decimal:
    return math.floor(number / step) * step


def _ceil(number: Decimal, step: Decimal) -> Decimal:
    return math.ceil(number / step) * step
