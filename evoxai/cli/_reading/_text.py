"""CSV, TSV and other delimited text."""

import re
import statistics
from collections import Counter
from typing import NamedTuple

import pandas as pd

from evoxai._tables import check_size
from evoxai.cli._reading._header import Row, count_names, head_of, is_number
from evoxai.cli._reading._layout import Layout
from evoxai.cli._reading._lines import WHITESPACE, Lines
from evoxai.cli._reading._sheet import FileOptions, Sheet

# The first wins a tie: commas are common inside the cells of the other kinds.
_SEPARATORS = ["\t", ";", "|", ","]
_SAMPLE_BYTES = 1 << 18
_SAMPLE_LINES = 200
_PADDED = re.compile(r"^[,;|]|[,;|]$")


def decode(content: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """Return a file's text as UTF-8, with a note if its encoding was a guess."""
    import bs4

    if not content:
        return content, []
    notes = []
    if encoding:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            row = content[: error.start].count(b"\n") + 1
            raise ValueError(
                f"The file is not {encoding}, as --encoding says: row {row} has the byte "
                f"{content[error.start]:#04x}."
            ) from error
    else:
        decoded = bs4.UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        text, guess = decoded.unicode_markup or "", (decoded.original_encoding or "utf-8").title()
        if text and decoded.contains_replacement_characters:
            raise ValueError("The file's encoding is unknown. Name it with --encoding.")
        if not guess.startswith("Utf"):
            notes.append(f"Read as {guess}; if letters look wrong, set --encoding.")
    sample = text[:_SAMPLE_BYTES]
    if sample.count("\0") > len(sample) / 20:  # A few are only padding.
        raise ValueError("The file is not plain text. If it is UTF-16, add --encoding utf-16-le.")
    # DOS programs end a file with Ctrl-Z.
    return text.removeprefix("\N{BYTE ORDER MARK}").removesuffix("\x1a").encode(), notes


def read_text(content: bytes, wanted: set[str], options: FileOptions) -> Sheet:
    """Find the separator and the header, and split every row."""
    separator = options.separator or _find_separator(content, wanted)
    lines = Lines(content, separator)
    head = head_of(lines.rows())
    if separator == WHITESPACE:
        head = _without_comments(head, options.has_header)
    if not head:
        return Sheet(pd.DataFrame())
    layout = Layout.find(head, wanted, options.has_header)
    width = len(layout.header)
    # Separators at the end of every line make columns that must be empty.
    n_cells = max(width, statistics.mode(len(row.cells) for row in head))
    cells, others = lines.table(layout.first_row, n_cells)
    check_size(len(cells), width)
    if separator == WHITESPACE:
        others = [
            Row(row.number, [" ".join(row.cells)]) if _is_comment(row) else row for row in others
        ]
    for _, surplus in cells.iloc[:, width:].items():
        numbers = surplus.index[surplus.str.strip() != ""][:1]
        others += [Row(number, cells.loc[number].tolist()) for number in numbers]
    cells = cells.iloc[:, :width]
    if fitted := layout.fit(sorted(others)):
        rest = pd.DataFrame(fitted.values(), list(fitted), cells.columns, dtype="string[pyarrow]")
        cells = pd.concat([cells, rest]).sort_index()
    sheet = layout.sheet(cells)
    sheet.notes += lines.notes()
    sheet.point_is_decimal = separator in {",", WHITESPACE} or width == 1
    return sheet


def _without_comments(head: list[Row], has_header: bool) -> list[Row]:
    """Drop comments, whose words would pass for cells, but keep a header that stands in one."""
    rows = [row for row in head if not _is_comment(row)]
    above = [row for row in head if rows and row.number < rows[0].number]
    if has_header and above and any(map(is_number, rows[0].cells)):
        names = above[-1].cells
        names = names if len(names) == len(rows[0].cells) else names[1:]  # "#" can be a name.
        if len(names) == len(rows[0].cells):
            return [Row(above[-1].number, names), *rows]
    return rows


def _is_comment(row: Row) -> bool:
    return row.cells[0] == "#"


class _Fit(NamedTuple):
    """How well a separator splits the first rows; a better one compares as larger."""

    n_names: int  # the wanted names in the best row
    share: float  # of the rows, those that have the usual number of cells
    is_even: bool  # all but lone cells, such as titles, have that number


def _find_separator(content: bytes, wanted: set[str]) -> str:
    lines = content[:_SAMPLE_BYTES].splitlines(keepends=True)
    # The last line may be cut, even within a letter.
    lines = lines[:-1] if len(content) > _SAMPLE_BYTES else lines
    sample = b"".join(lines[:_SAMPLE_LINES]) or content
    heads = {
        separator: head_of(Lines(sample, separator).rows())
        for separator in [*_SEPARATORS, WHITESPACE]
        if separator in {",", WHITESPACE} or separator.encode() in sample
    }
    spaced = _without_comments(heads.pop(WHITESPACE), has_header=True)
    fits = {separator: _fit(head, wanted) for separator, head in heads.items()}
    best = max(fits, key=lambda separator: fits[separator][:2])
    # Spaces also stand inside cells and beside separators, so they must do clearly better.
    n_padded = sum(any(_PADDED.search(cell) for cell in row.cells) for row in spaced)
    if (fits[best].is_even and best != ",") or 2 * n_padded >= len(spaced):
        return best
    return WHITESPACE if _fit(spaced, wanted)[:2] > max(fits[best][:2], (0, 0.5)) else best


def _fit(head: list[Row], wanted: set[str]) -> _Fit:
    widths = Counter(len(row.cells) for row in head)
    width, count = widths.most_common(1)[0] if head else (1, 0)
    # A header may lack the cell above the rows' names, or have a separator too many.
    rows = [row for row in head if abs(len(row.cells) - width) <= 1]
    n_names = max((count_names(row, wanted) for row in rows), default=0)
    share = count / len(head) if width > 1 or n_names else 0
    return _Fit(n_names, share, width > 1 and set(widths) <= {1, width})
