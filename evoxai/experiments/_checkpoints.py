"""Finished fits, kept as files that are trusted only while they are whole."""

import hashlib
import json
from pathlib import Path

from evoxai._core.files import write_atomically
from evoxai.experiments._stages import Record


def keep(file: Path, records: list[Record]) -> None:
    """Write records with a digest of them."""
    write_atomically(file, json.dumps({"sha256": _digest(file, records), "records": records}))


def recall(file: Path) -> list[Record] | None:
    """Return what was kept, or ``None`` if the file is absent or damaged."""
    try:
        content = json.loads(file.read_bytes())
        is_whole = content["sha256"] == _digest(file, content["records"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    return content["records"] if is_whole else None


def _digest(file: Path, records: list[Record]) -> str:
    """Cover the file's name too, so that one fit's records never pass for another's."""
    return hashlib.sha256(json.dumps([file.name, records]).encode()).hexdigest()
