"""Finding the part of a black box that knows its training table, and the library behind it."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from evoxai.surrogate._boosters import CatBoostInputs, LightGBMInputs, XGBoostInputs
from evoxai.surrogate._trained_inputs import TrainedInputs

_BY_LIBRARY = {"catboost": CatBoostInputs, "lightgbm": LightGBMInputs, "xgboost": XGBoostInputs}
# scikit-learn's wrappers that hand their table on unchanged, and where they keep the fitted part.
_WRAPPERS = {
    "FrozenEstimator": "estimator",
    "FixedThresholdClassifier": "estimator_",
    "TunedThresholdClassifierCV": "estimator_",
    "TransformedTargetRegressor": "regressor_",
    "OneVsRestClassifier": "estimators_",
    "StackingClassifier": "estimators_",
    "StackingRegressor": "estimators_",
    "VotingClassifier": "estimators_",
    "VotingRegressor": "estimators_",
}


def trained_inputs(model: Any) -> TrainedInputs:
    """Find out what a model takes, also if it lies inside a search or another wrapper."""
    found = TrainedInputs(model)
    part = model
    while part is not None:
        inputs = _read_inputs(part)
        if inputs.names or not found.names:  # The innermost part that knows them knows best.
            found = inputs
        part = _first_part(part)
    return found


def libraries_of(model: Any) -> list[str]:
    """Name the packages that a model's class, and the classes that it inherits from, come from."""
    return [kind.__module__.partition(".")[0] for kind in type(model).__mro__]


def _read_inputs(model: Any) -> TrainedInputs:
    for library in libraries_of(model):
        if library in _BY_LIBRARY:
            return _BY_LIBRARY[library](model)
    return TrainedInputs(model)


def _first_part(model: Any) -> Any:
    """Return the model within a wrapper that is the first to get its table, or ``None``."""
    if not isinstance(model, BaseEstimator):
        return None
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if step not in (None, "passthrough"))
        return next(steps, None)
    if hasattr(model, "calibrated_classifiers_"):
        return model.calibrated_classifiers_[0].estimator
    part = getattr(model, _WRAPPERS.get(type(model).__name__, "best_estimator_"), None)
    if isinstance(part, list):
        return part[0]
    return part
