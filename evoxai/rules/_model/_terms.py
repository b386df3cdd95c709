"""Fuzzy terms: ramps over a numeric column, under names that say where they hold."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np

from evoxai._core.records import Record, finite, position_of, require, typed
from evoxai._core.types import Floats
from evoxai._tables import Column, Schema, format_number
from evoxai.rules._model._condition import Condition
from evoxai.rules._model._conditions import Threshold
from evoxai.rules._model._words import format_term, percent
from evoxai.rules._model.expression import CellOnRamps, Expression

LOW, MEDIUM, HIGH, NOT_LOW, NOT_HIGH = range(5)
SHAPES = ("low", "medium", "high", "not low", "not high")
# `low` or `high` that holds for over 60% of the rows is misnamed: it is `not high` or `not low`.
# This limit leaves room for new rows to fall a little otherwise.
MOST_AT_ONE_END = 0.55


def decimal(number: float) -> Decimal:
    """Return a number as it prints, so that sums of such numbers print briefly too."""
    return Decimal(repr(float(number)))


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
        """Where it turns true for a reader."""
        return float((decimal(self.zero_at) + decimal(self.one_at)) / 2)

    def step(self, column: int, is_whole: bool = False) -> Threshold:
        """Return the comparison that holds where the ramp is at least half true."""
        step = Threshold(column, ">=" if self.is_rising else "<=", self.half_way)
        if is_whole:
            return step.in_whole_numbers()
        return step

    def describe(self) -> str:
        """Name both knots, as in ``from 60 to 70``."""
        return f"from {format_number(self.zero_at)} to {format_number(self.one_at)}"


@dataclass(frozen=True)
class Term(Condition):
    """A term such as ``age is not low``: one of five shapes over three rising knots."""

    shape: int
    knots: tuple[float, ...]
    name: str

    is_fuzzy = True
    is_numeric = True

    @classmethod
    def of_partition(
        cls, column: int, shape: int, knots: tuple[float, ...], names: tuple[str, ...] = SHAPES[:3]
    ) -> Self:
        """Name a shape by the column's words for low, medium and high."""
        all_names = (*names, f"not {names[LOW]}", f"not {names[HIGH]}")
        return cls(column, shape, knots, all_names[shape])

    @classmethod
    def of_ramp(cls, column: int, ramp: Ramp, name: str) -> Self:
        """Make a term of one ramp. The knot that it does not use mirrors the ramp."""
        start, end = sorted(map(float, ramp))
        width = decimal(end) - decimal(start)
        on_lower_half = (start, end, float(decimal(end) + width))
        on_upper_half = (float(decimal(start) - width), start, end)
        is_negated = name.startswith("not ")
        if ramp.is_rising and is_negated:
            return cls(column, NOT_LOW, on_lower_half, name)
        if ramp.is_rising:
            return cls(column, HIGH, on_upper_half, name)
        if is_negated:
            return cls(column, NOT_HIGH, on_upper_half, name)
        return cls(column, LOW, on_lower_half, name)

    @classmethod
    def from_record(cls, column: int, record: Record) -> Self:
        """Read the stored form."""
        knots = tuple(map(finite, record["knots"]))
        low, medium, high = knots
        require(low < medium < high, f"the knots {knots} do not rise")
        return cls(column, position_of(SHAPES, record["shape"]), knots, typed(record["term"], str))

    def to_record(self, schema: Schema) -> Record:
        name = schema.columns[self.column].name
        return {"column": name, "term": self.name, "shape": SHAPES[self.shape], "knots": self.knots}

    @property
    def ramps(self) -> tuple[Ramp, ...]:
        """The ramps whose minimum is the term."""
        low, medium, high = self.knots
        ramps_of_shape = {
            LOW: (Ramp(medium, low),),
            MEDIUM: (Ramp(low, medium), Ramp(high, medium)),
            HIGH: (Ramp(medium, high),),
            NOT_LOW: (Ramp(low, medium),),
            NOT_HIGH: (Ramp(high, medium),),
        }
        return ramps_of_shape[self.shape]

    @property
    def short_name(self) -> str:
        return self.name

    @property
    def borders(self) -> tuple[float, ...]:
        return tuple(sorted(set().union(*self.ramps)))

    @property
    def turning_values(self) -> tuple[float, ...]:
        return tuple(ramp.half_way for ramp in self.ramps)

    def membership(self, cells: Floats) -> Floats:
        degree = np.ones(len(cells))
        with np.errstate(over="ignore"):
            for zero_at, one_at in self.ramps:
                np.minimum(degree, (cells - zero_at) / (one_at - zero_at), out=degree)
        return np.fmax(degree, 0.0)  # Unlike maximum, fmax turns a missing cell into 0.

    def expression(self) -> Expression:
        return CellOnRamps(self.column, self.ramps, SHAPES[self.shape])

    def degree(self) -> Expression:
        return self.expression()

    def plain(self, schema: Schema | None = None) -> tuple[Condition, ...]:
        is_whole = schema is not None and schema.columns[self.column].is_whole
        return tuple(ramp.step(self.column, is_whole) for ramp in self.ramps)

    def title(self, schema: Schema) -> str:
        """Name the column and the term."""
        return f"{self.column_name(schema)} is {format_term(self.name)}"

    def describe(self, schema: Schema) -> str:
        is_whole = schema.columns[self.column].is_whole
        return f"{self.title(schema)} ({self.turning_points(is_whole)})"

    def describe_for_points(self, schema: Schema) -> str:
        """Show both knots of a ramp, since the points depend on them."""
        if self.shape == MEDIUM:
            return self.describe(schema)
        return f"{self.title(schema)} ({self.ramps[0].describe()})"

    def turning_points(self, is_whole: bool = False) -> str:
        """Say where the term is at least half true, among all numbers or among whole ones."""
        steps = [ramp.step(self.column, is_whole) for ramp in self.ramps]
        if self.shape == MEDIUM:
            return " to ".join(format_number(step.value) for step in steps)
        return steps[0].in_words()

    def meaning(self) -> str:
        """Say where the term holds fully and where not at all, in the column's units."""
        if self.shape == MEDIUM:
            low, medium, high = map(format_number, self.knots)
            return f"fully at {medium}, not at all up to {low} or from {high}"
        zero_at, one_at = map(format_number, self.ramps[0])
        if self.ramps[0].is_rising:
            return f"fully from {one_at}, not at all up to {zero_at}"
        return f"fully up to {one_at}, not at all from {zero_at}"

    def note_if_met(self, column: Column) -> str:
        name = format_term(self.name)
        ramp = self.ramps[0]
        if self.shape == MEDIUM:
            return f"{name}: exactly {format_number(ramp.one_at)}"
        fully = Threshold(self.column, ">=" if ramp.is_rising else "<=", ramp.one_at)
        return f"{name}: {fully.note_if_met(column)}"

    def note_if_failed(self, column: Column) -> str:
        name = format_term(self.name)
        starts = [format_number(ramp.zero_at) for ramp in self.ramps]
        if self.shape == MEDIUM:
            return f"needs {name}, which lies between {starts[0]} and {starts[1]}"
        if self.ramps[0].is_rising:
            return f"needs {name}, which starts above {starts[0]}"
        return f"needs {name}, which starts below {starts[0]}"

    def note_if_held(self, column: Column, cell: float, degree: float) -> str:
        if degree == 1:
            return self.note_if_met(column)
        side = 0 if cell < self.ramps[0].one_at else -1
        before, after = self.notes_if_partly_met()[side]
        return before + percent(degree) + after

    def notes_if_partly_met(self) -> list[tuple[str, str]]:
        before = f"{format_term(self.name)} in part: "
        return [(before, f" of the way {ramp.describe()}") for ramp in self.ramps]


def honest_term(
    column: int, ramp: Ramp, cells: Floats, counts: Floats, names: tuple[str, ...] = SHAPES[:3]
) -> Term:
    """Name a ramp by how many of the filled ``cells`` it holds for, each ``counts`` times."""
    n_held = counts[ramp.step(column).membership(cells) > 0].sum()
    n_filled = counts[~np.isnan(cells)].sum()
    if ramp.is_rising:
        own_end = names[HIGH]
        other_end = names[LOW]
    else:
        own_end = names[LOW]
        other_end = names[HIGH]
    if n_held <= MOST_AT_ONE_END * n_filled:
        return Term.of_ramp(column, ramp, own_end)
    return Term.of_ramp(column, ramp, f"not {other_end}")
