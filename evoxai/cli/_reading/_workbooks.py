"""xlsx, xls and ods workbooks, whose cells keep their types."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from evoxai._tables import FileOptions, check_size
from evoxai.cli._reading._area import TableArea
from evoxai.cli._reading._header import (
    Row,
    column_of,
    count_names,
    expects_header,
    filled_width,
    head_of,
    holds_amounts,
    is_number,
)
from evoxai.cli._reading._sheet import Sheet, listed, name_key, single_spaced
from evoxai.cli._reading._workbook_marks import Mark, Place, find_marks

_HEAD_ROWS = 1_000  # Enough to hold a sheet's first hundred filled rows.
_LEAST_DATA_ROWS = 8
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
        worksheets = [
            sheet
            for sheet in workbook.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        chosen = _chosen(worksheets, options.sheet)
        visible = [sheet for sheet in chosen if sheet.visible == calamine.SheetVisibleEnum.Visible]
        tabs = [workbook.get_sheet_by_name(sheet.name) for sheet in visible or chosen]
        tab = max(tabs, key=lambda tab: _merit(tab, wanted, options.usual.sheet))
    except calamine.CalamineError as error:
        raise ValueError(f"The workbook is damaged, locked or no workbook: {error}.") from error
    marks = find_marks(content, tab.name, tab.merged_cell_ranges or [])
    sheet = _tabulate(tab.to_python(skip_empty_area=False), marks, wanted, options)
    if len(worksheets) > 1 and options.sheet is None:
        sheet.notes.append(f"Read the sheet {tab.name!r}; --sheet chooses another.")
    return sheet


def _chosen(worksheets: list[Any], name: str | None) -> list[Any]:
    """Return the sheets of that name, or all."""
    chosen = [sheet for sheet in worksheets if not name or name_key(sheet.name) == name_key(name)]
    if not chosen:
        names = [sheet.name for sheet in worksheets]
        raise ValueError(f"There is no sheet {name!r}. The sheets are: {names}.")
    return chosen


class _Merit(NamedTuple):
    """How likely a sheet is the one meant; a likelier one compares as larger."""

    n_names: int
    is_usual: bool
    holds_data: bool
    holds_a_table: bool


def _merit(tab: Any, wanted: set[str], usual_name: str | None) -> _Merit:
    head = head_of(_rows(tab.to_python(nrows=_HEAD_ROWS)))
    wide_rows = [row for row in head if filled_width(row.cells) > 1]
    return _Merit(
        n_names=max((count_names(row, wanted) for row in head), default=0),
        is_usual=name_key(tab.name) == name_key(usual_name or ""),
        holds_data=_holds_data(wide_rows[1:]),
        holds_a_table=len(wide_rows) > 2,
    )


def _holds_data(rows: list[Row]) -> bool:
    """Tell rows of numbers and categories from notes, in which nearly every cell is new text."""
    if len(rows) < _LEAST_DATA_ROWS:
        return False
    columns = [column_of(rows, place) for place in range(filled_width(rows[0].cells))]
    filled_columns = [column for column in columns if any(column)]
    n_numeric = sum(map(holds_amounts, filled_columns))
    n_categorical = sum(len(set(column)) <= len(column) / 2 for column in filled_columns)
    return n_numeric > 0 or n_categorical > len(filled_columns) / 2


def _rows(grid: list[list[Any]]) -> Iterator[Row]:
    for number, cells in enumerate(grid, start=1):
        yield Row(number, list(map(_whole_if_exact, cells)))


def _whole_if_exact(cell: Any) -> Any:
    """Undo a workbook's storing 7 as 7.0."""
    if type(cell) is float and cell % 1 == 0 and abs(cell) < 2**63:
        return int(cell)
    return cell


def _tabulate(
    grid: list[list[Any]], marks: dict[Place, Mark], wanted: set[str], options: FileOptions
) -> Sheet:
    _apply_marks(grid, marks)
    head = head_of(_rows(grid))
    if not head:
        return Sheet(pd.DataFrame())
    has_header = expects_header(head, wanted, options)
    area = TableArea.find(head, wanted, has_header)
    # Of a header that is merged over several rows, the lowest holds every name.
    while area.header_row and _is_merged_down(area.header_row, len(area.header), marks):
        head = [row for row in head if row.number > area.header_row]
        area = TableArea.find(head, wanted, has_header)
    width = len(area.header)
    check_size(len(grid), width)
    rows = area.fit(_without_footer(list(_rows(grid)), width))
    cells = pd.DataFrame(rows.values(), list(rows), range(width), dtype=object)
    sheet = area.sheet(cells)
    _note_marks(sheet, marks, area)
    return sheet


def _apply_marks(grid: list[list[Any]], marks: dict[Place, Mark]) -> None:
    """Fill merged cells from above, and empty those that hold no value."""
    for (row, column), mark in sorted(marks.items()):
        if row >= len(grid) or column >= len(grid[row]):
            continue
        if mark == Mark.MERGED_DOWN:
            grid[row][column] = grid[row - 1][column]
        elif mark != Mark.PERCENT:
            grid[row][column] = ""


def _is_merged_down(row_number: int, width: int, marks: dict[Place, Mark]) -> bool:
    row_below = row_number  # Places count from 0, and row numbers from 1.
    return any(marks.get((row_below, column)) == Mark.MERGED_DOWN for column in range(width))


def _without_footer(rows: list[Row], width: int) -> list[Row]:
    """Cut closing remarks to their one cell, as they would stand in a text file."""
    for position in reversed(range(len(rows))):
        number, cells = rows[position]
        filled = [cell for cell in cells if cell != ""]
        if filled and not (width > 2 and _is_remark(filled)):
            break
        rows[position] = Row(number, list(map(single_spaced, filled)))
    return rows


def _is_remark(filled: list[Any]) -> bool:
    """Tell one cell of several words."""
    if len(filled) != 1 or not isinstance(filled[0], str):
        return False
    return " " in filled[0].strip() and not is_number(filled[0])


def _note_marks(sheet: Sheet, marks: dict[Place, Mark], area: TableArea) -> None:
    row_numbers: dict[Mark, list[int]] = defaultdict(list)
    names: dict[Mark, list[str]] = defaultdict(list)
    for (row, column), mark in sorted(marks.items()):
        if row + 1 >= area.first_row and column < len(area.header):
            row_numbers[mark].append(row + 1)
            names[mark].append(single_spaced(area.header[column]) or f"column {column + 1}")
    sheet.shown_as_percent = set(names.pop(Mark.PERCENT, []))
    for mark in names:
        columns = listed(list(dict.fromkeys(names[mark])))
        rows = row_numbers[mark]
        sheet.notes.append(
            f"{len(rows):,} cell(s) of {columns}, the first in row {rows[0]}, {_NOTES[mark]}."
        )
