"""Splitting lines of delimited text into cells, so that a stray quote never swallows a row.

Arrow's reader takes the regular lines, which are nearly all. It would read on from an open quote
to the next one, however many rows later, so the lines with unusual quotes are split here.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evoxai.cli._reading._header import Row, is_number
from evoxai.cli._reading._sheet import listed

WHITESPACE = " "  # As a separator, it stands for any run of spaces and tabs.
_BLOCK_BYTES = 1 << 24  # No line may be longer. Large blocks also suit wide tables.
_LINE_BREAK = re.compile(r"\r\n?|\n")


class Lines:
    """The lines of UTF-8 text, and what was odd about their quotes."""

    def __init__(self, content: bytes, separator: str) -> None:
        self._content, self._separator = content, separator
        self._offsets = _line_offsets(content)
        self._stray_quotes: set[int] = set()
        self._long_cells: set[int] = set()
        self._marks = r" \t" if separator == WHITESPACE else separator.replace("|", r"\|")
        line_end = r"[ \t]*(?:[\r\n]|\Z)" if separator == WHITESPACE else r"[\r\n]|\Z"
        gap = r"[ \t]+" if separator == WHITESPACE else f"[{self._marks}]"
        doubled, escaped = r'"((?:[^"]++|"")*+)"', r'"((?:[^"\\\r\n]|\\.)*+)"'
        cell = rf"(?: *(?:{doubled}|{escaped}) *?|([^{self._marks}\r\n]*))"
        self._cell = re.compile(rf"{cell}(?:{line_end}|({gap}))".encode())

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def rows(self, positions: np.ndarray | None = None) -> Iterator[Row]:
        """Split the rows that start at these lines, or all."""
        next_line = 0
        for at in range(len(self)) if positions is None else positions.tolist():
            if at >= next_line:
                cells, next_line = self._row(at)
                yield Row(at + 1, cells)

    def table(self, first_row: int, width: int) -> tuple[pd.DataFrame, list[Row]]:
        """Return the regular rows of ``width`` cells as a frame, and the other rows one by one."""
        lines = pa.LargeStringArray.from_buffers(
            len(self), pa.py_buffer(self._offsets), pa.py_buffer(self._content)
        )
        is_regular = np.arange(len(self)) >= first_row - 1
        others = []
        if b'"' in self._content:
            cell = rf'(?:"(?:[^"]|"")*"|[^"{self._marks}]*)'
            is_usual = pc.match_substring_regex(lines, rf"^{cell}(?:[{self._marks}]{cell})*\r?\n?$")
            for row in self.rows(np.flatnonzero(is_regular & ~np.asarray(is_usual))):
                n_lines = 1 + sum(len(_LINE_BREAK.findall(cell)) for cell in row.cells)
                is_regular[row.number - 1 : row.number - 1 + n_lines] = False
                others.append(row)
        is_regular &= np.asarray(pc.binary_length(pc.ascii_trim_whitespace(lines))) > 0
        positions = np.flatnonzero(is_regular)
        if self._separator == WHITESPACE:
            content = _single_spaced(lines.filter(is_regular))
        else:
            content = np.frombuffer(self._content, np.uint8)[
                is_regular.repeat(np.diff(self._offsets))
            ].tobytes()
        frame, ragged = _read_regular(content, self._separator, width)
        others += self.rows(positions[ragged])
        return frame.set_axis(np.delete(positions, ragged) + 1), sorted(others)

    def notes(self) -> list[str]:
        """Say which of the rows read so far had unusual quotes."""
        return [
            f"Row {listed(sorted(rows))}: {what}."
            for rows, what in [
                (self._stray_quotes, "a quote that encloses no cell was kept as part of the text"),
                (self._long_cells, "a quoted cell runs over several lines"),
            ]
            if rows
        ]

    def _row(self, at: int) -> tuple[list[str], int]:
        """Return the cells of the row that starts at a line, and the line after it."""
        cells, end, has_stray = self._split(self._content, self._offsets[at])
        next_line = int(self._offsets.searchsorted(end))
        if next_line > at + 1:
            lines = self._content[self._offsets[at] : end].splitlines()
            alone = [self._split(line)[0] for line in lines if line.strip()]
            if _are_rows(alone, len(cells)):
                cells, next_line, has_stray = alone[0], at + 1, True
            else:
                self._long_cells.add(at + 1)
        if has_stray:
            self._stray_quotes.add(at + 1)
        return cells, next_line

    def _split(self, content: bytes, start: int = 0) -> tuple[list[str], int, bool]:
        """Return a row's cells, where it ends, and whether a cell starts with a stray quote."""
        cells, has_stray = [], False
        while self._separator == WHITESPACE and content[start : start + 1] in {b" ", b"\t"}:
            start += 1
        for match in self._cell.finditer(content, start):
            doubled, escaped, bare, separator = match.groups()
            if bare is not None:
                cell, has_stray = bare, has_stray or bare.startswith(b'"')
            else:
                cell = (
                    doubled.replace(b'""', b'"')
                    if escaped is None
                    else escaped.replace(b'\\"', b'"')
                )
            cells.append(cell.decode())
            if separator is None:
                break
        return cells, match.end(), has_stray


def _line_offsets(content: bytes) -> np.ndarray:
    """Return where each line starts, and the end of the last."""
    letters = np.frombuffer(content, np.uint8)
    is_end = letters == ord("\n")
    if b"\r" in content:
        is_end[:-1] |= (letters[:-1] == ord("\r")) & ~is_end[1:]
    is_end[-1:] = True
    return np.append(0, np.flatnonzero(is_end) + 1).astype(np.int64)


def _are_rows(lines: list[list[str]], width: int) -> bool:
    """Tell rows between two stray quotes from the lines of one cell."""
    whole = [cells for cells in lines if len(cells) == width]
    if width == 1 or len(whole) <= 0.75 * len(lines):
        return False
    numbers = np.array([list(map(is_number, cells)) for cells in whole])
    if numbers.any():
        return bool((numbers.mean(axis=0) > 0.5).any())
    return numbers.size > 4  # Two lines of prose with a comma each are no evidence.


def _single_spaced(lines: pa.Array) -> bytes:
    cell = r'((?:"[^"]*"|[^ \t"])+)[ \t]*'
    spaced = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), cell, r"\1 ")
    return "\n".join(pc.ascii_rtrim_whitespace(spaced).to_pylist()).encode()


def _read_regular(content: bytes, separator: str, width: int) -> tuple[pd.DataFrame, list[int]]:
    """Return the lines that have ``width`` cells, and the positions of those that do not."""
    names, ragged = list(map(str, range(width))), []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row.number - 1)
        return "skip"

    if not content:
        return pd.DataFrame(columns=names, dtype="string[pyarrow]"), []
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content + b"\n"),
        # With threads, Arrow cannot number the rows that it sets aside.
        pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")), ragged
