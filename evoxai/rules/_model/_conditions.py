"""The conditions of a rule. Each gives every cell of its column a membership from 0 to 1."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from evoxai._core.records import Record, finite, position_of, require, typed
from evoxai._core.types import Booleans, Floats
from evoxai._tables import Schema, format_number
from evoxai.rules._model._terms import Term
from evoxai.rules._model._words import format_category, format_name

COMPARISONS: dict[str, Callable[[Floats, float], Booleans]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "!=": lambda cells, value: (cells < value) | (cells > value),  # A gap fails this one too.
}


@dataclass(frozen=True)
class Threshold:
    """A crisp comparison of a numeric column with a value."""

    column: int
    operator: str
    value: float

    def membership(self, cells: Floats) -> Floats:
        """Return 1 where the condition holds."""
        return COMPARISONS[self.operator](cells, self.value).astype(float)

    def describe(self, schema: Schema) -> str:
        """Spell the condition."""
        name = format_name(schema.columns[self.column].name)
        return f"{name} {self.operator} {format_number(self.value)}"

    def to_record(self, schema: Schema) -> Record:
        """Return the stored form."""
        name = schema.columns[self.column].name
        return {"column": name, "operator": self.operator, "value": self.value}


@dataclass(frozen=True)
class OneOf:
    """A test for some categories, given by their codes, or if ``negated`` for any but those."""

    column: int
    codes: tuple[int, ...]
    negated: bool = False

    def shortened(self, schema: Schema) -> "OneOf":
        """Name the other categories instead, if they are fewer."""
        known = range(len(schema.columns[self.column].categories or ()))
        others = tuple(code for code in known if code not in self.codes)
        is_shorter = 0 < len(others) < len(self.codes)
        return OneOf(self.column, others, not self.negated) if is_shorter else self

    def membership(self, cells: Floats) -> Floats:
        """Return 1 where the condition holds."""
        is_named = np.isin(cells, self.codes)
        return (~(is_named | np.isnan(cells)) if self.negated else is_named).astype(float)

    def describe(self, schema: Schema) -> str:
        """Spell the condition."""
        column = schema.columns[self.column]
        name, values = (
            format_name(column.name),
            list(map(format_category, column.decode(self.codes))),
        )
        if len(values) == 1:
            return f"{name} is {'not ' * self.negated}{values[0]}"
        return f"{name} is {'none' if self.negated else 'one'} of {{{', '.join(values)}}}"

    def to_record(self, schema: Schema) -> Record:
        """Return the stored form."""
        column = schema.columns[self.column]
        test = "none_of" if self.negated else "one_of"
        return {"column": column.name, test: column.decode(self.codes)}


@dataclass(frozen=True)
class Missing:
    """A test for a gap or, with ``missing`` false, for a filled cell."""

    column: int
    missing: bool = True

    def membership(self, cells: Floats) -> Floats:
        """Return 1 where the condition holds."""
        return (np.isnan(cells) == self.missing).astype(float)

    def describe(self, schema: Schema) -> str:
        """Spell the condition."""
        name = format_name(schema.columns[self.column].name)
        return f"{name} is {'' if self.missing else 'not '}missing"

    def to_record(self, schema: Schema) -> Record:
        """Return the stored form."""
        return {"column": schema.columns[self.column].name, "missing": self.missing}


Condition: TypeAlias = Term | Threshold | OneOf | Missing


def read_plainly(condition: Condition) -> tuple[Condition, ...]:
    """Return what a reader takes a condition for: a term is true from its half-way point."""
    if not isinstance(condition, Term):
        return (condition,)
    return tuple(
        Threshold(condition.column, ">=" if ramp.is_rising else "<=", ramp.half_way)
        for ramp in condition.ramps
    )


def borders_of(conditions: Iterable[Condition]) -> list[float]:
    """Return, in order, the numbers at which some of the conditions start or stop changing."""
    borders: set[float] = set()
    for condition in conditions:
        if isinstance(condition, Term):
            borders.update(*condition.ramps)
        elif isinstance(condition, Threshold):
            borders.add(condition.value)
    return sorted(borders)


def condition_from_record(record: Record, schema: Schema) -> Condition:
    """Read any condition's stored form."""
    column = position_of(schema.names, record["column"])
    categories = schema.columns[column].categories
    if "missing" in record:
        return Missing(column, typed(record["missing"], bool))
    is_numeric = "term" in record or "operator" in record
    require(is_numeric == (categories is None), f"{record} does not suit its column's type")
    if "term" in record:
        return Term.from_record(column, record)
    if "operator" in record:
        position_of(list(COMPARISONS), record["operator"])
        return Threshold(column, record["operator"], finite(record["value"]))
    named = record["none_of" if "none_of" in record else "one_of"]
    require(named, "a condition names no category")
    codes = tuple(position_of(categories or (), value) for value in named)
    return OneOf(column, codes, negated="none_of" in record)
