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

from evoxai.cli._reading._arff import is_arff, read_arff
from evoxai.cli._reading._parquet import read_parquet
from evoxai.cli._reading._sheet import FileOptions, Sheet, fold
from evoxai.cli._reading._text import decode, read_text
from evoxai.cli._reading._workbooks import read_workbook

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_DAMAGE = (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_ZIP_SIGNATURE, _XLS_SIGNATURE, _PARQUET_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_TABLE_SUFFIXES = {".csv", ".tsv", ".data", ".dat", ".arff", ".xlsx", ".xls", ".ods", ".parquet"}


def read_sheet(path: Path, expected: Collection[str], options: FileOptions) -> Sheet:
    """Read a file. The header is the row that holds most of the ``expected`` names."""
    content, wanted = path.read_bytes(), set(map(fold, expected))
    try:
        name, content = _unpack(path, content, options.sheet)
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged, cut short or locked: {error}.") from error
    if options.sheet in {name.name, name.as_posix()}:  # It chose the file, so it names no sheet.
        options = replace(options, sheet=None)
    suffix = name.suffix.lower()
    # Many programs export plain text under the name .xls, so there the content decides.
    if suffix in {".xlsx", ".xlsm", ".ods"} or content.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE)):
        sheet = replace(read_workbook(content, wanted, options), has_types=True)
    elif suffix in {".parquet", ".pq"} or content[:4] == content[-4:] == _PARQUET_SIGNATURE:
        sheet = replace(read_parquet(content), has_types=True)
    elif suffix in {".json", ".jsonl"}:
        raise ValueError(f"{path} is not read: save it as CSV, TSV, xlsx or Parquet.")
    else:
        content, notes = decode(content, options.encoding)
        sheet = read_arff(content) if is_arff(content) else read_text(content, wanted, options)
        sheet.notes += notes
    if sheet.cells.empty:
        raise ValueError(" ".join([f"{path} has no rows of data.", *sheet.notes]))
    if path.suffix.lower() == ".zip":
        sheet.notes.append(f"Read {name.name!r} from the archive.")
    return sheet


def _unpack(path: PurePath, content: bytes, chosen: str | None) -> tuple[PurePath, bytes]:
    """Return the name and the content of the table in a file that may be compressed."""
    if decompress := _DECOMPRESSORS.get(path.suffix.lower()):
        return path.with_suffix(""), decompress(content)
    if path.suffix.lower() != ".zip":
        return path, content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # macOS adds a hidden file beside each real one.
        names = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not PurePath(name).name.startswith(".")
        ]
        tables = (
            [name for name in names if chosen in {name, PurePath(name).name}]
            or [name for name in names if PurePath(name).suffix.lower() in _TABLE_SUFFIXES]
            or names
        )
        if len(tables) != 1:
            raise ValueError(f"{path} holds {tables}, not one table. Name one with --sheet.")
        return PurePath(tables[0]), archive.read(tables[0])
