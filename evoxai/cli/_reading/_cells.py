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
from evoxai._tables.numerals import AMBIGUOUS
from evoxai.cli._reading._missing import MissingMarkers
from evoxai.cli._reading._numerals import parse, with_accounting_zeros, with_plain_digits
from evoxai.cli._reading._words import as_text, characters, matching, only

_LIST_OF_CODES = re.compile(r"[1-9]\d?(,[1-9]\d?)+")
_PADDED_ZERO = " -   "  # as Excel saves 0 in its accounting format without a currency
_FEW_NUMBERS = 10  # Beside words, so few different numbers are grades or counts of doors.
_FEW_WORDS = 3  # More different words among whole numbers are codes, not slips.
_CELLS_PER_SLIP = 50


class Cells:
    """A column as its distinct cells, so that each is interpreted once.

    Attributes
    ----------
    codes : ndarray
        For each row, the position of its cell among the distinct ones. An empty cell is one too.
    words : Array
        The distinct cells as trimmed text.
    stored : ndarray
        The value of each that the file stores as a number, else NaN. These are never parsed.
    counts : ndarray
        How many rows hold each.
    """

    def __init__(
        self, column: pd.Series, markers: MissingMarkers, percent_as_fraction: bool
    ) -> None:
        self.name = str(column.name)
        self.rows = column.index
        self._markers = markers
        self._percent_as_fraction = percent_as_fraction
        self._values_by_mark: dict[str, Floats] = {}
        if isinstance(column.dtype, pd.StringDtype):
            self._factorize_text(as_text(column))
        else:
            self._factorize_objects(column.astype(object).where(column.notna(), ""))
        self.counts = np.bincount(self.codes, minlength=len(self.words))
        self._lowered = pc.utf8_lower(self.words)

    def _factorize_text(self, text: pa.Array) -> None:
        if text.null_count:
            text = text.fill_null("")
        encoded = text.dictionary_encode()
        self.codes = encoded.indices.to_numpy()
        self._distinct = encoded.dictionary.cast(pa.string())
        self.words = pc.utf8_trim_whitespace(pc.ascii_trim(self._distinct, "\0"))
        is_padded_zero = pc.equal(self._distinct, _PADDED_ZERO)
        if is_padded_zero.true_count:
            self.words = pc.if_else(is_padded_zero, "0", self.words)
        self.stored = np.full(len(self.words), np.nan)

    def _factorize_objects(self, column: pd.Series) -> None:
        self.codes, self._distinct = pd.factorize(column)
        self.words = pa.array([str(cell).strip() for cell in self.originals], pa.string())
        self.stored = np.array(list(map(_stored_number, self.originals)), float)

    @cached_property
    def originals(self) -> list[Any]:
        """The distinct cells as the file holds them."""
        return self._distinct.tolist()

    @cached_property
    def is_missing_category(self) -> Booleans:
        """Which distinct cells are missing values, if the column is categories."""
        return self._is_among(self._markers.among_categories)

    @cached_property
    def is_filled(self) -> Booleans:
        """Which distinct cells are not missing values, if the column is numbers."""
        return ~self._is_among(self._markers.among_numbers)

    @cached_property
    def numerals(self) -> pa.Array:
        """The words that are still to be parsed, and null for the others."""
        unparsed = only(self.words, self.is_filled & np.isnan(self.stored))
        return with_accounting_zeros(with_plain_digits(unparsed))

    @cached_property
    def characters(self) -> bytes:
        """Every character of the numerals."""
        return characters(self.numerals)

    def contains(self, text: str) -> bool:
        """Tell whether any numeral holds some text."""
        return text.encode() in self.characters

    @cached_property
    def is_named_marker(self) -> Booleans:
        """Which distinct cells the user named as missing values: by spelling, or by value."""
        is_named = self._is_spelt_as(pa.array(self._markers.named, pa.string()))
        if not self._markers.codes:
            return is_named
        is_named |= self._markers.is_code(self.stored)
        # Whether 999.000 is the code 999 depends on the decimal mark, which is settled later.
        words = only(self.words, ~matching(self.words, AMBIGUOUS))
        for decimal in ".,":
            is_named |= self._markers.is_code(parse(words, decimal, percent_as_fraction=False))
        return is_named

    def _is_among(self, markers: pa.Array) -> Booleans:
        if self._markers.named:
            return self._is_spelt_as(markers) | self.is_named_marker
        return self._is_spelt_as(markers)

    def _is_spelt_as(self, words: pa.Array) -> Booleans:
        return pc.is_in(self._lowered, words).to_numpy(zero_copy_only=False)

    def example(self, chosen: Booleans) -> tuple[int, str]:
        """Return the first row that holds one of the chosen distinct cells, and its word."""
        position = chosen[self.codes].argmax()
        return self.rows[position], self.words[self.codes[position]].as_py()

    def values(self, decimal: str) -> Floats:
        """Return the distinct cells' values under a decimal mark; NaN if they have none."""
        if decimal not in self._values_by_mark:
            parsed = parse(self.numerals, decimal, self._percent_as_fraction)
            values = np.where(np.isnan(self.stored), parsed, self.stored)
            self._values_by_mark[decimal] = np.where(self.is_filled, values, np.nan)
        return self._values_by_mark[decimal]

    def is_unparsed(self, decimal: str) -> Booleans:
        """Tell which distinct cells are neither missing nor numbers."""
        return self.is_filled & np.isnan(self.values(decimal))

    @cached_property
    def is_ambiguous(self) -> Booleans:
        """Which distinct cells, such as 1.234, are numbers under either decimal mark."""
        return matching(self.numerals, AMBIGUOUS)

    @cached_property
    def proven_mark(self) -> str | None:
        """The decimal mark under which more of the cells are numbers, if there is one."""
        if self.contains(","):
            likely = ","
        elif self.contains("."):
            likely = "."
        else:
            return None
        if not self.is_unparsed(likely).any():  # Then one clear cell saves a second parse.
            is_clear = matching(self.numerals, re.escape(likely)) & ~self.is_ambiguous
            return likely if is_clear.any() else None
        n_failing_point = self.counts[self.is_unparsed(".")].sum()
        n_failing_comma = self.counts[self.is_unparsed(",")].sum()
        if n_failing_point < n_failing_comma:
            return "."
        if n_failing_comma < n_failing_point:
            return ","
        return None

    @cached_property
    def looks_numeric(self) -> bool:
        """Tell numbers, even with a few stray words, from categories such as 2, 4 and "more"."""
        mark = "."
        if self.contains(",") and self.proven_mark:
            mark = self.proven_mark
        is_word = self.is_unparsed(mark)
        n_cells = self.counts[self.is_filled].sum()
        n_words = self.counts[is_word].sum()
        if n_words == 0:
            return bool(n_cells > 0)
        if n_words > n_cells / 2:
            return False
        values = self.values(mark)
        numbers = values[~np.isnan(values)]
        most_slips = n_cells / _CELLS_PER_SLIP
        if (numbers % 1 == 0).all() and self._are_codes(is_word, n_words > most_slips):
            return False
        return n_words <= max(1, most_slips) or len(numbers) > _FEW_NUMBERS

    def _are_codes(self, is_word: Booleans, are_common: bool) -> bool:
        """Tell tickets and invoices, whose numbers can have letters, from a measurement's "<5"."""
        is_code = is_word & ~matching(self.words, "^[<>≤≥~]")
        is_serial = is_code & matching(self.words, r"^[A-Za-z].*\d\d\d")
        return bool(is_serial.sum() > 1 or (is_code.sum() > _FEW_WORDS and are_common))

    @cached_property
    def code_lists(self) -> list[list[str]]:
        """The cells with commas, split, if all could be choices of answers, such as 1,2 and 2,4."""
        if not self.contains(",") or self.contains("."):
            return []
        lists = []
        for numeral in self.numerals.drop_null():
            text = numeral.as_py()
            if "," not in text:
                continue
            if not _LIST_OF_CODES.fullmatch(text):
                return []
            lists.append(text.split(","))
        if all(map(_is_ascending, lists)) or self.holds_alone(lists):
            return lists
        return []

    def holds_alone(self, lists: list[list[str]]) -> bool:
        """Tell whether each list has different codes, and each code is also a cell by itself."""
        words = set(self.words.tolist())
        return all(len(set(codes)) == len(codes) and words.issuperset(codes) for codes in lists)


def holds_numbers(column: pd.Series) -> bool:
    """Tell whether the file stores a whole column as numbers."""
    return dtypes.is_numeric_dtype(column.dtype) and not dtypes.is_bool_dtype(column.dtype)


def _is_ascending(codes: list[str]) -> bool:
    return all(earlier < later for earlier, later in pairwise(map(int, codes)))


def _stored_number(cell: object) -> float:
    if isinstance(cell, int | float | Decimal) and not isinstance(cell, bool):
        return float(cell)
    return np.nan
