"""From the flags of ``evoxai explain`` to a fitted model."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.control import count_threads
from evoxai._methods import METHODS
from evoxai.cli._problem import Problem
from evoxai.cli._rehearsal import compile_on_two_cores
from evoxai.cli._settings import learner_settings, run_settings, surrogate_settings
from evoxai.surrogate import (
    Event,
    Stability,
    Surrogate,
    SurrogateClassifier,
    SurrogateRegressor,
    check_monotone,
    find_stability,
    freeze,
    reversed_signs,
)


def fit_method(method: str, train: Problem, arguments: Namespace) -> Any:
    """Fit one method: to the user's black box, to the target itself, or to a new network."""
    learner = make_learner(method, train, arguments)
    needs_surrogate = (
        train.black_box is not None
        or train.threshold is not None
        or arguments.max_weights is not None
        or arguments.exclude
        or arguments.monotone
    )
    if arguments.direct or (METHODS[method].has_own_black_box and not needs_surrogate):
        model = fit_to_target(learner.set_params(**run_settings(arguments)), train, arguments)
    else:
        model = make_surrogate(learner, train, arguments).fit(train.X, train.y)
    return within_size(model, arguments)


def make_learner(method: str, train: Problem, arguments: Namespace) -> Any:
    """Return a method's learner, set up as the flags say."""
    learner = METHODS[method].learner(is_numeric=train.is_numeric)
    for flag, (name, value) in learner_settings(arguments).items():
        if name not in learner.get_params():
            raise ValueError(f"{flag} cannot be used with the method {method!r}.")
        learner.set_params(**{name: value})
    if arguments.conditions and "max_total_conditions" in learner.get_params():
        learner.set_params(max_total_conditions=arguments.conditions)
    return learner


def make_surrogate(learner: Any, train: Problem, arguments: Namespace) -> Surrogate:
    """Put a learner beside the user's black box, or beside a network that is still to be fitted."""
    kind = SurrogateRegressor if train.is_numeric else SurrogateClassifier
    settings = surrogate_settings(train, arguments) | run_settings(arguments)
    model = kind(freeze(train.black_box), learner, **settings)
    if arguments.max_weights is not None:
        model.set_params(black_box=model.default_black_box(max_weights=arguments.max_weights))
    model.check_settings()
    if train.black_box is None and count_threads(arguments.jobs) > 1:
        compile_on_two_cores(type(learner), model.default_black_box)
    return model


def fit_to_target(learner: Any, train: Problem, arguments: Namespace) -> Any:
    """Fit a learner with no black box before it, and so do here what a surrogate would do."""
    monotone = surrogate_settings(train, arguments).get("monotone")
    check_monotone(learner, monotone)
    positive = None
    if arguments.positive is not None:
        classes = np.unique(np.asarray(train.y))
        positive = Event(arguments.positive).label_in(classes)
        if positive == classes[0]:
            monotone = reversed_signs(monotone)
    if monotone:
        learner.set_params(monotone=monotone)
    learner.fit(_without_excluded(train, arguments), train.y)
    if positive is not None:
        learner.name_event(positive)
    return learner


def within_size(model: Any, arguments: Namespace) -> Any:
    """Return the model, or the member of its front that ``--conditions`` asks for."""
    n_conditions = _size_to_select(model, arguments)
    if n_conditions is None:
        return model
    return model.select(n_conditions=n_conditions)


def refit_rules(model: Any, train: Problem, arguments: Namespace) -> Stability:
    """Repeat the whole fit, but for the user's own black box, and count what recurs."""
    X = train.X
    if arguments.direct:
        X = _without_excluded(train, arguments)
    y = train.y
    if train.black_box is not None:
        y = None
    n_conditions = _size_to_select(model, arguments)
    return find_stability(model, X, y, None, arguments.stability, True, n_conditions)


def _size_to_select(model: Any, arguments: Namespace) -> int | None:
    """Return ``--conditions``, unless the search aimed at it. None can aim at 0."""
    learner = getattr(model, "surrogate", model)
    if getattr(learner, "max_total_conditions", None) is None:
        return arguments.conditions
    return None


def _without_excluded(train: Problem, arguments: Namespace) -> pd.DataFrame:
    """Make columns constant, and so of no use. Text stays text, so that real rows can be read."""
    X = train.X.copy()
    for name in surrogate_settings(train, arguments).get("exclude", []):
        if X[name].dtype.kind in "iuf":
            X[name] = 0
        else:
            X[name] = ""
    return X
