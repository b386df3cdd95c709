"""Output folders that are checked before the work starts, and never overwritten unasked."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from evoxai._core.files import write_together


def check_writable(folder: Path, names: Iterable[str], force: bool) -> None:
    """Make sure that these files can be written, and that nothing would be lost."""
    for path in (folder / name for name in names):
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; a file of that name is needed.")
        if path.exists() and not force:
            raise FileExistsError(f"{path} already exists. Add --force to overwrite it.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(f"Cannot write to the folder {folder}: {error.strerror}.") from error


def write_all(folder: Path, files: Mapping[str, str | bytes], force: bool) -> None:
    """Write files by name: all of them, or none."""
    check_writable(folder, files, force)
    write_together({folder / name: content for name, content in files.items()})
