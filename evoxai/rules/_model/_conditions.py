"""The crisp conditions. A missing cell fails each of them, except ``is missing``."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoxai._core.records import Record
from evoxai._core.types import Booleans, Floats
from evoxai._tables import Column, Schema, format_number
from evoxai.rules._model._condition import Condition
from evoxai.rules._model._words import format_category
from evoxai.rules._model.expression import CellCompares, CellIsAmong, CellIsMissing, Expression


def _differs(cells: Floats, value: float) -> Booleans:
    """Unlike ``np.not_equal``, this fails on a missing cell."""
    return (cells < value) | (cells > value)


COMPARISONS: dict[str, Callable[[Floats, float], Booleans]] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "!=": _differs,
}
_COMPARISONS_IN_WORDS = {
    "<": "below {}",
    "<=": "{} or less",
    ">": "above {}",
    ">=": "{} or more",
    "=": "exactly {}",
    "!=": "other than {}",
}


@dataclass(frozen=True)
class Threshold(Condition):
    """A comparison of a numeric column with a value."""

    operator: str
    value: float

    is_numeric = True

    def in_whole_numbers(self) -> "Threshold":
        """Return the same test of whole numbers without a fraction: ``>= 2`` for ``> 1.5``."""
        if self.value % 1 == 0 or self.operator in ("=", "!="):
            return self
        if self.operator in (">", ">="):
            return Threshold(self.column, ">=", float(math.ceil(self.value)))
        return Threshold(self.column, "<=", float(math.floor(self.value)))

    def in_words(self) -> str:
        """Say what passes, as in ``65 or more``."""
        return _COMPARISONS_IN_WORDS[self.operator].format(format_number(self.value))

    def membership(self, cells: Floats) -> Floats:
        return COMPARISONS[self.operator](cells, self.value).astype(float)

    def expression(self) -> Expression:
        return CellCompares(self.column, self.operator, self.value)

    def describe(self, schema: Schema) -> str:
        return f"{self.column_name(schema)} {self.short_name}"

    def note_if_met(self, column: Column) -> str:
        whole = self.in_whole_numbers()
        if not column.is_whole or whole == self:
            return self.in_words()
        # "Above 1", unlike "2 or more", is also true of a new cell of 1.7 that passes 1.5.
        if whole.operator == ">=":
            return Threshold(self.column, ">", whole.value - 1).in_words()
        return Threshold(self.column, "<", whole.value + 1).in_words()

    def note_if_failed(self, column: Column) -> str:
        if column.is_whole:
            return f"needs {self.in_whole_numbers().in_words()}"
        return f"needs {self.in_words()}"

    def to_record(self, schema: Schema) -> Record:
        name = schema.columns[self.column].name
        return {"column": name, "operator": self.operator, "value": self.value}

    def implies(self, other: Condition) -> bool:
        if not isinstance(other, Threshold):
            return other == Missing(self.column, missing=False)
        if other.column != self.column or other.operator != self.operator:
            return False
        if self.operator in (">", ">="):
            return self.value >= other.value
        if self.operator in ("<", "<="):
            return self.value <= other.value
        return self.value == other.value

    @property
    def short_name(self) -> str:
        return f"{self.operator} {format_number(self.value)}"

    @property
    def borders(self) -> tuple[float, ...]:
        return (self.value,)


@dataclass(frozen=True)
class OneOf(Condition):
    """A test for some categories, given by their codes, or if ``negated`` for any but those."""

    codes: tuple[int, ...]
    negated: bool = False

    def shortened(self, schema: Schema) -> "OneOf":
        """Name the other categories instead, if they are fewer or spare an ``is not``."""
        n_known = len(schema.columns[self.column].categories or ())
        others = tuple(code for code in range(n_known) if code not in self.codes)
        if 0 < len(others) < len(self.codes) or (self.negated and len(others) == 1):
            return OneOf(self.column, others, not self.negated)
        return self

    def membership(self, cells: Floats) -> Floats:
        holds = np.isin(cells, self.codes)
        if self.negated:
            holds = ~holds & ~np.isnan(cells)
        return holds.astype(float)

    def expression(self) -> Expression:
        return CellIsAmong(self.column, self.codes, self.negated)

    def describe(self, schema: Schema) -> str:
        name = self.column_name(schema)
        listed = ", ".join(self._categories(schema.columns[self.column]))
        if len(self.codes) == 1 and self.negated:
            return f"{name} is not {listed}"
        if len(self.codes) == 1:
            return f"{name} is {listed}"
        if self.negated:
            return f"{name} is none of {{{listed}}}"
        return f"{name} is one of {{{listed}}}"

    def note_if_met(self, column: Column) -> str:
        if self.negated:
            return f"not {' or '.join(self._categories(column))}"
        return ""

    def note_if_failed(self, column: Column) -> str:
        listed = " or ".join(self._categories(column))
        if self.negated:
            return f"needs a value other than {listed}"
        return f"needs {listed}"

    def to_record(self, schema: Schema) -> Record:
        column = schema.columns[self.column]
        if self.negated:
            return {"column": column.name, "none_of": column.decode(self.codes)}
        return {"column": column.name, "one_of": column.decode(self.codes)}

    def implies(self, other: Condition) -> bool:
        if not isinstance(other, OneOf):
            return other == Missing(self.column, missing=False)
        if self.negated or other.negated:
            return self == other
        return other.column == self.column and set(self.codes) <= set(other.codes)

    @property
    def n_categories(self) -> int:
        return len(self.codes)

    def _categories(self, column: Column) -> list[str]:
        return [format_category(category) for category in column.decode(self.codes)]


@dataclass(frozen=True)
class Missing(Condition):
    """A test for a missing cell or, with ``missing`` false, for a filled one."""

    missing: bool = True

    def membership(self, cells: Floats) -> Floats:
        return (np.isnan(cells) == self.missing).astype(float)

    def expression(self) -> Expression:
        return CellIsMissing(self.column, negated=not self.missing)

    def describe(self, schema: Schema) -> str:
        if self.missing:
            return f"{self.column_name(schema)} is missing"
        return f"{self.column_name(schema)} is not missing"

    def note_if_met(self, column: Column) -> str:
        if self.missing:
            return ""
        return "not missing"

    def note_if_failed(self, column: Column) -> str:
        if self.missing:
            return "needs to be missing"
        return "needs a value"

    def to_record(self, schema: Schema) -> Record:
        return {"column": schema.columns[self.column].name, "missing": self.missing}
