"""Finding what separates the cells of a text file."""

import re
from collections import Counter
from typing import NamedTuple

from evoxai.cli._reading._header import Row, count_names, head_of, without_comments
from evoxai.cli._reading._lines import WHITESPACE, DelimitedLines

# The first wins a tie: commas are common inside the cells of the other kinds.
_SEPARATORS = ["\t", ";", "|", ","]
_SAMPLE_BYTES = 1 << 18
_SAMPLE_LINES = 200
_STARTS_OR_ENDS_WITH_SEPARATOR = re.compile(r"^[,;|]|[,;|]$")


class _Score(NamedTuple):
    """How well a separator splits the first rows; a better one compares as larger."""

    n_names: int  # the wanted names in the best row
    regular_share: float  # of the rows, those that have the usual number of cells


_LEAST_TO_FIT = _Score(n_names=0, regular_share=0.5)


def find_separator(content: bytes, wanted: set[str], usual: str | None) -> str:
    """Return the separator that finds the wanted names, and splits the first rows most evenly.

    The ``usual`` one, of a model's training file, wins wherever it fits as well as any.
    """
    sample = _first_lines(content)
    candidates = [mark for mark in _SEPARATORS if mark == "," or mark.encode() in sample]
    heads = {mark: _head(sample, mark) for mark in candidates}
    scores = {mark: _score(head, wanted) for mark, head in heads.items()}
    best = max(scores, key=lambda mark: scores[mark])
    if usual and _score(_head(sample, usual), wanted) >= max(scores[best], _LEAST_TO_FIT):
        return usual

    # Spaces also stand inside cells and beside separators, so they must do clearly better.
    if best != "," and _is_even(heads[best]):
        return best
    spaced = without_comments(_head(sample, WHITESPACE), has_header=True)
    n_padded = sum(map(_has_padded_separator, spaced))
    if n_padded >= len(spaced) / 2:
        return best
    if _score(spaced, wanted) > max(scores[best], _LEAST_TO_FIT):
        return WHITESPACE
    return best


def _first_lines(content: bytes) -> bytes:
    lines = content[:_SAMPLE_BYTES].splitlines(keepends=True)
    if len(content) > _SAMPLE_BYTES:
        lines.pop()  # It may be cut, even within a letter.
    return b"".join(lines[:_SAMPLE_LINES]) or content


def _head(sample: bytes, separator: str) -> list[Row]:
    return head_of(DelimitedLines(sample, separator).rows())


def _score(head: list[Row], wanted: set[str]) -> _Score:
    if not head:
        return _Score(0, 0)
    width, n_regular = Counter(len(row.cells) for row in head).most_common(1)[0]
    # A header may lack the cell above the rows' names, or have a separator too many.
    possible_headers = [row for row in head if abs(len(row.cells) - width) <= 1]
    n_names = max(count_names(row, wanted) for row in possible_headers)
    if width == 1 and n_names == 0:
        return _Score(0, 0)
    return _Score(n_names, n_regular / len(head))


def _is_even(head: list[Row]) -> bool:
    """Tell whether all rows but lone cells, such as titles, have the usual number of cells."""
    if not head:
        return False
    widths = Counter(len(row.cells) for row in head)
    width, _ = widths.most_common(1)[0]
    return width > 1 and set(widths) <= {1, width}


def _has_padded_separator(row: Row) -> bool:
    return any(_STARTS_OR_ENDS_WITH_SEPARATOR.search(cell) for cell in row.cells)
