"""xlsx, xls and ods workbooks, whose cells keep their types."""

import io
from collections.abc import Iterator
from typing import Any

import pandas as pd

from evoxai._tables import check_size
from evoxai.cli._reading._header import Row, count_names, head_of, is_number, span
from evoxai.cli._reading._layout import Layout
from evoxai.cli._reading._sheet import FileOptions, Sheet, fold, listed
from evoxai.cli._reading._workbook_marks import Mark, find_marks

_HEAD_ROWS = 1_000  # Enough to hold a sheet's first hundred filled rows.
_NOTES = {
    Mark.ERROR: "hold an error, such as #DIV/0!, and were read as gaps",
    Mark.UNCALCULATED: (
        "hold a formula without a result, and were read as gaps; open the workbook in a "
        "spreadsheet program and save it to calculate them"
    ),
    Mark.MERGED_DOWN: "are merged with the cell above, and were given its value",
    Mark.MERGED_ACROSS: "are merged with the cell to their left, and were read as gaps",
}


def read_workbook(content: bytes, wanted: set[str], options: FileOptions) -> Sheet:
    """Read the chosen sheet, else the likeliest visible one."""
    import python_calamine as calamine  # Each format's library loads only for its own files.

    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        is_visible = {
            sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
        names = [name for name in is_visible if fold(name) == fold(options.sheet or name)]
        if not names:
            raise ValueError(
                f"There is no sheet {options.sheet!r}. The sheets are: {list(is_visible)}."
            )
        names = [name for name in names if is_visible[name]] or names
        tab = max(map(workbook.get_sheet_by_name, names), key=lambda tab: _merit(tab, wanted))
    except calamine.CalamineError as error:
        raise ValueError(f"The workbook is damaged, locked or no workbook: {error}.") from error
    marks = find_marks(content, tab.name, tab.merged_cell_ranges or [])
    sheet = _tabulate(tab.to_python(skip_empty_area=False), marks, wanted, options.has_header)
    if len(is_visible) > 1 and options.sheet is None:
        sheet.notes.append(f"Read the sheet {tab.name!r}; --sheet chooses another.")
    return sheet


def _merit(tab: Any, wanted: set[str]) -> tuple[int, bool]:
    head = head_of(_rows(tab.to_python(nrows=_HEAD_ROWS)))
    n_names = max((count_names(row, wanted) for row in head), default=0)
    return n_names, sum(span(row.cells) > 1 for row in head) > 2


def _rows(grid: list[list[Any]]) -> Iterator[Row]:
    for number, cells in enumerate(grid, start=1):
        # A workbook stores 7 as 7.0.
        yield Row(
            number,
            [int(c) if type(c) is float and c % 1 == 0 and abs(c) < 2**63 else c for c in cells],
        )


def _tabulate(
    grid: list[list[Any]], marks: dict[tuple[int, int], Mark], wanted: set[str], has_header: bool
) -> Sheet:
    for (row, column), mark in sorted(marks.items()):
        if mark != Mark.PERCENT and row < len(grid) and column < len(grid[row]):
            grid[row][column] = grid[row - 1][column] if mark == Mark.MERGED_DOWN else ""
    head = head_of(_rows(grid))
    if not head:
        return Sheet(pd.DataFrame())
    layout = Layout.find(head, wanted, has_header)
    # Of a header that is merged over several rows, the lowest holds every name.
    while (number := layout.header_row) and any(
        marks.get((number, column)) == Mark.MERGED_DOWN for column in range(len(layout.header))
    ):
        head = [row for row in head if row.number > number]
        layout = Layout.find(head, wanted, has_header)
    check_size(len(grid), len(layout.header))
    rows = layout.fit(_without_footer(list(_rows(grid)), len(layout.header)))
    cells = pd.DataFrame(rows.values(), list(rows), range(len(layout.header)), dtype=object)
    sheet = layout.sheet(cells)
    _note_marks(sheet, marks, layout)
    return sheet


def _without_footer(rows: list[Row], width: int) -> list[Row]:
    """Cut closing remarks to their one cell, as they would stand in a text file."""
    for at in reversed(range(len(rows))):
        filled = [cell for cell in rows[at].cells if cell != ""]
        is_remark = len(filled) == 1 and isinstance(filled[0], str) and " " in filled[0].strip()
        if filled and not (is_remark and width > 2 and not is_number(filled[0])):
            break
        rows[at] = Row(rows[at].number, [" ".join(cell.split()) for cell in filled])
    return rows


def _note_marks(sheet: Sheet, marks: dict[tuple[int, int], Mark], layout: Layout) -> None:
    found: dict[Mark, list[tuple[int, str]]] = {}
    names = [
        " ".join(heading.split()) or f"column {at + 1}" for at, heading in enumerate(layout.header)
    ]
    for (row, column), mark in sorted(marks.items()):
        if row + 1 >= layout.first_row and column < len(names):
            found.setdefault(mark, []).append((row + 1, names[column]))
    sheet.shown_as_percent = {name for _, name in found.pop(Mark.PERCENT, [])}
    for mark, places in found.items():
        columns = listed(list(dict.fromkeys(name for _, name in places)))
        sheet.notes.append(
            f"{len(places):,} cell(s) of {columns}, the first in row {places[0][0]}, "
            f"{_NOTES[mark]}."
        )
