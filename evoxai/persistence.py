"""The model file: versioned JSON that runs no code when it is loaded."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evoxai._core.files import write_atomically
from evoxai._core.version import __version__
from evoxai._estimator import TableClassifier
from evoxai.dendritic import DendriticModel, LDNMClassifier, MDTClassifier
from evoxai.dendritic._neuron import Neuron as DendriticNeuron
from evoxai.fuzzy import FuzzyRuleClassifier
from evoxai.network import EvolvedNetworkClassifier, Network
from evoxai.network._network import Neuron
from evoxai.rules import Front, RuleBase
from evoxai.rules._conditions import Missing, OneOf, Term, Threshold
from evoxai.rules._inference import Rule
from evoxai.surrogate import SurrogateClassifier
from evoxai.tables._features import Feature, FeatureMap
from evoxai.tables._schema import Column, Schema

__all__ = ["load", "save"]

_FORMAT, _VERSION = "evoxai model", 1
# Put on one line. No string can match, because JSON escapes line breaks within strings.
_LIST_OF_NUMBERS = re.compile(r"\[\n([-+.,\w\s]+)\]")

# Only these can be built from a file. Their names here and their fields are the format: renaming
# either needs a new version and a migration.
_TYPES: dict[str, type] = {
    "EvolvedNetworkClassifier": EvolvedNetworkClassifier,
    "FuzzyRuleClassifier": FuzzyRuleClassifier,
    "LDNMClassifier": LDNMClassifier,
    "MDTClassifier": MDTClassifier,
    "SurrogateClassifier": SurrogateClassifier,
    "Column": Column,
    "Schema": Schema,
    "Feature": Feature,
    "FeatureMap": FeatureMap,
    "Network": Network,
    "Neuron": Neuron,
    "DendriticModel": DendriticModel,
    "DendriticNeuron": DendriticNeuron,
    "RuleBase": RuleBase,
    "Front": Front,
    "Rule": Rule,
    "Term": Term,
    "Threshold": Threshold,
    "OneOf": OneOf,
    "Missing": Missing,
}
_NAMES = {kind: name for name, kind in _TYPES.items()}
_COMMON_STATE = ("classes_", "n_features_in_", "stop_reason_", "_schema")
_STATE: dict[type, tuple[str, ...]] = {
    EvolvedNetworkClassifier: ("network_", "tree_", "n_evaluations_", "history_"),
    FuzzyRuleClassifier: ("rules_", "front_", "history_"),
    LDNMClassifier: ("neuron_", "pruned_", "history_"),
    MDTClassifier: ("rules_", "front_", "ldnm_", "pruned_", "history_"),
    SurrogateClassifier: ("rules_", "front_", "surrogate_", "black_box_", "n_queries_", "_kept"),
}


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, atomically, replacing any file that is there.

    A black box from another library is left out, with a warning; its rules are kept.

    Parameters
    ----------
    model : estimator
        Any of evoxai's five.
    path : str or path
    """
    if type(model) not in _STATE:
        raise TypeError(f"Only evoxai's estimators can be saved, not {type(model).__name__}.")
    check_is_fitted(model)
    content = {"format": _FORMAT, "version": _VERSION, "written_by": __version__}
    text = json.dumps(content | {"model": _Writer().encode(model)}, ensure_ascii=False, indent=1)
    text = _LIST_OF_NUMBERS.sub(lambda match: f"[{' '.join(match[1].split())}]", text)
    write_atomically(Path(path), text + "\n")


def load(path: str | os.PathLike[str]) -> TableClassifier:
    """Read an estimator that :func:`save` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Fitted, and predicting exactly as the saved one did.

    Raises
    ------
    ValueError
        If the file is cut short, damaged, not a model file, or from a newer format.
    """
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut short or is not an evoxai model file: {error}") from error
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} is not an evoxai model file.")
    if content.get("version") != _VERSION:
        raise ValueError(
            f"{path} has format version {content.get('version')}, and this evoxai reads version "
            f"{_VERSION}. If the file is newer, upgrade evoxai."
        )
    try:
        model = _Reader().decode(content["model"])
        # Predicting one empty row reaches every index in the model.
        model.classes_[model._probabilities(np.zeros((len(model._schema.columns), 1))).argmax()]
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        StopIteration,
        TypeError,
        ValueError,
    ) as e:
        raise ValueError(f"The model file {path} is damaged: {e!r}") from e
    return model


class _Writer:
    """Turns a model into JSON values. A schema is written once, and referred to afterwards."""

    def __init__(self) -> None:
        self._schemas: list[Schema] = []

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Schema):
            if value in self._schemas:
                return {"type": "SameSchema", "position": self._schemas.index(value)}
            self._schemas.append(value)
        if type(value) in _STATE:
            return self._estimator(value)
        if type(value) in _NAMES:
            members = {name.lstrip("_"): getattr(value, name) for name in _fields(type(value))}
            return {"type": _NAMES[type(value)], **self._members(members)}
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

    def _estimator(self, model: TableClassifier) -> dict[str, Any]:
        names = (*_COMMON_STATE, "feature_names_in_", *_STATE[type(model)])
        state = {name: getattr(model, name) for name in names if hasattr(model, name)}
        if (box := state.get("black_box_")) is not None and type(box) not in _STATE:
            warnings.warn(
                f"The black box ({type(box).__name__}) is not stored; the rules are. After "
                "loading, assign it to black_box_ to measure fidelity.",
                stacklevel=4,
            )
        return self._setting(model) | {"fitted": self._members(state)}

    def _setting(self, value: Any) -> Any:
        """Encode a setting. An estimator there is a template, of which only the settings count."""
        if type(value) not in _STATE:
            return self.encode(value)
        settings = {
            name: self._setting(part) for name, part in value.get_params(deep=False).items()
        }
        return {"type": _NAMES[type(value)], "settings": settings}

    def _members(self, members: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(member) for name, member in members.items()}


class _Reader:
    """Undoes :class:`_Writer`."""

    def __init__(self) -> None:
        self._schemas: list[Schema] = []

    def decode(self, value: Any) -> Any:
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
        kind = _TYPES[value["type"]]
        if kind in _STATE:
            return self._estimator(kind, value)
        built = kind(*(self.decode(value[name.lstrip("_")]) for name in _fields(kind)))
        if isinstance(built, Schema):
            self._schemas.append(built)
        return built

    def _estimator(self, kind: type, value: dict[str, Any]) -> TableClassifier:
        model = kind(**{name: self.decode(setting) for name, setting in value["settings"].items()})
        if "fitted" not in value:
            return model
        fitted = {name: self.decode(member) for name, member in value["fitted"].items()}
        for name in (*_COMMON_STATE, *_STATE[kind]):
            setattr(model, name, fitted[name])
        if "feature_names_in_" in fitted:
            model.feature_names_in_ = fitted["feature_names_in_"]
        return model


def _fields(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)] if is_dataclass(kind) else list(kind._fields)
