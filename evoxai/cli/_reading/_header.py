"""Telling a table's header from titles and from data, by its first rows."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evoxai.cli._reading._sheet import fold

_HEAD_ROWS = 100
_HEAD_CELLS = 20_000  # Ten rows of the widest table; more would only slow it down.
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)


class Row(NamedTuple):
    """A row's number in the file, and its cells."""

    number: int
    cells: list[Any]


def is_number(cell: str) -> bool:
    """Tell roughly whether text is a number, in any convention."""
    return bool(_NUMBER.fullmatch(cell))


def span(cells: Sequence[object]) -> int:
    """Count cells up to the last filled one."""
    return next((at for at in range(len(cells), 0, -1) if str(cells[at - 1]).strip()), 0)


def head_of(rows: Iterable[Row]) -> list[Row]:
    """Return the first rows that hold anything, as text."""
    head, n_cells = [], 0
    for number, cells in rows:
        if n_filled := span(cells):
            head.append(Row(number, list(map(str, cells))))
            n_cells += n_filled
        if len(head) == _HEAD_ROWS or n_cells > _HEAD_CELLS:
            break
    return head


def count_names(row: Row, wanted: set[str]) -> int:
    """Count the wanted names that a row holds."""
    return len(wanted & set(map(fold, row.cells))) if wanted else 0


def header_position(head: list[Row], wanted: set[str]) -> int:
    """Find the row with most of the wanted names, else the first that is as wide as the table."""
    spans = [span(row.cells) for row in head]
    width = statistics.median_high(spans)
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in head)

    def merit(at: int) -> tuple[int, bool]:
        # One cell may be empty, as above the row numbers that pandas and R write.
        n_filled = sum(map(bool, head[at].cells))
        is_wide = spans[at] >= width and n_filled >= max(width - margin - 1, min(width, 2))
        return count_names(head[at], wanted), is_wide

    at = max(range(len(head)), key=merit)
    # R writes no heading above the rows' names, so there the first wide row is already data.
    is_below_short_header = (
        at > 0
        and not count_names(head[at], wanted)
        and len(head[at - 1].cells) == spans[at - 1] == len(head[at].cells) - 1
        and len({row.cells[0] for row in head[at:]}) == len(head[at:])
        and (any(map(is_number, head[at].cells)) or any(_recurs(head[at], head[at + 1 :])))
    )
    return at - is_below_short_header


def _recurs(row: Row, body: list[Row]) -> list[bool]:
    """Tell for each cell whether it comes again in its column, outside copies of the row."""
    others = [other.cells for other in body if other.cells != row.cells]
    return [
        bool(cell) and any(cells[at : at + 1] == [cell] for cells in others)
        for at, cell in enumerate(row.cells)
    ]


def is_data(row: Row, body: list[Row], is_named: bool) -> bool:
    """Tell a row of data from a header, whose names may be years or wavelengths."""
    filled = [at for at, cell in enumerate(row.cells) if cell]
    recurs = np.array(_recurs(row, body))[filled]
    if is_named:
        return bool(recurs.all()) and len(filled) > 1
    numbers = np.array([is_number(row.cells[at]) for at in filled])
    has_fraction = any("." in row.cells[at] for at in np.compress(numbers, filled))
    return bool(
        (numbers | recurs).all()
        or recurs.mean() > 0.5
        or (numbers.any() and recurs[-1])
        or (numbers.mean() > 0.5 and has_fraction and numbers[-1])
    )
