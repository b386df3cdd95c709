"""Weka's ARFF, and KEEL's variant of it.

SciPy reads neither text columns nor sparse rows, and no library takes KEEL's header.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from evoxai.cli._reading._area import TableArea
from evoxai.cli._reading._header import Row
from evoxai.cli._reading._sheet import Sheet, single_spaced

_START = re.compile(rb"(?:\s*+[%#][^\r\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CELL = re.compile(rf"\s*((?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)\s*(?:,|$)")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_KINDS = "numeric|real|integer|string|date|relational"
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_QUOTED}|[^{{]+?)"
    rf"(?:\s*\{{(?P<categories>.*)\}}|\s+(?P<kind>{_KINDS})\b(?:[\s\[(%].*)?)\s*(?:%.*)?",
    re.IGNORECASE,
)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass
class _Header:
    """What a file declares: its columns, their categories or None for numbers, and its output."""

    names: list[str] = field(default_factory=list)
    declared: dict[str, tuple[str, ...] | None] = field(default_factory=dict)
    target: str | None = None

    def zeros(self) -> list[str]:
        """Return what a sparse row leaves out: 0, or a column's first category."""
        choices = [self.declared.get(name) or ("0",) for name in self.names]
        return [choice[0] for choice in choices]


def is_arff(content: bytes) -> bool:
    """Tell the format by its first line that is no comment."""
    return bool(_START.match(content))


def read_arff(content: bytes) -> Sheet:
    """Read the rows, with the types and the output column that the header declares."""
    lines = _numbered_lines(content)
    header = _read_header(lines)
    zeros = header.zeros()
    area = TableArea(header.names, header_row=0, first_row=0)
    rows = area.fit(Row(number, _cells(line, zeros, number)) for number, line in lines)
    cells = pd.DataFrame(rows.values(), list(rows), range(len(zeros)), dtype="string[pyarrow]")
    sheet = area.sheet(cells)
    sheet.declared = header.declared
    sheet.target = header.target
    return sheet


def _numbered_lines(content: bytes) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments."""
    for number, raw in enumerate(content.splitlines(), start=1):
        line = raw.decode().strip()
        if line and not line.startswith("%"):
            yield number, line


def _read_header(lines: Iterator[tuple[int, str]]) -> _Header:
    header = _Header()
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            return header
        if keyword in {"@output", "@outputs"}:
            header.target = _split(line[len(keyword) :])[-1]
        elif keyword == "@attribute":
            _read_attribute(header, line, number)
    raise ValueError("The ARFF file has no @data line.")


def _read_attribute(header: _Header, line: str, number: int) -> None:
    match = _ATTRIBUTE.fullmatch(line)
    if not match or (match["kind"] or "").lower() == "relational":
        raise ValueError(f"Row {number} declares a type that is not read: {line!r}.")
    name = single_spaced(_unquote(match["name"]))
    header.names.append(name)
    if match["kind"] is None:
        header.declared[name] = tuple(_split(match["categories"]))
    elif match["kind"].lower() not in {"string", "date"}:
        header.declared[name] = None


def _cells(line: str, zeros: list[str], number: int) -> list[str]:
    if line.startswith("{"):
        return _sparse_cells(line, zeros, number)
    cells = _split(line)
    if len(cells) == 1 and len(zeros) > 1:  # Spaces may stand for the commas.
        return list(map(_unquote, _WORD.findall(line)))
    return cells


def _sparse_cells(line: str, zeros: list[str], number: int) -> list[str]:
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
    if not text.endswith(","):
        cells.pop()  # The pattern also matches the bare end.
    return cells


def _unquote(cell: str) -> str:
    cell = cell.strip()
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
