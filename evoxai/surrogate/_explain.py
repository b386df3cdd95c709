"""Explaining a model that is already fitted."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from evoxai._core.settings import check_choice
from evoxai._core.types import ClassWeight, Seed, Table
from evoxai._learning import Monotone
from evoxai._tables import check_size
from evoxai.scorecard import ScorecardRegressor
from evoxai.surrogate._base import check_monotone
from evoxai.surrogate._black_box import BlackBox, Oracle, check_black_box
from evoxai.surrogate._estimator import METHODS, SurrogateClassifier
from evoxai.surrogate._imitation import rows_to_ask
from evoxai.surrogate._regressor import SurrogateRegressor


def explain(
    model: BlackBox,
    X: Table,
    *,
    method: Literal["fuzzy", "list", "scorecard", "mdt"] | None = None,
    surrogate: BaseEstimator | None = None,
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
    surrogate, threshold, exclude, monotone, n_queries, class_weight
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
    X, sample_weight = rows_to_ask(X, sample_weight)
    oracle = Oracle(model, X, threshold)
    check_size(*oracle.frame.shape)
    is_numeric = (
        oracle.gives_numbers if surrogate is None else isinstance(surrogate, ScorecardRegressor)
    )
    if is_numeric and threshold is None:
        refuse_for_numbers(method, class_weight, f"The answer of the black box ({oracle.name})")
        explainer = SurrogateRegressor(surrogate=surrogate)
    else:
        learner = surrogate if method is None else make_learner(method)
        explainer = SurrogateClassifier(
            None, learner, threshold=threshold, class_weight=class_weight
        )
    explainer.set_params(
        black_box=FrozenEstimator(model) if hasattr(model, "fit") else model,
        n_queries=n_queries,
        exclude=exclude,
        monotone=monotone,
        random_state=random_state,
        n_jobs=n_jobs,
        max_time=max_time,
        verbose=verbose,
    )
    return explainer.fit_oracle(oracle, sample_weight)


def make_learner(method: str, monotone: Monotone = None) -> Any:
    """Return a method's classifier with its defaults, if it can keep a constraint."""
    learner = METHODS[method]()
    check_monotone(learner, monotone)
    return learner


def refuse_for_numbers(method: str | None, class_weight: ClassWeight, subject: str) -> None:
    """Refuse what only classes can have."""
    if method not in (None, "scorecard") or class_weight is not None:
        wish = f"the method {method!r}" if class_weight is None else "weighing classes"
        raise ValueError(
            f"{subject} is a continuous number, and {wish} needs classes. Give a threshold to cut "
            "it at, or use the method 'scorecard'."
        )
