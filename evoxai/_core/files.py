"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write beside ``path``, then move the whole file into place."""
    write_together({path: content})


def write_together(files: Mapping[Path, str | bytes]) -> None:
    """Write every file or none: no file is touched until all the drafts are on disk.

    A replaced file keeps its permissions, its owner where that is allowed, and its links.
    """
    contents = {
        path: content.encode() if isinstance(content, str) else content
        for path, content in files.items()
    }
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if not path.parent.is_dir():
                raise FileNotFoundError(
                    f"Cannot write {path}: the folder {path.parent} does not exist."
                )
            if path.is_file() or not path.exists():  # A device or a pipe cannot be replaced.
                drafts[path] = _target(path).with_name(f".{uuid.uuid4().hex}.part")
                _write_draft(drafts[path], path, content)
        for path, content in contents.items():
            if path in drafts and path.exists() and path.stat().st_nlink > 1:
                # A move would cut its hard links. The draft has proved that there is room.
                drafts.pop(path).unlink()
            if path not in drafts:
                path.write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(_target(path))
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _target(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _write_draft(draft: Path, path: Path, content: bytes) -> None:
    try:
        with draft.open("xb") as file:
            if path.exists():  # Before the content, which may be private.
                with suppress(OSError, AttributeError):  # Windows has no owners of this kind.
                    os.chown(draft, -1, path.stat().st_gid)
                    os.chown(draft, path.stat().st_uid, -1)
                with suppress(PermissionError):  # Nor has a memory stick any permissions.
                    shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. No file was changed."
        raise OSError(error.errno, message) from error
