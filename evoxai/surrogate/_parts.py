"""Setting up a surrogate's two parts, and fitting the first: its black box."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evoxai._core.control import SearchControl
from evoxai._core.settings import draw_seed
from evoxai._core.types import Table
from evoxai._learning import TableEstimator
from evoxai._tables import as_frame, check_numbers, check_targets, combine_weights
from evoxai.surrogate._black_box import BlackBox
from evoxai.surrogate._libraries import libraries_of

_BLACK_BOX_TIME_SHARE = 0.7  # Rules reach most of their fidelity early; a network does not.
# As a surrogate's black box, this says that the `y` of `fit` holds the black box's answers.
PRECOMPUTED = "precomputed"


def is_precomputed(black_box: Any) -> bool:
    """Tell whether a surrogate gets its black box's answers, rather than the black box."""
    return isinstance(black_box, str) and black_box == PRECOMPUTED


def clone_model(model: Any) -> Any:
    """Return an unfitted copy of an estimator. What cannot be fitted is returned as it is."""
    if not hasattr(model, "fit"):
        return model
    if "catboost" in libraries_of(model):  # It copies `cat_features`, which `clone` refuses.
        return type(model)(**model.get_params())
    return clone(model)


def configure_part(
    template: BaseEstimator, owner: TableEstimator, rng: np.random.Generator, seconds: float | None
) -> Any:
    """Clone a part, and fill in from its owner the settings that it leaves open."""
    part = clone_model(template)
    for name, value in part.get_params().items():
        is_seed = name == "random_state" or name.endswith("__random_state")
        if is_seed and value is None:
            part.set_params(**{name: draw_seed(rng)})
    if isinstance(part, TableEstimator):  # Another library means other things by these names.
        limits = [limit for limit in (seconds, part.max_time) if limit is not None]
        part.set_params(
            n_jobs=part.n_jobs or owner.n_jobs,
            verbose=part.verbose or owner.verbose,
            max_time=min(limits, default=None),
        )
    return part


def fit_black_box(
    template: Any,
    owner: TableEstimator,
    X: Table,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    rng: np.random.Generator,
    control: SearchControl,
) -> BlackBox:
    """Fit a clone of an estimator. A function or a frozen estimator is returned as it is."""
    if isinstance(template, FrozenEstimator):
        return template.estimator
    if not hasattr(template, "fit"):
        return template

    check = check_numbers if is_regressor(owner) else check_targets
    targets = check(y, len(as_frame(X)))
    seconds = None
    if owner.max_time is not None:
        seconds = owner.max_time * _BLACK_BOX_TIME_SHARE
    model = configure_part(template, owner, rng, seconds)

    weighting = {}
    class_weight = getattr(owner, "class_weight", None)
    if sample_weight is not None or class_weight is not None:
        keyword = weight_keyword(model)
        if keyword is None:
            warnings.warn("The black box takes no weights; only the rules do.", stacklevel=3)
        else:
            weighting[keyword] = combine_weights(targets, sample_weight, class_weight)
    with control.delegating():
        model.fit(X, targets, **weighting)
    control.record(getattr(model, "stop_reason_", "completed"))
    return model


def weight_keyword(model: Any) -> str | None:
    """Return the argument by which weights reach a model, even inside a pipeline or a search."""
    if isinstance(model, Pipeline):
        name, last_step = model.steps[-1]
        keyword = weight_keyword(last_step)
        if keyword is None:
            return None
        return f"{name}__{keyword}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if hasattr(model, "refit"):  # A search of settings hands its arguments on.
        return weight_keyword(model.estimator)
    return None
