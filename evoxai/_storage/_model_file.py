"""The model file's frame: its name, its version, and the errors of a damaged one.

It knows no estimator, so rules can be read without importing scikit-learn or Numba.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evoxai._core.records import Record
from evoxai._core.version import __version__
from evoxai._storage._migration import from_version_1
from evoxai._storage._values import RULE_TYPES, decode
from evoxai._tables import Schema
from evoxai.rules import parse

_FORMAT = "evoxai model"
_VERSION = 3
_DAMAGE = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError)
# Put on one line. No string can match, because JSON escapes line breaks within strings.
_LIST_OF_NUMBERS = re.compile(r"\[\n([-+.,\w\s]+)\]")


def model_text(encoded: Record) -> str:
    """Put an encoded model under the format's name and version."""
    content = {"format": _FORMAT, "version": _VERSION, "written_by": __version__, "model": encoded}
    text = json.dumps(content, ensure_ascii=False, indent=1)
    return _LIST_OF_NUMBERS.sub(_on_one_line, text) + "\n"


def _on_one_line(numbers: re.Match[str]) -> str:
    return "[" + " ".join(numbers[1].split()) + "]"


@contextmanager
def open_model(path: Path) -> Iterator[Record]:
    """Yield a file's encoded model. An error while it is decoded is reported as damage."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut short or is not an evoxai model file: {error}") from error
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} is not an evoxai model file.")
    version = content.get("version")
    if version not in range(1, _VERSION + 1):
        raise ValueError(
            f"{path} has format version {version}, and this evoxai reads versions 1 to "
            f"{_VERSION}. If the file is newer, upgrade evoxai."
        )
    try:
        model = content["model"]
        if version == 1:  # Version 2 needs no migration: it lacks only members that are optional.
            model = from_version_1(model)
        yield model
    except _DAMAGE as error:
        raise ValueError(f"The model file {path} is damaged: {error!r}") from error


def read_rules(path: Path) -> Any:
    """Return the rules of a text file or of a model file; ``None`` if the model has no rules."""
    content = path.read_bytes()
    if path.suffix.lower() != ".json" and not content.lstrip().startswith(b"{"):
        return _parse_file(path, content)
    with open_model(path) as encoded:
        schema = Schema.from_record(encoded["schema"])
        is_estimator = "fitted" in encoded
        if is_estimator:
            return decode(encoded["fitted"].get("rules_"), RULE_TYPES, schema)
        return decode(encoded, RULE_TYPES, schema)


def _parse_file(path: Path, content: bytes) -> Any:
    refusal = f"{path} is not an evoxai model or valid rules."
    try:
        return parse(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ValueError(f"{refusal} Save it as UTF-8.") from error
    except ValueError as error:
        raise ValueError(f"{refusal} {error}") from error
