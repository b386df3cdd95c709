"""Explaining a model that is already fitted."""

from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from evoxai._core.settings import check_choice
from evoxai._core.types import ClassWeight, Seed, Table
from evoxai.rules._monotone import Monotone
from evoxai.surrogate._base import rows_to_ask
from evoxai.surrogate._black_box import BlackBox, Teacher, check_black_box
from evoxai.surrogate._estimator import METHODS, SurrogateClassifier
from evoxai.tables._limits import check_size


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
) -> SurrogateClassifier:
    """Fit rules to a model's answers. The model is neither refitted nor changed.

    Parameters
    ----------
    model : fitted classifier, pipeline or function
        A function takes a table like ``X`` and returns a class, or a row of scores, per row.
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
    SurrogateClassifier
        Fitted, with ``model`` as its ``black_box_``.
    """
    check_black_box(model)
    if method is not None:
        check_choice("method", method, METHODS)
        if surrogate is not None:
            raise ValueError("Give either method or surrogate, not both.")
        surrogate = METHODS[method]()
    X, sample_weight = rows_to_ask(X, sample_weight)
    teacher = Teacher(model, X, threshold)
    check_size(*teacher.frame.shape)
    explainer = SurrogateClassifier(
        FrozenEstimator(model) if hasattr(model, "fit") else model,
        surrogate,
        n_queries=n_queries,
        threshold=threshold,
        exclude=exclude,
        monotone=monotone,
        class_weight=class_weight,
        random_state=random_state,
        n_jobs=n_jobs,
        max_time=max_time,
        verbose=verbose,
    )
    return explainer.fit_teacher(teacher, sample_weight)
