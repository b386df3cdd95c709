"""Unpacking a file and handing it to the reader of its format."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path, PurePath

from evoxai._tables import FileOptions
from evoxai.cli._reading._arff import is_arff, read_arff
from evoxai.cli._reading._decoding import decode
from evoxai.cli._reading._parquet import read_parquet
from evoxai.cli._reading._sheet import Sheet, name_key
from evoxai.cli._reading._text import read_text
from evoxai.cli._reading._workbooks import read_workbook

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_DAMAGE = (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, and xls
_PARQUET_SIGNATURE = b"PAR1"
_TABLE_SUFFIXES = {".csv", ".tsv", ".data", ".dat", ".arff", ".xlsx", ".xls", ".ods", ".parquet"}


def read_sheet(path: Path, expected: Collection[str], options: FileOptions) -> Sheet:
    """Read a file. The header is the row that holds most of the ``expected`` names."""
    content = path.read_bytes()
    try:
        name, content = _unpack(path, content, options.sheet or options.usual.sheet)
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, cut short or locked: {error}.") from error
    if _is_called(name, options.sheet):  # It chose the file, so it names no sheet.
        options = replace(options, sheet=None)
    suffix = name.suffix.lower()
    if suffix in {".json", ".jsonl"}:
        raise ValueError(f"{path} is not read: save it as CSV, TSV, xlsx or Parquet.")
    sheet = _read_format(content, suffix, set(map(name_key, expected)), options)
    if sheet.cells.empty:
        raise ValueError(" ".join([f"{path} has no rows of data.", *sheet.notes]))
    if path.suffix.lower() == ".zip":
        sheet.notes.append(f"Read {name.name!r} from the archive.")
    return sheet


def _read_format(content: bytes, suffix: str, wanted: set[str], options: FileOptions) -> Sheet:
    # Many programs export plain text under the name .xls, so there the content decides.
    if suffix in {".xlsx", ".xlsm", ".ods"} or content.startswith(_WORKBOOK_SIGNATURES):
        return replace(read_workbook(content, wanted, options), has_types=True)
    is_signed = content.startswith(_PARQUET_SIGNATURE) and content.endswith(_PARQUET_SIGNATURE)
    if suffix in {".parquet", ".pq"} or is_signed:
        return replace(read_parquet(content), has_types=True)
    text, notes = decode(content, options)
    if is_arff(text):
        sheet = read_arff(text, options)
    else:
        sheet = read_text(text, wanted, options)
    sheet.notes += notes
    return sheet


def _unpack(path: PurePath, content: bytes, chosen: str | None) -> tuple[PurePath, bytes]:
    """Return the name and the content of the table in a file that may be compressed."""
    suffix = path.suffix.lower()
    if suffix in _DECOMPRESSORS:
        return path.with_suffix(""), _DECOMPRESSORS[suffix](content)
    if suffix != ".zip":
        return path, content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        tables = _likeliest_tables(archive.namelist(), chosen)
        if len(tables) != 1:
            raise ValueError(f"{path} holds {tables}, not one table. Name one with --sheet.")
        return PurePath(tables[0]), archive.read(tables[0])


def _likeliest_tables(members: list[str], chosen: str | None) -> list[str]:
    """Return an archive's chosen file, else those named like tables, else all."""
    files = [name for name in members if not name.endswith("/")]
    # macOS adds a hidden file beside each real one.
    visible = [name for name in files if not PurePath(name).name.startswith(".")]
    named = [name for name in visible if _is_called(PurePath(name), chosen)]
    tables = [name for name in visible if PurePath(name).suffix.lower() in _TABLE_SUFFIXES]
    return named or tables or visible


def _is_called(path: PurePath, name: str | None) -> bool:
    return name in {path.name, path.as_posix()}
