"""The values that a cell may be changed to, in stretches along which every condition is linear."""

import itertools
import math
from collections.abc import Iterator, Sequence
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
    """What one column's cells may become. A cell is never emptied."""

    def __init__(self, column: Column, conditions: Sequence[Condition], cells: pd.Series) -> None:
        self.conditions = conditions
        self._is_numeric = column.categories is None
        self._precision = np.float32 if str(cells.dtype).lower() == "float32" else np.float64
        if column.categories is not None:
            codes = np.arange(len(column.categories), dtype=float)
            _, unlike = np.unique(self.degrees(codes), axis=1, return_index=True)
            self._points = sorted(map(Decimal, unlike.tolist()))
            return
        borders = borders_of(conditions)
        (low, high), is_whole = _range(column, borders, cells)
        self._width = high - low or max(abs(high), 1.0)
        self._middle = low / 2 + high / 2
        self._step = step = Decimal(1) if is_whole else _step(self._width, borders)
        spare = step * (column.span is None)  # to get past the outermost border
        ends = _ceil(_decimal(low), step) - spare, _floor(_decimal(high), step) + spare
        nearest = (snap(_decimal(border), step) for border in borders for snap in (_floor, _ceil))
        self._points = sorted({p for p in (*ends, *nearest) if ends[0] <= p <= ends[1]})

    def degrees(self, values: Floats) -> Floats:
        """Return the values' membership in each condition, with the shape (conditions, values)."""
        return np.array([condition.membership(values) for condition in self.conditions])

    def stored(self, values: Floats) -> Floats:
        """Return values as the user's column would hold them."""
        return values.astype(self._precision).astype(float)

    def distance(self, cell: float, values: Floats) -> Floats:
        """Measure changes as shares of the range. Another category counts 1, as does a filled gap.

        A gap is filled as near the middle of the range as will do.
        """
        if not self._is_numeric:
            return np.ones(len(values))
        if math.isnan(cell):
            return 1 + np.abs(values - self._middle) / self._width
        return np.abs(values - cell) / self._width

    def stretches(self, cell: float) -> Iterator[Stretch]:
        """List the values worth trying. No stretch passes the cell, and each starts at its side."""
        if not self._is_numeric:
            yield from map(Stretch, self._points)
            return
        if not self._points:
            return
        origin, step = _decimal(self._middle if math.isnan(cell) else cell), self._step
        beside = (snap(origin, step) for snap in (_floor, _ceil))
        points = sorted(
            {*self._points, *(p for p in beside if self._points[0] < p < self._points[-1])}
        )
        yield from map(Stretch, points)
        for low, high in itertools.pairwise(points):
            if high - low > step:
                yield self._between(low, high, is_above=low >= origin)

    def _between(self, low: Decimal, high: Decimal, is_above: bool) -> Stretch:
        step = self._step
        inner = self.degrees(np.array([float(low + step), float(high - step)]))
        if (inner[:, 0] == inner[:, 1]).all():
            return Stretch(low + step if is_above else high - step)
        while (high - low) / step > _MOST_STEPS_ON_A_RAMP:
            step *= 10
        first, last = _floor(low, step) + step, _ceil(high, step) - step
        n_steps = int((last - first) / step)
        return Stretch(first, step, n_steps) if is_above else Stretch(last, -step, n_steps)


def _range(
    column: Column, borders: list[float], cells: pd.Series
) -> tuple[tuple[float, float], bool]:
    """Return the range and whether it is whole: as in training, or else as the table suggests."""
    if column.span is not None:
        return column.span, column.is_whole
    seen = column.encode(cells.dropna())
    looks_whole = len(seen) >= _ENOUGH_TO_LOOK_WHOLE and not (seen % 1).any()
    known = [*borders, *seen.tolist()] or [0.0]
    return (min(known), max(known)), looks_whole or cells.dtype.kind in "iu"


def _step(width: float, borders: list[float]) -> Decimal:
    """Choose a power of ten that suits the range, and on whose multiples the borders lie."""
    gaps = [(b - a) / _STEPS_BETWEEN_BORDERS for a, b in itertools.pairwise(borders)]
    last_digits = [10.0 ** int(_decimal(b).normalize().as_tuple().exponent) for b in borders if b]
    step = max(min([width / _STEPS_IN_RANGE, *gaps, *last_digits]), width / _MOST_STEPS_IN_RANGE)
    return Decimal(10) ** math.floor(math.log10(step) + 1e-9)


def _decimal(number: float) -> Decimal:
    return Decimal(repr(float(number)))


def _floor(number: Decimal, step: Decimal) -> Decimal:
    return math.floor(number / step) * step


def _ceil(number: Decimal, step: Decimal) -> Decimal:
    return math.ceil(number / step) * step
