"""Finished fits, kept as files that are trusted only while they are whole."""

import base64
import hashlib
import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects

from evoxai._core.files import write_atomically
from evoxai._core.records import Record
from evoxai.experiments._measuring import Outcome


def keep(file: Path, outcomes: list[Outcome]) -> None:
    """Write outcomes with a digest of them."""
    records = [_to_record(outcome) for outcome in outcomes]
    content = {"sha256": _digest(file, records), "records": records}
    write_atomically(file, json.dumps(content, default=_plain))


def recall(file: Path, with_models: bool) -> list[Outcome] | None:
    """Return what was kept, or ``None`` if the file is absent or damaged.

    A model is a pickle, which can run code, so none is opened unless models were asked for.
    """
    try:
        content = json.loads(file.read_bytes())
        if content["sha256"] == _digest(file, content["records"]):
            return [_from_record(record, with_models) for record in content["records"]]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    return None


def _to_record(outcome: Outcome) -> Record:
    record = dict(vars(outcome))
    if outcome.model is not None:
        model = wrap_non_picklable_objects(outcome.model, keep_wrapper=False)
        record["model"] = base64.b64encode(pickle.dumps(model)).decode()
    return record


def _from_record(record: Record, with_models: bool) -> Outcome:
    outcome = Outcome(**record)
    outcome.predictions = np.array(record["predictions"])
    outcome.model = None
    if with_models:
        outcome.model = pickle.loads(base64.b64decode(record["model"]))
    return outcome


def _plain(value: Any) -> Any:
    """Return what JSON can hold in the place of an array, or of a label such as a date."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value)


def _digest(file: Path, records: list[Record]) -> str:
    """Cover the file's name too, so that one fit's records never pass for another's."""
    text = json.dumps([file.name, records], default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()
