"""Telling a table's header from titles and from data, by its first rows: its head."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evoxai._tables import FileOptions
from evoxai._tables.numerals import MISSING_NUMBER_WORDS
from evoxai.cli._reading._sheet import name_key

_HEAD_ROWS = 100
_HEAD_CELLS = 20_000  # Ten rows of the widest table; more would only slow it down.
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)
_AMOUNT = re.compile(r"[\W_]*\d[\d\s.,'\u2019]*\W*")
_MOST = 0.8


class Row(NamedTuple):
    """A row's number in the file, and its cells."""

    number: int
    cells: list[Any]


def is_number(cell: str) -> bool:
    """Tell roughly whether text is a number, in any convention."""
    return bool(_NUMBER.fullmatch(cell))


def is_amount(cell: str) -> bool:
    """Tell roughly whether text is a number, perhaps with a currency sign, % or brackets."""
    return is_number(cell) or bool(_AMOUNT.fullmatch(cell))


def is_filled(cell: str) -> bool:
    """Tell whether trimmed text is neither empty nor a word for a missing value."""
    return cell.lower() not in MISSING_NUMBER_WORDS


def holds_amounts(column: list[str]) -> bool:
    """Tell whether most of a column's filled cells are numbers."""
    filled = list(filter(is_filled, column))
    return sum(map(is_amount, filled)) > _MOST * len(filled)


def column_of(rows: list[Row], place: int) -> list[str]:
    """Return the cells at a place, of the rows that reach it."""
    return [row.cells[place] for row in rows if place < len(row.cells)]


def filled_width(cells: Sequence[object]) -> int:
    """Count cells up to the last filled one."""
    width = len(cells)
    while width > 0 and not str(cells[width - 1]).strip():
        width -= 1
    return width


def head_of(rows: Iterable[Row]) -> list[Row]:
    """Return the first rows that hold anything, as text."""
    head = []
    n_cells = 0
    for number, cells in rows:
        width = filled_width(cells)
        if width > 0:
            head.append(Row(number, list(map(str, cells))))
            n_cells += width
        if len(head) == _HEAD_ROWS or n_cells > _HEAD_CELLS:
            break
    return head


def is_comment(row: Row) -> bool:
    """Tell a comment in a file whose cells are separated by spaces."""
    return row.cells[0] == "#"


def without_comments(head: list[Row], has_header: bool) -> list[Row]:
    """Drop comments, whose words would pass for cells, but keep a header that stands in one."""
    rows = [row for row in head if not is_comment(row)]
    if not rows or not has_header:
        return rows
    first = rows[0]
    comments_above = [row for row in head if row.number < first.number]
    if not comments_above or not any(map(is_number, first.cells)):
        return rows
    number, names = comments_above[-1]
    if len(names) != len(first.cells):  # If they match, "#" is itself a name.
        names = names[1:]
    if len(names) != len(first.cells):
        return rows
    return [Row(number, names), *rows]


def count_names(row: Row, wanted: set[str]) -> int:
    """Count the wanted names that a row holds."""
    if not wanted:
        return 0
    return len(wanted.intersection(map(name_key, row.cells)))


def expects_header(head: list[Row], wanted: set[str], options: FileOptions) -> bool:
    """Obey --no-header. If the training file had none, expect one only where its names stand."""
    if not options.has_header:
        return False
    return options.usual.has_header or any(count_names(row, wanted) for row in head)


def header_position(head: list[Row], wanted: set[str]) -> int:
    """Find the row with most of the wanted names, else the first that is as wide as the table."""
    width = statistics.median_high(filled_width(row.cells) for row in head)
    margin = min(_first_filled(row) for row in head)
    # One cell may be empty, as above the row numbers that pandas and R write.
    least_filled = max(width - margin - 1, min(width, 2))

    def merit(position: int) -> tuple[int, bool]:
        row = head[position]
        n_filled = sum(map(bool, row.cells))
        is_wide = filled_width(row.cells) >= width and n_filled >= least_filled
        return count_names(row, wanted), is_wide

    position = max(range(len(head)), key=merit)
    is_named = count_names(head[position], wanted) > 0
    if position > 0 and not is_named and _is_short_header(head[position - 1], head[position:]):
        return position - 1
    return position


def _first_filled(row: Row) -> int:
    return next(place for place, cell in enumerate(row.cells) if cell)


def _is_short_header(row: Row, body: list[Row]) -> bool:
    """Tell a header as R writes it, with no heading above the rows' names."""
    first, *rest = body
    if not len(row.cells) == filled_width(row.cells) == len(first.cells) - 1:
        return False
    row_names = {other.cells[0] for other in body}
    if len(row_names) < len(body):
        return False
    return any(map(is_number, first.cells)) or any(_recurs(first, rest))


def _recurs(row: Row, body: list[Row]) -> list[bool]:
    """Tell for each cell whether it comes again in its column, outside copies of the row."""
    others = [other for other in body if other.cells != row.cells]
    return [bool(cell) and cell in column_of(others, place) for place, cell in enumerate(row.cells)]


def is_data(row: Row, body: list[Row], is_named: bool) -> bool:
    """Tell a row of data from a header, whose names may be years or wavelengths."""
    filled = [place for place, cell in enumerate(row.cells) if cell]
    recurs = np.array(_recurs(row, body))[filled]
    if is_named:
        return bool(recurs.all()) and len(filled) > 1
    cells = [row.cells[place] for place in filled]
    numbers = np.array(list(map(is_number, cells)))
    if (numbers | recurs).all() or recurs.mean() > 0.5:
        return True
    ends_with_a_class = numbers.any() and recurs[-1]
    has_fraction = any("." in cell for cell in cells if is_number(cell))
    is_mostly_measured = numbers.mean() > 0.5 and has_fraction and numbers[-1]
    return bool(ends_with_a_class or is_mostly_measured)
