"""Estimators to and from the model file: versioned JSON that runs no code when it is loaded."""

import os
import warnings
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from evoxai._estimator import TableClassifier
from evoxai._model_file import RULE_TYPES, Reader, Writer, check_indices, open_model, write_model
from evoxai.dendritic import DendriticModel, LDNMClassifier, MDTClassifier
from evoxai.dendritic._neuron import Neuron as DendriticNeuron
from evoxai.fuzzy import FuzzyRuleClassifier
from evoxai.network import EvolvedNetworkClassifier, Network
from evoxai.network._network import Neuron
from evoxai.surrogate import SurrogateClassifier
from evoxai.tables._features import Feature, FeatureMap

__all__ = ["load", "save"]

# Only these can be built from a file. Like the rules' types, they are part of the format.
_TYPES: dict[str, type] = RULE_TYPES | {
    "EvolvedNetworkClassifier": EvolvedNetworkClassifier,
    "FuzzyRuleClassifier": FuzzyRuleClassifier,
    "LDNMClassifier": LDNMClassifier,
    "MDTClassifier": MDTClassifier,
    "SurrogateClassifier": SurrogateClassifier,
    "Feature": Feature,
    "FeatureMap": FeatureMap,
    "Network": Network,
    "Neuron": Neuron,
    "DendriticModel": DendriticModel,
    "DendriticNeuron": DendriticNeuron,
}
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
    write_model(Path(path), _EstimatorWriter(_TYPES).encode(model))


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
    with open_model(Path(path)) as encoded:
        model = _EstimatorReader(_TYPES).decode(encoded)
        check_indices(model, model.classes_)
    return model


class _EstimatorWriter(Writer):
    def encode(self, value: Any) -> Any:
        return self._estimator(value) if type(value) in _STATE else super().encode(value)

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
        return {"type": self._names[type(value)], "settings": settings}


class _EstimatorReader(Reader):
    def _build(self, kind: type, value: dict[str, Any]) -> Any:
        if kind not in _STATE:
            return super()._build(kind, value)
        model = kind(**{name: self.decode(setting) for name, setting in value["settings"].items()})
        if "fitted" not in value:
            return model
        fitted = {name: self.decode(member) for name, member in value["fitted"].items()}
        for name in (*_COMMON_STATE, *_STATE[kind]):
            setattr(model, name, fitted[name])
        if "feature_names_in_" in fitted:
            model.feature_names_in_ = fitted["feature_names_in_"]
        return model
