"""Where a table lies in its file, and fitting the file's rows under its header."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans
from evoxai._tables import check_size
from evoxai.cli._reading._header import (
    Row,
    count_names,
    filled_width,
    header_position,
    is_data,
    is_number,
)
from evoxai.cli._reading._margins import count_description_rows, count_summary_rows
from evoxai.cli._reading._sheet import Sheet, listed, named_sheet

_QUOTED_LETTERS = 40


@dataclass
class TableArea:
    """Where a table lies. ``header_row`` is None if the file has no header."""

    header: list[str]
    header_row: int | None
    first_row: int
    has_row_names: bool = False
    notes: list[str] = field(default_factory=list)

    @classmethod
    def find(cls, head: list[Row], wanted: set[str], has_header: bool) -> Self:
        """Locate a table by its first rows."""
        if not has_header:
            return cls._without_header(head)
        trimmed = [Row(number, list(map(str.strip, cells))) for number, cells in head]
        position = header_position(trimmed, wanted)
        number, headings = head[position]
        body = trimmed[position + 1 :]
        is_named = count_names(trimmed[position], wanted) > 0
        if is_data(trimmed[position], body, is_named):
            raise ValueError(
                f"The file has no header: row {number} looks like data. Add --no-header, or put "
                "the columns' names above the data."
            )
        area = cls(headings[: filled_width(headings)], number, first_row=number + 1)
        if _has_row_names(headings, body):
            area.header.insert(0, "")
            area.has_row_names = True
        check_size(0, len(area.header))
        if position > 0:
            area.notes.append(f"The header is in row {number}; what is above was skipped.")
        if body:
            area._start_at_data(body)
        return area

    def _start_at_data(self, body: list[Row]) -> None:
        n_skipped = count_description_rows(body)
        self.first_row = body[n_skipped].number
        for row in body[:n_skipped]:
            words = listed([cell for cell in row.cells if cell])
            self.notes.append(f"Skipped row {row.number}: it holds units or types ({words}).")

    @classmethod
    def _without_header(cls, head: list[Row]) -> Self:
        width = statistics.mode(len(row.cells) for row in head)
        check_size(0, width)
        # Only a lone cell can be a title: anything wider may be data.
        first = next((row for row in head if filled_width(row.cells) > 1), head[0])
        area = cls([""] * width, None, first.number)
        if first is not head[0]:
            area.notes.append(f"The table starts in row {first.number}; what is above was skipped.")
        return area

    def fit(self, rows: Iterable[Row]) -> dict[int, list[Any]]:
        """Return the rows of data by number, each with one cell for each column."""
        width = len(self.header)
        fitted = {}
        remarks = {}
        for number, cells in rows:
            n_filled = filled_width(cells)
            is_blank_line = n_filled == 0 and len(cells) < width
            if number < self.first_row or is_blank_line:
                continue
            if n_filled <= width <= len(cells):
                fitted[number] = cells[:width]
            elif len(cells) == 1 and not is_number(cells[0]) and "\n" not in cells[0]:
                remarks[number] = cells[0]
            else:
                n_cells = n_filled if n_filled > width else len(cells)
                raise ValueError(
                    f"Row {number} has {n_cells} cells, but the table has {width} columns. Check "
                    "its separators and quotes, or set --separator."
                )
        if remarks:
            example = next(iter(remarks.values()))[:_QUOTED_LETTERS]
            self.notes.append(
                f"Skipped row {listed(list(remarks))}: a line of text, such as {example!r}."
            )
        return fitted

    def sheet(self, cells: pd.DataFrame) -> Sheet:
        """Name the columns of fitted rows, and drop blank rows, totals and repeated headers."""
        check_size(*cells.shape)
        is_skipped = self._blank_rows(cells) | self._repeated_headers(cells)
        if is_skipped.any():
            cells = cells[~is_skipped]
        cells = self._without_totals(cells)
        if self.has_row_names:
            self._check_row_names(cells.iloc[:, 0])
        sheet = named_sheet(cells, self.header)
        if self.header_row is None:
            names = [f"x{place}" for place in range(sheet.cells.shape[1])]
            sheet = Sheet(sheet.cells.set_axis(names, axis=1), has_header=False)
            self.notes.append(f"The columns are named x0 to {names[-1]}.")
        sheet.notes = self.notes + sheet.notes
        return sheet

    def _blank_rows(self, cells: pd.DataFrame) -> Booleans:
        is_blank = _rows_equal_to(cells, [""] * len(self.header))
        n_up_to_last_filled = len(np.trim_zeros(~is_blank, "b"))
        inner = cells.index[np.flatnonzero(is_blank[:n_up_to_last_filled])]
        if len(inner):
            self.notes.append(f"Skipped row {listed(inner.tolist())}: it is empty.")
        return is_blank

    def _repeated_headers(self, cells: pd.DataFrame) -> Booleans:
        if self.header_row is None:
            return np.zeros(len(cells), bool)
        is_repeat = _rows_equal_to(cells, self.header)
        if is_repeat.any():
            numbers = cells.index[is_repeat].tolist()
            self.notes.append(f"Skipped row {listed(numbers)}, which repeats the header.")
        return is_repeat

    def _without_totals(self, cells: pd.DataFrame) -> pd.DataFrame:
        n_totals = count_summary_rows(cells)
        if n_totals == 0:
            return cells
        numbers = cells.index[-n_totals:].tolist()
        self.notes.append(f"Skipped row {listed(numbers)}: it sums up the rows above.")
        return cells.iloc[:-n_totals]

    def _check_row_names(self, names: pd.Series) -> None:
        if not names.is_unique:
            raise ValueError(
                f"Row {self.first_row} has {len(self.header)} cells, but the header in row "
                f"{self.header_row} has one fewer. Check its separators and quotes."
            )
        self.notes.append("The header is one cell short, so each row's first cell is its name.")


def _has_row_names(headings: list[str], body: list[Row]) -> bool:
    """Tell whether every row has one cell more than the header, as R writes a table."""
    if not any(filled_width(row.cells) > len(headings) for row in body):
        return False
    return all(len(row.cells) == filled_width(headings) + 1 for row in body)


def _rows_equal_to(cells: pd.DataFrame, row: list[str]) -> Booleans:
    """Compare column by column, so that most rows are looked at only once."""
    is_equal = np.ones(len(cells), bool)
    for place, expected in enumerate(row):
        if not is_equal.any():
            break
        column = cells.iloc[:, place]
        if not is_equal.all():
            column = column[is_equal]
        words = column.astype("string[pyarrow]").str.strip()
        is_equal[is_equal] = (words == expected.strip()).to_numpy(bool)
    return is_equal
