"""The conditions of a rule. Each gives every cell of its column a membership from 0 to 1."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from evoxai._core.types import Floats
from evoxai.tables._rounding import format_number
from evoxai.tables._schema import Column

LOW, MEDIUM, HIGH, NOT_LOW, NOT_HIGH = range(5)
TERM_NAMES = ("low", "medium", "high")


class Ramp(NamedTuple):
    """A straight line from membership 0 at one knot to 1 at another, flat beyond both."""

    zero_at: float
    one_at: float


@dataclass(frozen=True)
class Term:
    """A fuzzy term of a numeric column, such as ``age is not low``."""

    column: int
    term: int
    knots: tuple[float, ...]
    names: tuple[str, ...] = TERM_NAMES

    @property
    def name(self) -> str:
        """The term in the column's own words."""
        return (*self.names, f"not {self.names[0]}", f"not {self.names[2]}")[self.term]

    @property
    def ramps(self) -> tuple[Ramp, ...]:
        """The ramps whose minimum is the term. Exports use them too, so ties fall alike."""
        low, medium, high = self.knots
        not_low, not_high = Ramp(low, medium), Ramp(high, medium)
        return {
            LOW: (Ramp(medium, low),),
            MEDIUM: (not_low, not_high),
            HIGH: (Ramp(medium, high),),
            NOT_LOW: (not_low,),
            NOT_HIGH: (not_high,),
        }[self.term]

    def membership(self, cells: Floats) -> Floats:
        """Return how far the condition holds on each cell."""
        degree = np.ones(len(cells))
        for zero_at, one_at in self.ramps:
            np.minimum(degree, (cells - zero_at) / (one_at - zero_at), out=degree)
        return np.fmax(degree, 0.0)  # Unlike maximum, fmax turns a missing cell into 0.

    def describe(self, column: Column) -> str:
        """Spell the condition."""
        return f"{column.name} is {self.name}"

    def meaning(self) -> str:
        """Say where the term holds, in the column's units."""
        low, medium, high = map(format_number, self.knots)
        return {
            LOW: f"fully up to {low}, not at all from {medium}",
            MEDIUM: f"fully at {medium}, not at all up to {low} or from {high}",
            HIGH: f"fully from {high}, not at all up to {medium}",
            NOT_LOW: f"fully from {medium}, not at all up to {low}",
            NOT_HIGH: f"fully up to {medium}, not at all from {high}",
        }[self.term]


@dataclass(frozen=True)
class Threshold:
    """A crisp test of a numeric column: ``x > value`` if ``above``, else ``x <= value``."""

    column: int
    above: bool
    value: float

    @property
    def operator(self) -> str:
        """The comparison, as text, SQL and Python all spell it."""
        return ">" if self.above else "<="

    def membership(self, cells: Floats) -> Floats:
        """Return 1 where the condition holds."""
        return (cells > self.value if self.above else cells <= self.value).astype(float)

    def describe(self, column: Column) -> str:
        """Spell the condition."""
        return f"{column.name} {self.operator} {format_number(self.value)}"


@dataclass(frozen=True)
class OneOf:
    """A test for some categories, given by their codes."""

    column: int
    codes: tuple[int, ...]

    def membership(self, cells: Floats) -> Floats:
        """Return 1 where the condition holds."""
        return np.isin(cells, self.codes).astype(float)

    def describe(self, column: Column) -> str:
        """Spell the condition."""
        names = [str(value) for value in column.decode(self.codes)]
        if len(names) == 1:
            return f"{column.name} is {names[0]}"
        return f"{column.name} is one of {{{', '.join(names)}}}"


@dataclass(frozen=True)
class Missing:
    """A test for a gap or, with ``missing`` false, for a filled cell."""

    column: int
    missing: bool = True

    def membership(self, cells: Floats) -> Floats:
        """Return 1 where the condition holds."""
        return (np.isnan(cells) == self.missing).astype(float)

    def describe(self, column: Column) -> str:
        """Spell the condition."""
        return f"{column.name} is {'' if self.missing else 'not '}missing"


Condition: TypeAlias = Term | Threshold | OneOf | Missing
