"""Tests of a cell in SQL. Each reads the cell as ``predict`` does, however the table stores it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import isfinite

from evoxai._core.types import Scalar
from evoxai._tables import Column, spelling
from evoxai.rules._exports._dialects import Dialect

_NAN = "'nan', '-nan'"  # DuckDB and PostgreSQL store it, and order it above every number.
_MISSING_AMONG_NUMBERS = f"'', 'na', {_NAN}"  # what importing a CSV file as text leaves


class SqlCell:
    """A cell of the table ``source``. A test that fails may be NULL, so none can be negated."""

    def __init__(self, column: Column, dialect: Dialect) -> None:
        self._column = column
        self._dialect = dialect
        # Without the table's name, SQLite would read an unknown column's name as a string.
        self._cell = f"source.{dialect.identifier(column.name)}"
        self._text = dialect.cast(self._cell, "text")
        self._double = dialect.cast(self._cell, "double")
        self._number = self._fill(dialect.number)

    def compares(self, operator: str, value: float) -> str:
        """Return whether the cell's number compares so with a value."""
        return f"{self._if_filled(self._number)} {sql_operator(operator)} {self._literal(value)}"

    def is_missing(self, negated: bool) -> str:
        """Return whether the cell is missing or, if negated, filled."""
        if negated:
            return f"{self._if_filled('1')} IS NOT NULL"
        return f"{self._if_filled('1')} IS NULL"

    def is_among(self, codes: Sequence[int], negated: bool) -> str:
        """Return whether the cell is one of some categories or, if negated, another."""
        texts = self._texts_of(self._column.decode(codes))
        by_text = _is_in(self._fill(self._dialect.exact_text), self._exact_literals(texts), negated)
        numbers = _numbers_among(texts)
        if numbers:
            # The number 2 may be stored as 2.0 or 2.00, and 1 as true; but the text 2.0 is not 2.
            is_text = self._fill(self._dialect.is_text)
            is_number = f"NOT ({is_text}) AND {self._is_none_of(_NAN)}"
            as_number = self._fill(self._dialect.category_number or self._dialect.number)
            number = f"CASE WHEN {is_number} THEN {as_number} END"
            by_number = _is_in(number, map(self._literal, numbers), negated)
            return f"({is_text} AND {by_text} OR {by_number})"
        if negated:
            return f"{by_text} AND {self._is_filled()}"
        return by_text

    def on_ramps(self, ramps: Sequence[tuple[float, float]]) -> str:
        """Return the membership in a term of one ramp or two, from 0 to 1 and never NULL."""
        degree = self._on_ramp(*ramps[0])
        if len(ramps) == 2:
            end, peak = ramps[1]
            is_before_peak = f"{self._number} <= {self._literal(peak)}"
            degree = f"CASE WHEN {is_before_peak} THEN {degree} ELSE {self._on_ramp(end, peak)} END"
        return f"CASE WHEN {self._is_filled()} THEN {degree} ELSE 0e0 END"

    def is_unreadable(self) -> str | None:
        """Return whether text that is no number stands for one, if the engine would let it pass."""
        if self._column.categories is not None or self._dialect.is_unreadable is None:
            return None
        return f"{self._fill(self._dialect.is_unreadable)} AND {self._is_filled()}"

    def _texts_of(self, categories: Sequence[Scalar]) -> list[str]:
        texts = [spelling(category) for category in categories]
        if all(isinstance(category, bool) for category in self._column.categories or ()):
            # A CSV file gave the model booleans, and gives the database their words.
            for word in map(str, categories):
                texts += [word, word.lower(), word.upper()]
        return texts

    def _exact_literals(self, texts: Iterable[str]) -> list[str]:
        """Return all that ``exact_text`` can be for these texts, stored as text or as bytes."""
        literals = []
        for text in texts:
            literals.append(self._dialect.exact_literal.format(self._dialect.literal(text)))
            literals += filter(None, (shown(text) for shown in self._dialect.bytes_as_text))
        return literals

    def _on_ramp(self, zero_at: float, one_at: float) -> str:
        zero = self._literal(zero_at)
        # PostgreSQL would subtract the knots as decimals, and so round otherwise.
        line = f"({self._number} - {zero}) / {self._literal(one_at - zero_at)}"
        if self._dialect.least:
            return f"{self._dialect.least}({self._dialect.greatest}({line}, 0e0), 1e0)"
        beyond = ">" if one_at > zero_at else "<"
        return (
            f"CASE WHEN {self._number} {beyond}= {self._literal(one_at)} THEN 1e0 "
            f"WHEN {self._number} {beyond} {zero} THEN {line} ELSE 0e0 END"
        )

    def _is_filled(self) -> str:
        if self._column.categories is None:
            return self._is_none_of(_MISSING_AMONG_NUMBERS)
        # As a category, any text counts: Nan is a name, and NA is Namibia.
        is_text = f"{self._fill(self._dialect.is_text)} AND {self._cell} IS NOT NULL"
        return f"({is_text} OR {self._is_none_of(_NAN)})"

    def _if_filled(self, value: str) -> str:
        # Unlike AND, CASE promises not to cast a missing cell.
        return f"CASE WHEN {self._is_filled()} THEN {value} END"

    def _is_none_of(self, words: str) -> str:
        test = f"LOWER(TRIM({self._text})) NOT IN ({words})"
        if self._dialect.is_surely_number:
            return f"({self._fill(self._dialect.is_surely_number)} OR {test})"
        return test

    def _literal(self, value: float) -> str:
        return self._dialect.literal(float(value))

    def _fill(self, template: str) -> str:
        return template.format(cell=self._cell, text=self._text, double=self._double)


def sql_operator(operator: str) -> str:
    """Return a comparison's sign in standard SQL."""
    return operator.replace("!=", "<>")


def _is_in(value: str, literals: Iterable[str], negated: bool) -> str:
    if negated:
        return f"{value} NOT IN ({', '.join(literals)})"
    return f"{value} IN ({', '.join(literals)})"


def _numbers_among(texts: Iterable[str]) -> list[float]:
    """Return the numbers that print as one of these texts. No number prints as 007."""
    numbers = []
    for text in texts:
        with suppress(ValueError):
            number = float(text)
            if isfinite(number) and spelling(number) == text:
                numbers.append(number)
    return numbers
