"""Fuzzy terms: ramps over a numeric column, under names that say where they hold."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np

from evoxai._core.records import Record, finite, position_of, require, typed
from evoxai._core.types import Floats
from evoxai._tables import Schema, format_number
from evoxai.rules._model._words import format_name, format_term

LOW, MEDIUM, HIGH, NOT_LOW, NOT_HIGH = range(5)
SHAPES = ("low", "medium", "high", "not low", "not high")
# `low` or `high` that holds for over 60% of the rows is misnamed: it is `not high` or `not low`.
# This limit leaves room for new rows to fall a little otherwise.
MOST_AT_ONE_END = 0.55


class Ramp(NamedTuple):
    """A straight line from membership 0 at one knot to 1 at another, flat beyond both."""

    zero_at: float
    one_at: float

    @property
    def is_rising(self) -> bool:
        """Whether it holds for the higher values."""
        return self.one_at > self.zero_at

    @property
    def half_way(self) -> float:
        """Where it turns true for a reader, worked out in decimals so that it prints briefly."""
        return float(sum(Decimal(repr(float(knot))) for knot in self) / 2)


@dataclass(frozen=True)
class Term:
    """A term such as ``age is not low``: one of five shapes over three rising knots."""

    column: int
    shape: int
    knots: tuple[float, ...]
    name: str

    @classmethod
    def of_partition(
        cls, column: int, shape: int, knots: tuple[float, ...], names: tuple[str, ...] = SHAPES[:3]
    ) -> Self:
        """Name a shape by the column's words for low, medium and high."""
        return cls(column, shape, knots, (*names, f"not {names[0]}", f"not {names[2]}")[shape])

    @classmethod
    def of_ramp(cls, column: int, ramp: Ramp, name: str) -> Self:
        """Make a term of one ramp. The knot that it does not use mirrors the ramp."""
        low, high = sorted(map(float, ramp))
        is_negated = name.startswith("not ")
        if ramp.is_rising == is_negated:
            knots = (low, high, float(2 * Decimal(repr(high)) - Decimal(repr(low))))
            return cls(column, NOT_LOW if is_negated else LOW, knots, name)
        knots = (float(2 * Decimal(repr(low)) - Decimal(repr(high))), low, high)
        return cls(column, NOT_HIGH if is_negated else HIGH, knots, name)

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
        }[self.shape]

    def membership(self, cells: Floats) -> Floats:
        """Return how far the condition holds on each cell."""
        degree = np.ones(len(cells))
        with np.errstate(over="ignore"):
            for zero_at, one_at in self.ramps:
                np.minimum(degree, (cells - zero_at) / (one_at - zero_at), out=degree)
        return np.fmax(degree, 0.0)  # Unlike maximum, fmax turns a missing cell into 0.

    def title(self, schema: Schema) -> str:
        """Spell the column and the term."""
        return f"{format_name(schema.columns[self.column].name)} is {format_term(self.name)}"

    def describe(self, schema: Schema) -> str:
        """Spell the condition, with where it turns true."""
        return f"{self.title(schema)} ({self.turning_points()})"

    def turning_points(self) -> str:
        """Say where the term is at least half true."""
        points = " to ".join(format_number(ramp.half_way) for ramp in self.ramps)
        if self.shape == MEDIUM:
            return points
        return f"{points} or {'more' if self.ramps[0].is_rising else 'less'}"

    def meaning(self) -> str:
        """Say where the term holds fully and where not at all, in the column's units."""
        if self.shape == MEDIUM:
            low, medium, high = map(format_number, self.knots)
            return f"fully at {medium}, not at all up to {low} or from {high}"
        zero_at, one_at = map(format_number, self.ramps[0])
        if self.ramps[0].is_rising:
            return f"fully from {one_at}, not at all up to {zero_at}"
        return f"fully up to {one_at}, not at all from {zero_at}"

    def to_record(self, schema: Schema) -> Record:
        """Return the stored form."""
        name = schema.columns[self.column].name
        return {"column": name, "term": self.name, "shape": SHAPES[self.shape], "knots": self.knots}

    @classmethod
    def from_record(cls, column: int, record: Record) -> Self:
        """Read the stored form."""
        low, medium, high = knots = tuple(map(finite, record["knots"]))
        require(low < medium < high, f"the knots {knots} do not rise")
        return cls(column, position_of(SHAPES, record["shape"]), knots, typed(record["term"], str))


def honest_term(
    column: int, ramp: Ramp, cells: Floats, counts: Floats, names: tuple[str, ...] = SHAPES[:3]
) -> Term:
    """Name a ramp by how many of the filled ``cells`` it holds for, each ``counts`` times."""
    holds = cells >= ramp.half_way if ramp.is_rising else cells <= ramp.half_way
    own, opposite = (names[2], names[0]) if ramp.is_rising else (names[0], names[2])
    is_an_end = counts[holds].sum() <= MOST_AT_ONE_END * counts[~np.isnan(cells)].sum()
    return Term.of_ramp(column, ramp, own if is_an_end else f"not {opposite}")
