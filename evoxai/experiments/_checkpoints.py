"""Finished fits, kept as files that are trusted only while they are whole."""

import hashlib
import json
from pathlib import Path

from evoxai._core.files import write_atomically
from evoxai._core.records import Record


def keep(file: Path, records: list[Record]) -> None:
    """Write records with a digest of them."""
    content = {"sha256": _digest(file, records), "records": records}
    write_atomically(file, json.dumps(content))


def recall(file: Path) -> list[Record] | None:
    """Return what was kept, or ``None`` if the file is absent or damaged."""
    try:
        content = json.loads(file.read_bytes())
        if content["sha256"] == _digest(file, content["records"]):
            return content["records"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    return None


def _digest(file: Path, records: list[Record]) -> str:
    """Cover the file's name too, so that one fit's records never pass for another's."""
    return hashlib.sha256(json.dumps([file.name, records]).encode()).hexdigest()
