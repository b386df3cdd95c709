"""Plain values and models as what JSON can hold, and back."""

from collections.abc import Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.records import Record
from evoxai._tables import Schema
from evoxai.rules import Front, RuleBase, Scorecard

# Each has `to_record()` and `from_record(record, schema)`. Its name and its record are the format.
RULE_TYPES: dict[str, Any] = {kind.__name__: kind for kind in (RuleBase, Scorecard, Front)}


def encode(value: Any) -> Any:
    """Return what ``json`` can write: plain values as they are, others under their ``type``."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Real):
        return float(value)
    if hasattr(value, "to_record"):
        return {"type": type(value).__name__, **encode(value.to_record())}
    if isinstance(value, np.ndarray):
        return _encode_array(value)
    if isinstance(value, pd.Interval):
        ends = encode([value.left, value.right])
        return {"type": "interval", "ends": ends, "closed": value.closed}
    if isinstance(value, pd.DataFrame):
        finite = value.astype(object).where(np.isfinite(value), None)
        return {"type": "history", "index": value.index.name, "columns": finite.to_dict("list")}
    if isinstance(value, dict):  # A record. Its keys are our own words.
        return {name: encode(member) for name, member in value.items()}
    if isinstance(value, list | tuple | range | Set | pd.Series | pd.Index):
        return [encode(item) for item in value]
    raise TypeError(f"A {type(value).__name__} cannot be saved in a model file: {value!r}.")


def _encode_array(array: np.ndarray) -> Record:
    dtype = array.dtype.name
    if array.dtype.kind == "U":  # Its name would hold the length of the longest text.
        dtype = "str"
    return {"type": "array", "dtype": dtype, "shape": array.shape, "values": encode(array.tolist())}


def encode_setting(value: Any) -> Any:
    """Encode what the user gave. A dict's keys may be any values, so it is stored as pairs."""
    if isinstance(value, Mapping):
        return {"type": "dict", "items": encode(list(value.items()))}
    if type(value) in RULE_TYPES.values():  # Rules that stand alone bring their own schema.
        return encode(value) | {"schema": value.schema.to_record()}
    return encode(value)


def decode(value: Any, types: Mapping[str, Any], schema: Schema | None) -> Any:
    """Undo :func:`encode`, building only the given types."""
    if isinstance(value, list):
        return tuple(decode(item, types, schema) for item in value)
    if not isinstance(value, dict):
        return value
    match value.get("type"):
        case "array":
            values = decode(value["values"], types, schema)
            return np.array(values, value["dtype"]).reshape(value["shape"])
        case "interval":
            return pd.Interval(*value["ends"], closed=value["closed"])
        case "history":
            return pd.DataFrame(value["columns"], dtype=float).rename_axis(value["index"])
        case "dict":
            return dict(decode(value["items"], types, schema))
    if "schema" in value:
        schema = Schema.from_record(value["schema"])
    record = {name: decode(member, types, schema) for name, member in value.items()}
    if "type" not in value:
        return record
    return types[value["type"]].from_record(record, schema)
