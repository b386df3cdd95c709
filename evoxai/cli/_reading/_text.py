"""CSV, TSV and other delimited text."""

import statistics

import pandas as pd

from evoxai._tables import FileOptions, check_size
from evoxai.cli._reading._area import TableArea
from evoxai.cli._reading._header import Row, expects_header, head_of, is_comment, without_comments
from evoxai.cli._reading._lines import WHITESPACE, DelimitedLines
from evoxai.cli._reading._separator import find_separator
from evoxai.cli._reading._sheet import Sheet


def read_text(content: bytes, wanted: set[str], options: FileOptions) -> Sheet:
    """Find the separator and the header, and split every row."""
    separator = options.separator or find_separator(content, wanted, options.usual.separator)
    lines = DelimitedLines(content, separator)
    head = head_of(lines.rows())
    has_header = expects_header(head, wanted, options)
    if separator == WHITESPACE:
        head = without_comments(head, has_header)
    if not head:
        return Sheet(pd.DataFrame())
    area = TableArea.find(head, wanted, has_header)
    width = len(area.header)

    # Separators at the end of every line make further columns, which must be empty.
    usual_width = statistics.mode(len(row.cells) for row in head)
    cells, irregular = lines.table(area.first_row, max(width, usual_width))
    check_size(len(cells), width)
    if separator == WHITESPACE:
        irregular = list(map(_comment_as_one_cell, irregular))
    irregular += _rows_wider_than(cells, width)
    cells = cells.iloc[:, :width]

    fitted = area.fit(sorted(irregular))
    if fitted:
        rest = pd.DataFrame(fitted.values(), list(fitted), cells.columns, dtype="string[pyarrow]")
        cells = pd.concat([cells, rest]).sort_index()
    sheet = area.sheet(cells)
    sheet.notes += lines.notes()
    sheet.point_is_decimal = separator in {",", WHITESPACE} or width == 1
    return sheet


def _comment_as_one_cell(row: Row) -> Row:
    if is_comment(row):
        return Row(row.number, [" ".join(row.cells)])
    return row


def _rows_wider_than(cells: pd.DataFrame, width: int) -> list[Row]:
    """Return, for each column beyond the width, the first row that fills it."""
    rows = []
    for _, surplus in cells.iloc[:, width:].items():
        filled = surplus.index[surplus.str.strip() != ""]
        if len(filled):
            rows.append(Row(filled[0], cells.loc[filled[0]].tolist()))
    return rows
