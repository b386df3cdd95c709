"""Explaining a model that is already fitted."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from evoxai._core.settings import check_choice
from evoxai._core.types import ClassWeight, Seed, Table
from evoxai._learning import Monotone
from evoxai._methods import METHODS, suitable_methods
from evoxai._tables import check_size
from evoxai.surrogate._black_box import BlackBox, Oracle, check_black_box, freeze, owner_of
from evoxai.surrogate._estimator import SurrogateClassifier
from evoxai.surrogate._event import Event
from evoxai.surrogate._libraries import trained_inputs
from evoxai.surrogate._outputs import declared_kind
from evoxai.surrogate._queries import rows_to_ask
from evoxai.surrogate._regressor import SurrogateRegressor


def explain(
    model: BlackBox,
    X: Table,
    *,
    method: str | None = None,
    surrogate: BaseEstimator | None = None,
    positive: Any = None,
    threshold: float | None = None,
    exclude: Sequence[Any] | None = None,
    monotone: Monotone = None,
    n_queries: int | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: ClassWeight = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    max_time: float | None = None,
    verbose: bool = False,
) -> Any:
    """Fit rules to a model's answers. The model is neither refitted nor changed.

    Parameters
    ----------
    model : fitted classifier, regressor, pipeline or function
        A function takes a table like ``X`` and returns a class, a row of scores or a number per
        row. One probability per row is a number, unless ``threshold`` is given.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        Rows like those that the model will meet, such as its training rows. Keep other rows
        apart to measure ``fidelity``.
    method : {"fuzzy", "list", "scorecard", "mdt"}, optional
        Short for ``surrogate`` with that learner's defaults. By default, fuzzy rules for classes
        and a scorecard for a number.
    sample_weight : array-like of shape (n_rows,), optional
    surrogate, positive, threshold, exclude, monotone, n_queries, class_weight
        As in :class:`SurrogateClassifier`.
    random_state, n_jobs, max_time, verbose
        As in :class:`SurrogateClassifier`.

    Returns
    -------
    SurrogateClassifier or SurrogateRegressor
        Fitted, with ``model`` as its ``black_box_``.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(18, 90)})
    >>> rules = explain(lambda rows: rows["age"] > 65, X, method="list", random_state=0).rules_
    >>> rules.n_conditions, rules.predict(pd.DataFrame({"age": [65, 66]})).tolist()
    (1, [False, True])
    """
    check_black_box(model)
    if method is not None:
        check_choice("method", method, METHODS)
        if surrogate is not None:
            raise ValueError("Give either method or surrogate, not both.")
    class_wish = wish_for_classes(method, class_weight, positive)
    learner_kind = declared_kind(surrogate)
    if threshold is None and (class_wish or learner_kind == "classifier"):
        threshold = usual_threshold(model)
    oracle = Oracle(model, rows_to_ask(X, sample_weight), Event(positive, threshold))
    check_size(*oracle.frame.shape)
    if learner_kind is None:
        is_numeric = oracle.gives_numbers
    else:
        is_numeric = learner_kind == "regressor" and threshold is None

    if is_numeric:
        refuse_for_numbers(class_wish, f"The answer of the black box ({oracle.name})")
        explainer = SurrogateRegressor()
    else:
        explainer = SurrogateClassifier(
            positive=positive, threshold=threshold, class_weight=class_weight
        )
    if method is not None:
        surrogate = METHODS[method].learner(is_numeric=is_numeric)
    explainer.set_params(
        black_box=freeze(model),
        surrogate=surrogate,
        n_queries=n_queries,
        exclude=exclude,
        monotone=monotone,
        random_state=random_state,
        n_jobs=n_jobs,
        max_time=max_time,
        verbose=verbose,
    )
    return explainer.fit_oracle(oracle, sample_weight)


def usual_threshold(model: BlackBox) -> float | None:
    """Return the cut that gives classes, for a native booster that predicts a probability."""
    if trained_inputs(owner_of(model)).gives_risk:
        return 0.5
    return None


def wish_for_classes(method: str | None, class_weight: ClassWeight, positive: Any) -> str | None:
    """Name a setting that only classes can have, if there is one."""
    if class_weight is not None:
        return "weighing classes"
    if positive is not None:
        return "naming the positive class"
    if method in METHODS and not METHODS[method].suits(is_numeric=True):
        return f"the method {method!r}"
    return None


def refuse_for_numbers(class_wish: str | None, subject: str) -> None:
    """Refuse what only classes can have."""
    if class_wish is not None:
        suitable = " or ".join(map(repr, suitable_methods(is_numeric=True)))
        raise ValueError(
            f"{subject} is a continuous number, and {class_wish} needs classes. Give a threshold "
            f"to cut it at, or use the method {suitable}."
        )
