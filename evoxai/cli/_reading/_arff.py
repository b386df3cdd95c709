"""Weka's ARFF, and KEEL's variant of it.

SciPy reads neither text columns nor sparse rows, and no library takes KEEL's header.
"""

import re
from collections.abc import Iterator

import pandas as pd

from evoxai.cli._reading._header import Row
from evoxai.cli._reading._layout import Layout
from evoxai.cli._reading._sheet import Sheet

_START = re.compile(rb"(?:\s*+[%#][^\r\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CELL = re.compile(rf"\s*((?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*(?:,|$)")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^{{]+?)"
    r"(?:\s*\{(.*)\}|\s+(numeric|real|integer|string|date|relational)\b(?:[\s\[(%].*)?)\s*(?:%.*)?",
    re.IGNORECASE,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(content: bytes) -> bool:
    """Tell the format by its first line that is no comment."""
    return bool(_START.match(content))


def read_arff(content: bytes) -> Sheet:
    """Read the rows, with the types and the output column that the header declares."""
    lines = (
        (number, line)
        for number, raw in enumerate(content.splitlines(), start=1)
        if (line := raw.decode().strip()) and not line.startswith("%")
    )
    names, declared, target = _read_header(lines)
    # A sparse row leaves out each zero, which for categories means the first.
    zeros = [(declared.get(name) or ("0",))[0] for name in names]
    layout = Layout(names, header_row=0, first_row=0)
    rows = layout.fit(Row(number, _cells(line, zeros, number)) for number, line in lines)
    cells = pd.DataFrame(rows.values(), list(rows), range(len(names)), dtype="string[pyarrow]")
    sheet = layout.sheet(cells)
    sheet.declared, sheet.target = declared, target
    return sheet


def _read_header(
    lines: Iterator[tuple[int, str]],
) -> tuple[list[str], dict[str, tuple[str, ...] | None], str | None]:
    names: list[str] = []
    target = None
    declared: dict[str, tuple[str, ...] | None] = {}
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            return names, declared, target
        if keyword in {"@output", "@outputs"}:
            target = _split(line[len(keyword) :])[-1]
        elif keyword == "@attribute":
            match = _ATTRIBUTE.fullmatch(line)
            if not match or (kind := (match[3] or "").lower()) == "relational":
                raise ValueError(f"Row {number} declares a type that is not read: {line!r}.")
            names.append(" ".join(_unquote(match[1]).split()))
            if kind not in {"string", "date"}:
                declared[names[-1]] = None if kind else tuple(_split(match[2]))
    raise ValueError("The ARFF file has no @data line.")


def _cells(line: str, zeros: list[str], number: int) -> list[str]:
    if not line.startswith("{"):
        cells = _split(line)
        is_spaced = len(cells) == 1 < len(zeros)
        return list(map(_unquote, _WORD.findall(line))) if is_spaced else cells
    cells = zeros.copy()
    for position, cell in _SPARSE_CELL.findall(line):
        if int(position) >= len(cells):
            raise ValueError(f"Row {number} fills column {position}, which is not declared.")
        cells[int(position)] = _unquote(cell)
    return cells


def _split(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return [cell.strip() for cell in text.split(",")]
    cells = list(map(_unquote, _CELL.findall(text)))
    return cells if text.endswith(",") else cells[:-1]  # The pattern also matches the bare end.


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
