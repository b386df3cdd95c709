"""One column's cells, and what they show about the column's type."""

import re
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types as dtypes

from evoxai._core.types import Booleans, Floats
from evoxai.cli._reading._numerals import DOUBTFUL, characters, matching, narrowed, only, parse
from evoxai.cli._reading._sheet import FileOptions

ERRORS = {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
_GAPS = {"?", "na", "n/a", "nan", "null", "#n/a", "<na>", "<null>"} | ERRORS
# These may be categories, so they are gaps only among numbers.
_GAPS_AMONG_NUMBERS = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none", "n.a.", "missing"}
_LIST_OF_CODES = re.compile(r"[1-9]\d?(,[1-9]\d?)+")
_FEW_NUMBERS = 10  # Beside words, so few different numbers are grades or counts of doors.
_FEW_WORDS = 3  # More different words among whole numbers are codes, not slips.


class GapWords:
    """The words that mark a gap among categories, and among numbers."""

    def __init__(self, options: FileOptions) -> None:
        self.asked = {word.strip().lower() for word in options.missing}
        self.asked_numbers = pd.to_numeric(pd.Series([*self.asked]), "coerce").dropna().tolist()
        self.among_categories = pa.array({""} | self.asked | (_GAPS if options.cleans else set()))
        self.among_numbers = pa.array({""} | self.asked | _GAPS | _GAPS_AMONG_NUMBERS)


class Cells:
    """A column as its distinct cells, so that each is interpreted once.

    Attributes
    ----------
    codes : ndarray
        For each row, the position of its cell among the distinct ones. A gap counts as one.
    words : Array
        The distinct cells as trimmed text.
    stored : ndarray
        The value of each that the file stores as a number, else NaN. These are never parsed.
    """

    def __init__(self, column: pd.Series, gaps: GapWords, percent_as_fraction: bool) -> None:
        self.name, self.rows = str(column.name), column.index
        self._gaps, self._percent_as_fraction = gaps, percent_as_fraction
        self._readings: dict[str, Floats] = {}
        if isinstance(column.dtype, pd.StringDtype):
            text = as_text(column)
            encoded = (text.fill_null("") if text.null_count else text).dictionary_encode()
            self.codes, self._distinct = (
                encoded.indices.to_numpy(),
                encoded.dictionary.cast(pa.string()),
            )
            self.words = pc.utf8_trim_whitespace(pc.ascii_trim(self._distinct, "\0"))
            self.stored = np.full(len(self.words), np.nan)
        else:
            self.codes, self._distinct = pd.factorize(
                column.astype(object).where(column.notna(), "")
            )
            self.words = pa.array([str(cell).strip() for cell in self.originals], pa.string())
            self.stored = np.array(
                [cell if _is_number(cell) else np.nan for cell in self.originals], float
            )
        self.counts = np.bincount(self.codes, minlength=len(self.words))
        self._lowered = pc.utf8_lower(self.words)

    @cached_property
    def originals(self) -> list[Any]:
        """The distinct cells as the file holds them."""
        return self._distinct.tolist()

    @cached_property
    def is_gap(self) -> Booleans:
        """Which distinct cells are gaps, if the column is categories."""
        return self._is_among(self._gaps.among_categories)

    @cached_property
    def is_filled(self) -> Booleans:
        """Which distinct cells are no gaps, if the column is numbers."""
        return ~self._is_among(self._gaps.among_numbers)

    @cached_property
    def numerals(self) -> pa.Array:
        """The words that are still to be parsed, and null for the others."""
        return narrowed(only(self.words, self.is_filled & np.isnan(self.stored)))

    @cached_property
    def signs(self) -> bytes:
        """Every character of the numerals."""
        return characters(self.numerals)

    def _is_among(self, words: pa.Array) -> Booleans:
        is_among = pc.is_in(self._lowered, words).to_numpy(zero_copy_only=False)
        if self._gaps.asked_numbers:  # --missing -99 also means a stored -99.0.
            return is_among | np.isin(self.stored, self._gaps.asked_numbers)
        return is_among

    def example(self, chosen: Booleans) -> tuple[int, str]:
        """Return the first row that holds one of the chosen distinct cells, and its word."""
        at = chosen[self.codes].argmax()
        return self.rows[at], self.words[self.codes[at]].as_py()

    def reading(self, decimal: str) -> Floats:
        """Return the distinct cells' values under a decimal mark; NaN if they have none."""
        if decimal not in self._readings:
            parsed = parse(self.numerals, decimal, self._percent_as_fraction)
            values = np.where(np.isnan(self.stored), parsed, self.stored)
            self._readings[decimal] = np.where(self.is_filled, values, np.nan)
        return self._readings[decimal]

    def strays(self, decimal: str) -> Booleans:
        """Tell which distinct cells are neither gaps nor numbers."""
        return self.is_filled & np.isnan(self.reading(decimal))

    @cached_property
    def is_doubtful(self) -> Booleans:
        """Which distinct cells, such as 1.234, are numbers under either decimal mark."""
        return matching(self.numerals, DOUBTFUL)

    @cached_property
    def proven_mark(self) -> str | None:
        """The decimal mark under which more of the cells are numbers, if there is one."""
        if b"," not in self.signs and b"." not in self.signs:
            return None
        likely, other = ",." if b"," in self.signs else ".,"
        if not self.strays(likely).any():  # Then one telling cell saves a second parse.
            is_marked = matching(self.numerals, re.escape(likely))
            return likely if (is_marked & ~self.is_doubtful).any() else None
        n_likely, n_other = (self.counts[self.strays(mark)].sum() for mark in (likely, other))
        return None if n_likely == n_other else likely if n_likely < n_other else other

    @cached_property
    def looks_numeric(self) -> bool:
        """Tell numbers, even with a few stray words, from categories such as 2, 4 and "more"."""
        mark = self.proven_mark if b"," in self.signs else "."
        values, is_stray = self.reading(mark or "."), self.strays(mark or ".")
        n_cells, n_strays = self.counts[self.is_filled].sum(), self.counts[is_stray].sum()
        if not n_strays or n_strays > n_cells / 2 or n_strays == n_cells:
            return bool(n_cells and not n_strays)
        numbers = values[~np.isnan(values)]
        if (numbers % 1 == 0).all():
            # Tickets and invoices: some numbers have letters, unlike a measurement's "<5".
            is_code = is_stray & ~matching(self.words, "^[<>≤≥~]")
            n_serials = (is_code & matching(self.words, r"^[A-Za-z].*\d\d\d")).sum()
            if n_serials > 1 or (is_code.sum() > _FEW_WORDS and n_strays > n_cells / 50):
                return False
        return n_strays <= max(1, n_cells / 50) or len(numbers) > _FEW_NUMBERS

    @cached_property
    def code_lists(self) -> list[list[str]]:
        """The cells with commas, split, if all could be choices of answers, such as 1,2 and 2,4."""
        if b"," not in self.signs or b"." in self.signs:
            return []
        lists = []
        for word in self.numerals.drop_null():
            if "," in (text := word.as_py()):
                if not _LIST_OF_CODES.fullmatch(text):
                    return []
                lists.append(text.split(","))
        is_ordered = all(int(a) < int(b) for codes in lists for a, b in pairwise(codes))
        return lists if is_ordered or self.holds_alone(lists) else []

    def holds_alone(self, lists: list[list[str]]) -> bool:
        """Tell whether each list has different codes, and each code is also a cell by itself."""
        words = set(self.words.tolist())
        return all(len(set(codes)) == len(codes) and words.issuperset(codes) for codes in lists)


def holds_numbers(column: pd.Series) -> bool:
    """Tell whether the file stores a whole column as numbers."""
    return dtypes.is_numeric_dtype(column.dtype) and not dtypes.is_bool_dtype(column.dtype)


def as_text(column: pd.Series) -> pa.Array:
    """Return a column of text as one Arrow array."""
    text = column.array.__arrow_array__()
    if isinstance(text, pa.Array):
        return text
    return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)
