"""The model file's frame, and plain values as JSON.

It knows no estimator, so rules can be read without importing scikit-learn or Numba.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.files import write_atomically
from evoxai._core.version import __version__
from evoxai.rules import Front, RuleBase
from evoxai.rules._conditions import Missing, OneOf, Term, Threshold
from evoxai.rules._inference import Rule
from evoxai.tables._schema import Column, Schema

_FORMAT, _VERSION = "evoxai model", 1
# Put on one line. No string can match, because JSON escapes line breaks within strings.
_LIST_OF_NUMBERS = re.compile(r"\[\n([-+.,\w\s]+)\]")

# A type's name here and its fields are the format: renaming either needs a new version and a
# migration.
RULE_TYPES: dict[str, type] = {
    "Column": Column,
    "Schema": Schema,
    "RuleBase": RuleBase,
    "Front": Front,
    "Rule": Rule,
    "Term": Term,
    "Threshold": Threshold,
    "OneOf": OneOf,
    "Missing": Missing,
}


def write_model(path: Path, encoded: Any) -> None:
    """Write an encoded model under the format's name and version."""
    content = {"format": _FORMAT, "version": _VERSION, "written_by": __version__, "model": encoded}
    text = json.dumps(content, ensure_ascii=False, indent=1)
    text = _LIST_OF_NUMBERS.sub(lambda match: f"[{' '.join(match[1].split())}]", text)
    write_atomically(path, text + "\n")


@contextmanager
def open_model(path: Path) -> Iterator[Any]:
    """Yield a file's encoded model. An error while it is decoded is reported as damage."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut short or is not an evoxai model file: {error}") from error
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} is not an evoxai model file.")
    if content.get("version") != _VERSION:
        raise ValueError(
            f"{path} has format version {content.get('version')}, and this evoxai reads version "
            f"{_VERSION}. If the file is newer, upgrade evoxai."
        )
    damage = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError)
    try:
        yield content.get("model")
    except damage as error:
        raise ValueError(f"The model file {path} is damaged: {error!r}") from error


def read_rules(path: Path) -> RuleBase | None:
    """Return the stored estimator's rules alone, or None if it has none."""
    with open_model(path) as encoded:
        if "rules_" not in (fitted := encoded["fitted"]):
            return None
        reader = Reader(RULE_TYPES)
        reader.decode(fitted["_schema"])  # The rules may refer back to it.
        rules: RuleBase = reader.decode(fitted["rules_"])
        check_indices(rules, rules.classes)
        return rules


def check_indices(model: Any, classes: np.ndarray) -> None:
    """Predict one row of zeros, which reaches every index in a model."""
    classes[model._probabilities(np.zeros((len(model._schema.columns), 1))).argmax()]


class Writer:
    """Turns values into JSON. A schema is written once, and referred to afterwards."""

    def __init__(self, types: Mapping[str, type]) -> None:
        self._names = {kind: name for name, kind in types.items()}
        self._schemas: list[Schema] = []

    def encode(self, value: Any) -> Any:
        """Return what ``json`` can write."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Schema):
            if value in self._schemas:
                return {"type": "SameSchema", "position": self._schemas.index(value)}
            self._schemas.append(value)
        if type(value) in self._names:
            members = {name.lstrip("_"): getattr(value, name) for name in _fields(type(value))}
            return {"type": self._names[type(value)], **self._members(members)}
        return self._container(value)

    def _container(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            dtype = "str" if value.dtype.kind == "U" else value.dtype.name
            return {"type": "array", "dtype": dtype, "shape": value.shape, "values": value.tolist()}
        if isinstance(value, pd.DataFrame):
            finite = value.astype(object).where(np.isfinite(value), None)
            return {"type": "history", "index": value.index.name, "columns": finite.to_dict("list")}
        if isinstance(value, Mapping):
            return {"type": "dict", "items": self.encode(list(value.items()))}
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        return None  # A foreign black box, or a generator given as random_state.

    def _members(self, members: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(member) for name, member in members.items()}


class Reader:
    """Undoes :class:`Writer`. It builds only the given types."""

    def __init__(self, types: Mapping[str, type]) -> None:
        self._types = types
        self._schemas: list[Schema] = []

    def decode(self, value: Any) -> Any:
        """Return the value that was encoded."""
        if isinstance(value, list):
            return tuple(map(self.decode, value))
        if not isinstance(value, dict):
            return value
        match value["type"]:
            case "array":
                return np.array(value["values"], value["dtype"]).reshape(value["shape"])
            case "history":
                return pd.DataFrame(value["columns"], dtype=float).rename_axis(value["index"])
            case "dict":
                return dict(self.decode(value["items"]))
            case "SameSchema":
                return self._schemas[value["position"]]
        return self._build(self._types[value["type"]], value)

    def _build(self, kind: type, value: dict[str, Any]) -> Any:
        built = kind(*(self.decode(value[name.lstrip("_")]) for name in _fields(kind)))
        if isinstance(built, Schema):
            self._schemas.append(built)
        return built


def _fields(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)] if is_dataclass(kind) else list(kind._fields)
