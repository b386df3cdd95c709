"""Conditions in SQL. Each reads a cell as ``predict`` does, however the table stores it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import isfinite

from evoxai._core.types import Scalar
from evoxai._tables import Column, spelling
from evoxai.rules._exports._dialects import Dialect
from evoxai.rules._model import Condition, Missing, OneOf, Ramp, Term, Threshold

_NAN = "'nan', '-nan'"  # DuckDB and PostgreSQL store it, and order it above every number.
_GAPS_AMONG_NUMBERS = f"'', 'na', {_NAN}"  # what importing a CSV file as text leaves


@dataclass(frozen=True)
class SqlColumn:
    """A column of the table ``source``. A test that fails may be NULL, so none can be negated."""

    column: Column
    dialect: Dialect

    def test(self, condition: Condition) -> str:
        """Return whether a crisp condition holds."""
        match condition:
            case Threshold(operator=operator, value=value):
                operator = operator.replace("!=", "<>")
                return f"{self._if_filled(self._number)} {operator} {self._double(value)}"
            case OneOf(codes=codes, negated=negated):
                return self._one_of(self.column.decode(codes), negated)
            case Missing(missing=missing):
                return f"{self._if_filled('1')} IS {'' if missing else 'NOT '}NULL"
        raise TypeError(f"{condition} is not crisp.")

    def membership(self, condition: Condition) -> str:
        """Return how far any condition holds, from 0 to 1 and never NULL."""
        if not isinstance(condition, Term):
            return f"CASE WHEN {self.test(condition)} THEN 1e0 ELSE 0e0 END"
        degree, *falling = map(self._ramp, condition.ramps)
        if falling:
            peak = self._double(condition.knots[1])
            degree = f"CASE WHEN {self._number} <= {peak} THEN {degree} ELSE {falling[0]} END"
        return f"CASE WHEN {self._is_filled} THEN {degree} ELSE 0e0 END"

    def is_unreadable(self) -> str | None:
        """Return whether text that is no number stands for one, if the engine would let it pass."""
        if self.column.categories is not None or self.dialect.is_unreadable is None:
            return None
        return f"{self._fill(self.dialect.is_unreadable)} AND {self._is_filled}"

    def _one_of(self, categories: Sequence[Scalar], negated: bool) -> str:
        def among(values: Iterable[Scalar]) -> str:
            return f"{'NOT ' * negated}IN ({', '.join(map(self.dialect.literal, values))})"

        spellings = list(map(spelling, categories))
        if all(isinstance(value, bool) for value in self.column.categories or ()):
            # A CSV file gave the model booleans, and gives the database their words.
            spellings += [case(str(v)) for v in categories for case in (str, str.lower, str.upper)]
        by_text = f"{self._fill(self.dialect.exact_text)} {among(spellings)}"
        if not (numbers := _numbers_spelt(spellings)):
            return f"{by_text} AND {self._is_filled}" if negated else by_text
        # The number 2 may be stored as 2.0 or 2.00, and 1 as true; but the text 2.0 is not 2.
        is_text = self._fill(self.dialect.is_text)
        number = f"CASE WHEN NOT ({is_text}) AND {self._is_none_of(_NAN)} THEN {self._number} END"
        return f"({is_text} AND {by_text} OR {number} {among(numbers)})"

    def _ramp(self, ramp: Ramp) -> str:
        cell, (zero, one) = self._number, map(self._double, ramp)
        # PostgreSQL would subtract the knots as decimals, and so break ties otherwise.
        line = f"({cell} - {zero}) / {self._double(ramp.one_at - ramp.zero_at)}"
        if self.dialect.least:
            return f"{self.dialect.least}({self.dialect.greatest}({line}, 0e0), 1e0)"
        toward = ">" if ramp.is_rising else "<"
        return (
            f"CASE WHEN {cell} {toward}= {one} THEN 1e0 "
            f"WHEN {cell} {toward} {zero} THEN {line} ELSE 0e0 END"
        )

    @property
    def _number(self) -> str:
        return self._fill(self.dialect.number)

    @property
    def _is_filled(self) -> str:
        if self.column.categories is None:
            return self._is_none_of(_GAPS_AMONG_NUMBERS)
        # As a category, any text counts: Nan is a name, and NA is Namibia.
        is_text = self._fill(f"{self.dialect.is_text} AND {{cell}} IS NOT NULL")
        return f"({is_text} OR {self._is_none_of(_NAN)})"

    def _if_filled(self, value: str) -> str:
        # Unlike AND, CASE promises not to cast a gap.
        return f"CASE WHEN {self._is_filled} THEN {value} END"

    def _is_none_of(self, words: str) -> str:
        test = f"LOWER(TRIM({self._forms['text']})) NOT IN ({words})"
        shortcut = self.dialect.is_surely_number
        return f"({self._fill(shortcut)} OR {test})" if shortcut else test

    def _double(self, value: float) -> str:
        return self.dialect.literal(float(value))

    def _fill(self, template: str) -> str:
        return template.format_map(self._forms)

    @cached_property
    def _forms(self) -> dict[str, str]:
        # Without the table's name, SQLite would read an unknown column's name as a string.
        cell = f"source.{self.dialect.identifier(self.column.name)}"
        return {"cell": cell} | {kind: self.dialect.cast(cell, kind) for kind in ("text", "double")}


def _numbers_spelt(spellings: Iterable[str]) -> list[float]:
    """Return the numbers that have one of these spellings. No number is spelt 007."""
    numbers = []
    for text in spellings:
        with suppress(ValueError):
            if isfinite(number := float(text)) and spelling(number) == text:
                numbers.append(number)
    return numbers
