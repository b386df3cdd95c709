"""Reading a sheet's columns as numbers, under the decimal mark that the file proves."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from evoxai._core.types import Floats
from evoxai.cli._reading._cells import ERRORS, Cells, GapWords, as_text, holds_numbers
from evoxai.cli._reading._numerals import UNITS, matching, parse_if_evident
from evoxai.cli._reading._sheet import FileOptions, Sheet, listed

_FRACTIONS = "percentages were read as fractions: 90% is 0.9"
_HUNDREDS = "90% was read as 90, as when this model was fitted"
_ERRORS = "errors such as #DIV/0! were read as gaps"
_CODES = "cells such as 007 were read as numbers; if they are codes, add --categorical"
_THOUSANDS = "1{mark}234 was read as 1234, going by the other columns; --decimal changes that"


class NumberReader:
    """Converts columns. Only the ``witnesses`` may prove the decimal mark for other columns."""

    def __init__(
        self,
        sheet: Sheet,
        options: FileOptions,
        witnesses: Collection[str],
        percent_as_fraction: bool = True,
    ) -> None:
        self._sheet, self._decimal, self._witnesses = sheet, options.decimal, witnesses
        self._percent_as_fraction = percent_as_fraction
        self._cells: dict[str, Cells] = {}
        self._evident: dict[str, Floats | None] = {}
        self._found: dict[str, dict[str, None]] = defaultdict(dict)  # columns, by their note
        self.gaps = GapWords(options)
        self.columns: dict[str, pd.Series] = dict(sheet.cells.items())

    def cells(self, name: str) -> Cells:
        """Return a column's distinct cells."""
        if name not in self._cells:
            self._cells[name] = Cells(self.columns[name], self.gaps, self._percent_as_fraction)
        return self._cells[name]

    def is_numeric(self, name: str) -> bool:
        """Tell whether a column holds numbers, perhaps with stray words."""
        column = self.columns[name]
        if holds_numbers(column) or isinstance(column.dtype, pd.CategoricalDtype):
            return holds_numbers(column)
        if self._sheet.has_types and self._has_leading_zeros(name):
            return False  # Codes such as 007 are stored as text to keep their zeros.
        if self.evident_numbers(name) is not None:
            return True
        return self.cells(name).looks_numeric and not self._lists_codes(self.cells(name))

    def numbers(self, name: str) -> Floats:
        """Return a column as numbers, or name the first cell that is not one."""
        if name in self._sheet.shown_as_percent:
            self._found[_FRACTIONS][name] = None
        column = self.columns[name]
        if dtypes.is_bool_dtype(column.dtype) or (holds_numbers(column) and not self.gaps.asked):
            return column.to_numpy(float, na_value=np.nan)
        if (numbers := self.evident_numbers(name)) is not None:
            return numbers
        cells = self.cells(name)
        decimal = self._decimal or self._decimal_mark(cells)
        if (strays := cells.strays(decimal)).any():
            row, word = cells.example(strays)
            raise ValueError(
                f"Column {name!r} holds numbers, but row {row} has {word!r}. Correct it, or add "
                f"--missing {word!r} if it marks a gap."
            )
        self._check_units(cells)
        if not cells.is_filled.all() and any(
            word.lower() in ERRORS for word in cells.words.filter(~cells.is_filled).tolist()
        ):
            self._found[_ERRORS][name] = None
        return cells.reading(decimal)[cells.codes]

    def evident_numbers(self, name: str) -> Floats | None:
        """Return a column of text that needs no weighing up, in a third of the time."""
        if name not in self._evident:
            column, has_flags = self.columns[name], self._decimal or self.gaps.asked
            is_text = isinstance(column.dtype, pd.StringDtype)
            self._evident[name] = (
                parse_if_evident(as_text(column)) if is_text and not has_flags else None
            )
        return self._evident[name]

    def note_possible_codes(self, name: str) -> None:
        """Note numbers such as 007, of which a text file cannot say whether they are codes."""
        if not holds_numbers(self.columns[name]) and self._has_leading_zeros(name):
            self._found[_CODES][name] = None

    def notes(self) -> list[str]:
        """Say where the numbers read so far differ from what the user sees."""
        return [f"In {listed(list(names))}, {what}." for what, names in self._found.items()]

    def _has_leading_zeros(self, name: str) -> bool:
        is_evident = self.evident_numbers(name) is not None
        words = as_text(self.columns[name]) if is_evident else self.cells(name).numerals
        return bool(matching(words, r"^0\d").any())

    def _check_units(self, cells: Cells) -> None:
        """Refuse two currencies, and a bare 15 beside 12%, which has no one meaning."""
        units = [unit for unit in UNITS if unit.encode() in cells.signs]
        if not units:
            return
        is_odd = matching(cells.numerals, f"[{UNITS.replace(units[-1], '')}]")
        if "%" in units:
            self._found[_FRACTIONS if self._percent_as_fraction else _HUNDREDS][cells.name] = None
            is_fraction = self._percent_as_fraction & (np.abs(cells.stored) <= 1)
            is_clear = is_fraction | matching(cells.words, "%|^0$")
            is_odd |= cells.is_filled & ~is_clear
        if is_odd.any():
            row, word = cells.example(is_odd)
            raise ValueError(
                f"Column {cells.name!r} holds numbers in {units[-1]}, but row {row} has {word!r}. "
                "Give every cell the same unit."
            )

    def _decimal_mark(self, cells: Cells) -> str:
        """Take the mark that the column proves, else the one that the file proves."""
        if b"," not in cells.signs and b"." not in cells.signs:
            return "."
        if cells.proven_mark == "." or (cells.proven_mark and b"." not in cells.signs):
            return cells.proven_mark
        if not cells.is_doubtful.any():
            return cells.proven_mark or "."
        marks = {cells.proven_mark} if cells.proven_mark else self._proven_marks
        row, word = cells.example(cells.is_doubtful)
        if self._sheet.point_is_decimal and b"." in cells.signs:
            if marks != {","} and b"," not in cells.signs:
                return "."
            # One cell such as 1,5 is too little to multiply its neighbours by a thousand.
            if not matching(cells.numerals, r"\..*[.,]").any():
                marks = marks - {","}
        if len(marks) != 1:
            raise ValueError(
                f"Row {row} of {cells.name!r} has {word!r}, which could be a decimal or "
                "thousands. Add --decimal . or --decimal , to say which mark is decimal."
            )
        (mark,) = marks
        if mark not in word and not cells.proven_mark:
            self._found[_THOUSANDS.format(mark="." if mark == "," else ",")][cells.name] = None
        return mark

    @cached_property
    def _numeric_witnesses(self) -> list[Cells]:
        texts = (name for name in self._witnesses if not holds_numbers(self.columns[name]))
        return [c for c in map(self.cells, texts) if c.looks_numeric and not c.code_lists]

    @cached_property
    def _proven_marks(self) -> set[str]:
        return {cells.proven_mark for cells in self._numeric_witnesses if cells.proven_mark}

    def _lists_codes(self, cells: Cells) -> bool:
        """Tell answers such as 1,2 from fractions, by the decimal mark of the other columns."""
        if not cells.code_lists or self._decimal == "," or "," in self._proven_marks:
            return False
        return (
            self._decimal == "."
            or any(b"." in other.signs for other in self._numeric_witnesses)
            or (self._sheet.point_is_decimal and cells.holds_alone(cells.code_lists))
        )
