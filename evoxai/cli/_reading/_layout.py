"""Fitting a file's rows under its header."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from evoxai._tables import check_size
from evoxai.cli._reading._header import Row, count_names, header_position, is_data, is_number, span
from evoxai.cli._reading._sheet import Sheet, listed, named_sheet


@dataclass
class Layout:
    """Where a table lies. ``header_row`` is None if the file has no header."""

    header: list[str]
    header_row: int | None
    first_row: int
    has_row_names: bool = False
    notes: list[str] = field(default_factory=list)

    @classmethod
    def find(cls, head: list[Row], wanted: set[str], has_header: bool) -> Self:
        """Lay a table out from its first rows."""
        if not has_header:
            return cls._without_header(head)
        spelt = [row.cells for row in head]
        head = [Row(number, list(map(str.strip, cells))) for number, cells in head]
        at = header_position(head, wanted)
        number, header = head[at].number, spelt[at]
        body = head[at + 1 :]
        if is_data(head[at], body, is_named=count_names(head[at], wanted) > 0):
            raise ValueError(
                f"The file has no header: row {number} looks like data. Add --no-header, or put "
                "the columns' names above the data."
            )
        has_row_names = any(span(row.cells) > len(header) for row in body) and all(
            len(row.cells) == span(header) + 1 for row in body
        )
        header = [""] * has_row_names + header[: span(header)]
        check_size(0, len(header))
        notes = [f"The header is in row {number}; what is above was skipped."] if at else []
        return cls(header, number, body[0].number if body else number + 1, has_row_names, notes)

    @classmethod
    def _without_header(cls, head: list[Row]) -> Self:
        width = statistics.mode(len(row.cells) for row in head)
        check_size(0, width)
        # Only a lone cell can be a title: anything wider may be data.
        at = next((at for at, row in enumerate(head) if span(row.cells) > 1), 0)
        notes = [f"The table starts in row {head[at].number}; what is above was skipped."]
        return cls([""] * width, None, head[at].number, notes=notes if at else [])

    def fit(self, rows: Iterable[Row]) -> dict[int, list[Any]]:
        """Return the rows of data by number, each with one cell for each column."""
        width, fitted, lines_of_text = len(self.header), {}, []
        for number, cells in rows:
            n_filled = span(cells)
            if number < self.first_row or (not n_filled and len(cells) < width):
                continue
            if n_filled <= width <= len(cells):
                fitted[number] = cells[:width]
            elif len(cells) == 1 and not is_number(cells[0]) and "\n" not in cells[0]:
                lines_of_text.append(Row(number, cells))
            else:
                raise ValueError(
                    f"Row {number} has {n_filled if n_filled > width else len(cells)} cells, but "
                    f"the table has {width} columns. Check its separators and quotes, or set "
                    "--separator."
                )
        if lines_of_text:
            numbers, example = [row.number for row in lines_of_text], lines_of_text[0].cells[0]
            self.notes.append(
                f"Skipped row {listed(numbers)}: a line of text, such as {example[:40]!r}."
            )
        return fitted

    def sheet(self, cells: pd.DataFrame) -> Sheet:
        """Name the columns of fitted rows, and drop blank rows and repeats of the header."""
        check_size(*cells.shape)
        is_skipped = _rows_equal_to(cells, [""] * len(self.header))
        if inner := np.flatnonzero(np.trim_zeros(~is_skipped, "b") == 0).tolist():
            self.notes.append(f"Skipped row {listed(cells.index[inner].tolist())}: it is empty.")
        if self.header_row is not None and (repeats := _rows_equal_to(cells, self.header)).any():
            numbers = cells.index[repeats].tolist()
            self.notes.append(f"Skipped row {listed(numbers)}, which repeats the header.")
            is_skipped |= repeats
        cells = cells[~is_skipped] if is_skipped.any() else cells
        if self.has_row_names:
            self._check_row_names(cells.iloc[:, 0])
        sheet = named_sheet(cells, self.header)
        if self.header_row is None:
            sheet = Sheet(
                sheet.cells.set_axis([f"x{n}" for n in range(sheet.cells.shape[1])], axis=1)
            )
            self.notes.append(f"The columns are named x0 to {sheet.cells.columns[-1]}.")
        sheet.notes = self.notes
        return sheet

    def _check_row_names(self, names: pd.Series) -> None:
        if not names.is_unique:
            raise ValueError(
                f"Row {self.first_row} has {len(self.header)} cells, but the header in row "
                f"{self.header_row} has one fewer. Check its separators and quotes."
            )
        self.notes.append("The header is one cell short, so each row's first cell is its name.")


def _rows_equal_to(cells: pd.DataFrame, row: list[str]) -> np.ndarray:
    is_equal = np.ones(len(cells), bool)
    for at, expected in enumerate(row):
        if not is_equal.any():
            break
        column = cells.iloc[:, at] if is_equal.all() else cells.iloc[:, at][is_equal]
        column = column.astype("string[pyarrow]")
        is_equal[is_equal] = (column.str.strip() == expected.strip()).to_numpy(bool)
    return is_equal
