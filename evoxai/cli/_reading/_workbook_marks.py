"""What calamine does not tell about a sheet: errors, missing results and percent formats.

It returns an error and a formula without a result as an empty cell.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import product
from pathlib import PurePosixPath
from typing import TypeAlias
from xml.etree import ElementTree

Place: TypeAlias = tuple[int, int]  # a row and a column, from 0
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}


class Mark(Enum):
    """What is special about a cell."""

    ERROR = auto()
    UNCALCULATED = auto()
    PERCENT = auto()
    MERGED_DOWN = auto()
    MERGED_ACROSS = auto()


def find_marks(content: bytes, sheet: str, merged: list[tuple[Place, Place]]) -> dict[Place, Mark]:
    """Return the special cells of a sheet, given the corners of its merged ranges."""
    marks = dict(mark for first, last in merged for mark in _merged(first, last))
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return dict(_xls_marks(content, sheet)) | marks
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return dict(_ods_marks(archive, sheet))
        try:
            return dict(_xlsx_marks(archive, sheet)) | marks
        except (KeyError, ElementTree.ParseError) as error:
            raise ValueError(
                f"The workbook is unusual or damaged: save it as xlsx. {error}"
            ) from error


def _merged(first: Place, last: Place) -> Iterator[tuple[Place, Mark]]:
    for row, column in product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)):
        if (row, column) != first:
            yield (row, column), Mark.MERGED_DOWN if column == first[1] else Mark.MERGED_ACROSS


def _is_percent_format(code: str) -> bool:
    return "%" in re.sub(r'"[^"]*"|\\.', "", code)  # A quoted sign does not scale the number.


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def _xls_marks(content: bytes, name: str) -> Iterator[tuple[Place, Mark]]:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, logfile=io.StringIO()
        )
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise ValueError(f"The workbook is unusual or damaged: save it as xlsx. {error}") from error
    formats = {
        key for key, kind in book.format_map.items() if _is_percent_format(kind.format_str or "")
    }
    for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
        for column, cell in enumerate(cells):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                yield (row, column), Mark.ERROR
            elif cell.ctype == xlrd.XL_CELL_TEXT and not cell.value:
                yield (row, column), Mark.UNCALCULATED
            elif (
                cell.ctype == xlrd.XL_CELL_NUMBER
                and book.xf_list[cell.xf_index].format_key in formats
            ):
                yield (row, column), Mark.PERCENT


def _xlsx_marks(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Place, Mark]]:
    def elements(part: str, path: str) -> list[dict[str, str]]:
        if part not in archive.namelist():
            return []
        return list(map(_attributes, ElementTree.fromstring(archive.read(part)).iterfind(path)))

    links = {link["Id"]: link["Target"] for link in elements("xl/_rels/workbook.xml.rels", "*")}
    ids = {sheet["name"]: sheet["id"] for sheet in elements("xl/workbook.xml", "{*}sheets/*")}
    xml = archive.read(str(PurePosixPath("xl", links[ids[name]])).lstrip("/"))
    formats = _BUILT_IN_PERCENT_FORMATS | {
        kind["numFmtId"]
        for kind in elements("xl/styles.xml", "{*}numFmts/*")
        if _is_percent_format(kind["formatCode"])
    }
    styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
    percent_styles = {str(at) for at, style in styles if style.get("numFmtId") in formats}
    if not (percent_styles or re.search(rb't="e"|[<:]f[ >/]', xml)):
        return
    results = {}
    for place, cell in _xlsx_cells(xml):
        value = cell.findtext("{*}v")
        if cell.get("t") == "e":
            yield place, Mark.ERROR
        elif value and cell.get("s") in percent_styles:
            yield place, Mark.PERCENT
        if cell.find("{*}f") is not None and (value or cell.get("t") != "str"):
            results[place] = value
    # Some libraries store 0 for every formula, and ask for a calculation on opening.
    is_due = any("fullCalcOnLoad" in asked for asked in elements("xl/workbook.xml", "{*}calcPr"))
    has_placeholders = is_due and set(results.values()) == {"0"}
    for place, value in results.items():
        if has_placeholders or not value:
            yield place, Mark.UNCALCULATED


def _xlsx_cells(xml: bytes) -> Iterator[tuple[Place, ElementTree.Element]]:
    row = 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                column = _column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                yield (row - 1, column - 1), cell
            element.clear()


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(letters[::-1]))


def _ods_marks(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Place, Mark]]:
    tables = ElementTree.fromstring(archive.read("content.xml")).iterfind(".//{*}table")
    table = next(table for table in tables if _attributes(table).get("name") == name)
    for rows, row in _repeated(table.iterfind(".//{*}table-row"), "number-rows-repeated"):
        for columns, cell in _repeated(row, "number-columns-repeated"):
            said = _attributes(cell)  # Of two value types, LibreOffice's own comes last.
            kind = said.get("value-type")
            mark = {"error": Mark.ERROR, "percentage": Mark.PERCENT}.get(kind or "")
            if "formula" in said and kind is None and not len(cell):
                mark = Mark.UNCALCULATED
            if mark:
                yield from ((place, mark) for place in product(rows, columns))
            height, width = (
                int(said.get(f"number-{way}-spanned", 1)) for way in ("rows", "columns")
            )
            yield from _merged(
                (rows[0], columns[0]), (rows[0] + height - 1, columns[0] + width - 1)
            )


def _repeated(
    elements: Iterable[ElementTree.Element], count: str
) -> Iterator[tuple[range, ElementTree.Element]]:
    """Pair each element of an ods table with the positions that it stands for."""
    positions = range(0)
    for element in elements:
        positions = range(positions.stop, positions.stop + int(_attributes(element).get(count, 1)))
        yield positions, element
