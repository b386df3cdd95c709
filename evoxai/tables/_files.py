"""Finding the table in a CSV, TSV, xlsx or Parquet file."""

import csv
import io
import re
import statistics
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from evoxai.tables._limits import check_size

Row: TypeAlias = tuple[int, list[str]]  # a row's number in the file, and its cells

_HEAD_ROWS = 100
_BATCH_ROWS = 20_000
_SAMPLE_CHARACTERS = 20_000
_SEPARATORS = [",", ";", "\t", "|"]


@dataclass(frozen=True)
class FileOptions:
    """What the user says about a file; ``None`` leaves it to the file."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: Collection[str] = ()


@dataclass(eq=False)
class Sheet:
    """A file's cells under their header, indexed by row number, with notes for the user.

    Cells are text, except that Parquet keeps its types. ``point_is_decimal`` says that the format
    itself settles a number like 1.234.
    """

    cells: pd.DataFrame
    point_is_decimal: bool = True
    notes: list[str] = field(default_factory=list)

    def find(self, name: str) -> str:
        """Return the column that the user means, whatever its letter case or spacing."""
        matches = [c for c in self.cells if c == name] or [
            column for column in self.cells if fold(column) == fold(name)
        ]
        if len(matches) > 1:
            raise ValueError(f"The name {name!r} fits several columns: {matches}.")
        if not matches:
            raise ValueError(f"There is no column {name!r}. The columns are: {list(self.cells)}.")
        return matches[0]


def fold(name: str) -> str:
    """Reduce a name to what stays the same when people retype it."""
    return " ".join(unicodedata.normalize("NFC", name).replace("_", " ").split()).casefold()


def read_sheet(path: Path, expected: Collection[str], options: FileOptions) -> Sheet:
    """Read a file. The header is the row that holds most of the ``expected`` names."""
    wanted, suffix = set(map(fold, expected)), path.suffix.lower()
    if suffix in {".parquet", ".pq"}:
        sheet = _read_parquet(path)
    elif suffix in {".xlsx", ".xlsm"}:
        sheet = _read_workbook(path, wanted, options.sheet)
    elif suffix in {".xls", ".ods", ".json", ".zip", ".gz"}:
        raise ValueError(f"{path} is not read: save it as CSV, TSV, xlsx or Parquet.")
    else:
        sheet = _read_text(path, wanted, options)
    if sheet.cells.empty:
        raise ValueError(f"{path} has no rows of data.")
    return sheet


def _read_parquet(path: Path) -> Sheet:
    import pyarrow.parquet  # Each format's library loads only for its own files.

    metadata = pyarrow.parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    frame = pd.read_parquet(path).rename(columns=str)
    frame = frame.reset_index(drop=not any(frame.index.names))
    return Sheet(frame.set_axis(range(1, len(frame) + 1)))


def _read_workbook(path: Path, wanted: set[str], sheet_name: str | None) -> Sheet:
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is not an xlsx workbook, or is damaged.") from error

    def rows(name: str) -> Iterator[Row]:
        workbook[name].reset_dimensions()  # Some programs record a wrong size.
        for number, row in enumerate(workbook[name].iter_rows(values_only=True), start=1):
            yield number, ["" if cell is None else str(cell) for cell in row]

    def promise(name: str) -> tuple[int, bool]:
        head = [cells for _, cells in islice(_filled(rows(name)), _HEAD_ROWS)]
        matches = (len(wanted & set(map(fold, cells))) for cells in head)
        return max(matches, default=0), sum(_span(cells) > 1 for cells in head) > 2

    titles = [sheet.title for sheet in workbook.worksheets]
    names = [name for name in titles if sheet_name is None or fold(name) == fold(sheet_name)]
    if not names:
        raise ValueError(f"There is no sheet {sheet_name!r}. The sheets are: {titles}.")
    name = max(names, key=promise)
    sheet = _tabulate(rows(name), wanted, is_ragged=True)
    if len(names) > 1:
        sheet.notes.append(f"Read the sheet {name!r}; --sheet chooses another.")
    return sheet


def _read_text(path: Path, wanted: set[str], options: FileOptions) -> Sheet:
    import bs4
    import clevercsv

    decoded = bs4.UnicodeDammit(
        path.read_bytes(),
        known_definite_encodings=[options.encoding] if options.encoding else [],
        user_encodings=["utf-8", "windows-1252"],
    )
    text = decoded.unicode_markup or ""
    if "\0" in text[:_SAMPLE_CHARACTERS]:
        raise ValueError(f"{path} is not plain text. If it is UTF-16, add --encoding utf-16-le.")
    sample = "\n".join(text[:_SAMPLE_CHARACTERS].splitlines()[:_HEAD_ROWS])
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    separator = options.separator or (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        sheet = _tabulate(((reader.line_num, cells) for cells in reader), wanted, is_ragged=False)
    except csv.Error as error:
        raise ValueError(f"Row {reader.line_num} cannot be read: {error}.") from error
    sheet.point_is_decimal = separator == ","
    if decoded.original_encoding == "windows-1252":
        sheet.notes.append("Read as Windows-1252; if letters look wrong, set --encoding.")
    return sheet


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _span(cells: list[str]) -> int:
    """Count cells up to the last filled one."""
    return max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)


def _tabulate(rows: Iterable[Row], wanted: set[str], is_ragged: bool) -> Sheet:
    """Put rows under their header. Only a workbook's rows may end early."""
    rows = _filled(rows)
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        return Sheet(pd.DataFrame())
    at = _header_position([cells for _, cells in head], wanted)
    header_number, header = head[at]
    width = _span(header)
    check_size(0, width)
    notes = [f"The header is in row {header_number}; what is above was skipped."] if at else []

    def checked(rows: Iterable[Row]) -> Iterator[Row]:
        for number, cells in rows:
            if cells == header:
                notes.append(f"Skipped row {number}, which repeats the header.")
            elif len(cells) == width or (
                _span(cells) <= width and (is_ragged or len(cells) > width)
            ):
                yield number, cells[:width] + [""] * (width - len(cells))
            elif len(cells) == 1 and not _is_number(cells[0]):
                notes.append(f"Skipped row {number}, a line of text: {cells[0][:40]!r}.")
            else:
                raise ValueError(
                    f"Row {number} has {len(cells)} cells, but the header in row {header_number} "
                    f"has {width}. Check its separators and quotes, or set --separator."
                )

    body, batches = checked(chain(head[at + 1 :], rows)), []
    while batch := dict(islice(body, _BATCH_ROWS)):
        batches.append(pd.DataFrame(batch.values(), list(batch), dtype="string[pyarrow]"))
        check_size(sum(map(len, batches)), width)
    if not batches:
        return Sheet(pd.DataFrame())
    return Sheet(_named(pd.concat(batches), header[:width]), notes=notes)


def _header_position(head: list[list[str]], wanted: set[str]) -> int:
    width = statistics.median_high(map(_span, head))
    margin = min(next(at for at, cell in enumerate(cells) if cell.strip()) for cells in head)

    def promise(at: int) -> tuple[int, bool]:
        # One cell may be empty, as above the row numbers that pandas and R write.
        n_filled = sum(bool(cell.strip()) for cell in head[at])
        is_wide = _span(head[at]) >= width and n_filled >= max(width - margin - 1, min(width, 2))
        return len(wanted & set(map(fold, head[at]))), is_wide

    at = max(range(len(head)), key=promise)
    numbers = [_is_number(cell) for cell in head[at] if cell.strip()]
    recurs = any(cells[-1] == head[at][-1] != "" and cells != head[at] for cells in head[at + 1 :])
    if not promise(at)[0] and (all(numbers) or (any(numbers) and recurs)):
        raise ValueError("The file has no header: put the columns' names above the data.")
    return at


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell.strip(), re.IGNORECASE))


def _named(cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    names = [" ".join(name.split()) for name in header]
    kept = [at for at, name in enumerate(names) if name or (cells[at].str.strip() != "").any()]
    columns = pd.Index([names[at] or f"unnamed {at + 1}" for at in kept])
    if columns.has_duplicates:
        raise ValueError(f"More than one column is named {columns[columns.duplicated()][0]!r}.")
    return cells[kept].set_axis(columns, axis=1)
