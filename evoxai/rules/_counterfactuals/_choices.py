"""The values that a cell may be changed to, in stretches along which every condition is linear."""

import itertools
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats
from evoxai._tables import Column, Profile
from evoxai.rules._counterfactuals._grid import Grid, ceil, floor
from evoxai.rules._counterfactuals._limits import Leeway
from evoxai.rules._model import Condition, borders_of, decimal

_MOST_STEPS_ON_A_RAMP = 1e4  # Finer ones would drown in the solver's tolerance.
_N_SAMPLES = 9  # evenly spaced values, of a range or of the way back to a cell
_SHORT_FLOATS = {"float16": np.float16, "float32": np.float32}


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

    def __init__(self, conditions: Sequence[Condition], leeway: Leeway) -> None:
        self.conditions = conditions
        self._leeway = leeway

    def degrees(self, values: Floats) -> Floats:
        """Return the values' membership in each condition, with the shape (conditions, values)."""
        return np.array([condition.membership(values) for condition in self.conditions])

    def stored(self, values: Floats) -> Floats:
        """Return values as the user's column would hold them."""
        return values

    def allows(self, cell: float, values: Floats) -> Booleans:
        """Say which changes of a cell keep to the user's direction and bounds."""
        raise NotImplementedError

    def distance(self, cell: float, values: Floats) -> Floats:
        """Measure changes as shares of the column's range."""
        raise NotImplementedError

    def stretches(self, cell: float) -> list[Stretch]:
        """List the values worth trying. No stretch passes the cell, and each starts at its side."""
        raise NotImplementedError

    def samples(self, cell: float) -> Floats:
        """Return allowed values from all over the column, for a model whose borders are unknown."""
        raise NotImplementedError

    def way_back(self, cell: float, value: float) -> Floats:
        """Return allowed values between a cell and what it was changed to."""
        return np.empty(0)


class ListedChoices(Choices):
    """A few encoded ``values``: categories, or a flag's two sides.

    ``sizes`` are what directions and bounds compare, where the values have an order.
    """

    def __init__(
        self, values: Floats, sizes: Floats, conditions: Sequence[Condition], leeway: Leeway
    ) -> None:
        super().__init__(conditions, leeway)
        self._values = values
        self._size_of = dict(zip(values.tolist(), sizes.tolist(), strict=True))

    @classmethod
    def of_categories(
        cls, column: Column, cells: pd.Series, conditions: Sequence[Condition], leeway: Leeway
    ) -> "ListedChoices":
        """Offer each category of a column."""
        categories = column.categories or ()
        codes = np.arange(len(categories), dtype=float)
        sizes = codes
        if not any(isinstance(category, str) for category in categories):
            sizes = np.array(categories, dtype=float)
        elif getattr(cells.dtype, "ordered", False):
            sizes = cells.cat.categories.get_indexer(list(categories)).astype(float)
        elif leeway != Leeway():
            raise ValueError(
                f"{column.name!r} holds categories without an order, so it can have no direction "
                "or bounds. It can be fixed."
            )
        return cls(codes, sizes, conditions, leeway)

    def allows(self, cell: float, values: Floats) -> Booleans:
        """Say which changes of a cell keep to the user's direction and bounds."""
        sizes = np.array([self._size_of[value] for value in values.tolist()])
        return self._leeway.allows(self._size_of.get(cell, np.nan), sizes)

    def distance(self, cell: float, values: Floats) -> Floats:
        """Count any other value as a whole range."""
        return np.ones(len(values))

    def stretches(self, cell: float) -> list[Stretch]:
        """List one of each set of values that the conditions cannot tell apart."""
        values = self.samples(cell)
        if len(values) == 0:
            return []
        _, distinct = np.unique(self.degrees(values), axis=1, return_index=True)
        return [Stretch(decimal(value)) for value in values[np.sort(distinct)]]

    def samples(self, cell: float) -> Floats:
        """Return every allowed value."""
        return self._values[self.allows(cell, self._values)]


class NumberChoices(Choices):
    """The round numbers within a column's range."""

    def __init__(
        self,
        column: Column,
        cells: pd.Series,
        profile: Profile | None,
        conditions: Sequence[Condition],
        leeway: Leeway,
    ) -> None:
        super().__init__(conditions, leeway)
        self._precision: type = _SHORT_FLOATS.get(str(cells.dtype).lower(), np.float64)
        borders = borders_of(conditions)
        self._grid = Grid(column, borders, cells)
        self._grid.move_ends(leeway.lowest, leeway.highest)
        self._corners = {self._grid.lowest, self._grid.highest}
        for border in [*borders, *self._storable_beside(borders)]:
            self._corners |= self._grid.beside(border)

        spread = np.linspace(float(self._grid.lowest), float(self._grid.highest), _N_SAMPLES)
        if profile is not None and profile.edges:
            spread = np.array(profile.edges)
        self._samples = np.union1d(self._rounded(spread), np.array(list(self._corners), float))

    def stored(self, values: Floats) -> Floats:
        """Return values as the user's column would hold them."""
        largest = np.finfo(self._precision).max
        return values.clip(-largest, largest).astype(self._precision).astype(float)

    def allows(self, cell: float, values: Floats) -> Booleans:
        """Say which changes of a cell keep to the user's direction and bounds."""
        return self._leeway.allows(cell, self.stored(values))

    def distance(self, cell: float, values: Floats) -> Floats:
        """Measure changes as shares of the column's range."""
        if math.isnan(cell):  # Filling it counts as a whole range, and is best done at the middle.
            return 1 + np.abs(values - self._grid.middle) / self._grid.width
        return np.abs(values - cell) / self._grid.width

    def stretches(self, cell: float) -> list[Stretch]:
        """List the corners of the conditions, and the values between them."""
        origin = self._grid.middle if math.isnan(cell) else cell
        points = sorted(self._corners | self._grid.beside(origin))
        stretches = [Stretch(point) for point in points]
        for low, high in itertools.pairwise(points):
            if high - low > self._grid.step:
                stretches.append(self._between(low, high, is_above_cell=low >= decimal(origin)))
        is_allowed = self.allows(cell, np.array([stretch.value(0) for stretch in stretches]))
        return list(itertools.compress(stretches, is_allowed))

    def samples(self, cell: float) -> Floats:
        """Return the deciles of the training rows, the ends and the conditions' corners."""
        return self.stored(self._samples[self.allows(cell, self._samples)])

    def way_back(self, cell: float, value: float) -> Floats:
        """Return allowed values between a cell and what it was changed to."""
        if math.isnan(cell):
            return np.empty(0)
        values = self._rounded(np.linspace(cell, value, _N_SAMPLES)[1:-1])
        return self.stored(values[self.allows(cell, values)])

    def _rounded(self, numbers: Floats) -> Floats:
        points = [min(self._grid.beside(number), default=None) for number in numbers]
        return np.unique([float(point) for point in points if point is not None])

    def _storable_beside(self, borders: list[float]) -> list[float]:
        """Return the next values on either side of each border that a short float can hold."""
        if self._precision is np.float64:
            return []
        nearest: Floats = self.stored(np.array(borders)).astype(self._precision)
        largest = np.finfo(self._precision).max
        return [*np.nextafter(nearest, -largest).tolist(), *np.nextafter(nearest, largest).tolist()]

    def _between(self, low: Decimal, high: Decimal, is_above_cell: bool) -> Stretch:
        """Return the values strictly between two neighbouring corners."""
        step = self._grid.step
        at_low, at_high = self.degrees(np.array([float(low + step), float(high - step)])).T
        if np.array_equal(at_low, at_high):  # All have one effect, so the nearest will do.
            return Stretch(low + step) if is_above_cell else Stretch(high - step)
        while (high - low) / step > _MOST_STEPS_ON_A_RAMP:
            step *= 10
        first = floor(low, step) + step
        last = ceil(high, step) - step
        n_steps = int((last - first) / step)
        if is_above_cell:
            return Stretch(first, step, n_steps)
        return Stretch(last, -step, n_steps)
