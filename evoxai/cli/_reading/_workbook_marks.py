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
_ERROR_OR_FORMULA = re.compile(rb't="e"|[<:]f[ >/]')


class Mark(Enum):
    """What is special about a cell."""

    ERROR = auto()
    UNCALCULATED = auto()
    PERCENT = auto()
    MERGED_DOWN = auto()
    MERGED_ACROSS = auto()


def find_marks(content: bytes, sheet: str, merged: list[tuple[Place, Place]]) -> dict[Place, Mark]:
    """Return the special cells of a sheet, given the corners of its merged ranges."""
    marks: dict[Place, Mark] = {}
    for first, last in merged:
        marks.update(_merged(first, last))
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
    first_row, first_column = first
    last_row, last_column = last
    for row in range(first_row, last_row + 1):
        if row > first_row:
            yield (row, first_column), Mark.MERGED_DOWN
        for column in range(first_column + 1, last_column + 1):
            yield (row, column), Mark.MERGED_ACROSS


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
    percent_formats = {
        key for key, kind in book.format_map.items() if _is_percent_format(kind.format_str or "")
    }
    for row, cells in enumerate(book.sheet_by_name(name).get_rows()):
        for column, cell in enumerate(cells):
            is_percent = book.xf_list[cell.xf_index].format_key in percent_formats
            if cell.ctype == xlrd.XL_CELL_ERROR:
                yield (row, column), Mark.ERROR
            elif cell.ctype == xlrd.XL_CELL_TEXT and not cell.value:
                yield (row, column), Mark.UNCALCULATED
            elif cell.ctype == xlrd.XL_CELL_NUMBER and is_percent:
                yield (row, column), Mark.PERCENT


def _xlsx_marks(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Place, Mark]]:
    xml = _xlsx_sheet(archive, name)
    percent_styles = _xlsx_percent_styles(archive)
    if not percent_styles and not _ERROR_OR_FORMULA.search(xml):
        return
    results = {}
    for place, cell in _xlsx_cells(xml):
        value = cell.findtext("{*}v")
        if cell.get("t") == "e":
            yield place, Mark.ERROR
        elif value and cell.get("s") in percent_styles:
            yield place, Mark.PERCENT
        gives_empty_text = not value and cell.get("t") == "str"
        if cell.find("{*}f") is not None and not gives_empty_text:
            results[place] = value
    # Some libraries store 0 for every formula, and ask for a calculation on opening.
    settings = _elements(archive, "xl/workbook.xml", "{*}calcPr")
    is_due = any("fullCalcOnLoad" in setting for setting in settings)
    has_placeholders = is_due and set(results.values()) == {"0"}
    for place, value in results.items():
        if has_placeholders or not value:
            yield place, Mark.UNCALCULATED


def _elements(archive: zipfile.ZipFile, part: str, path: str) -> list[dict[str, str]]:
    """Return the attributes of the elements at a path, in one XML file of the archive."""
    if part not in archive.namelist():
        return []
    root = ElementTree.fromstring(archive.read(part))
    return list(map(_attributes, root.iterfind(path)))


def _xlsx_sheet(archive: zipfile.ZipFile, name: str) -> bytes:
    sheets = _elements(archive, "xl/workbook.xml", "{*}sheets/*")
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "*")
    link_ids = {sheet["name"]: sheet["id"] for sheet in sheets}
    targets = {link["Id"]: link["Target"] for link in links}
    path = PurePosixPath("xl", targets[link_ids[name]])
    return archive.read(str(path).lstrip("/"))


def _xlsx_percent_styles(archive: zipfile.ZipFile) -> set[str]:
    formats = set(_BUILT_IN_PERCENT_FORMATS)
    for kind in _elements(archive, "xl/styles.xml", "{*}numFmts/*"):
        if _is_percent_format(kind["formatCode"]):
            formats.add(kind["numFmtId"])
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/*")
    return {str(number) for number, style in enumerate(styles) if style.get("numFmtId") in formats}


def _xlsx_cells(xml: bytes) -> Iterator[tuple[Place, ElementTree.Element]]:
    """Place each cell. A row or a cell without a reference follows the one before it."""
    row = 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        row = int(element.get("r", row + 1))
        column = 0
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            column = _column_number(letters) or column + 1
            yield (row - 1, column - 1), cell
        element.clear()


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _ods_marks(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Place, Mark]]:
    tables = ElementTree.fromstring(archive.read("content.xml")).iterfind(".//{*}table")
    table = next(table for table in tables if _attributes(table).get("name") == name)
    for rows, row in _repeated(table.iterfind(".//{*}table-row"), "number-rows-repeated"):
        for columns, cell in _repeated(row, "number-columns-repeated"):
            mark = _ods_mark(cell)
            if mark:
                for place in product(rows, columns):
                    yield place, mark
            attributes = _attributes(cell)
            last_row = rows.start + int(attributes.get("number-rows-spanned", 1)) - 1
            last_column = columns.start + int(attributes.get("number-columns-spanned", 1)) - 1
            yield from _merged((rows.start, columns.start), (last_row, last_column))


def _ods_mark(cell: ElementTree.Element) -> Mark | None:
    attributes = _attributes(cell)  # Of two value types, LibreOffice's own comes last.
    kind = attributes.get("value-type")
    if kind == "error":
        return Mark.ERROR
    if kind == "percentage":
        return Mark.PERCENT
    if kind is None and "formula" in attributes and len(cell) == 0:
        return Mark.UNCALCULATED
    return None


def _repeated(
    elements: Iterable[ElementTree.Element], count_name: str
) -> Iterator[tuple[range, ElementTree.Element]]:
    """Pair each element of an ods table with the positions that it stands for."""
    start = 0
    for element in elements:
        count = int(_attributes(element).get(count_name, 1))
        yield range(start, start + count), element
        start += count
