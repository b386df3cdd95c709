"""Explaining a model that is already fitted."""

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from evoxai._core.types import ClassWeight, Seed, Table
from evoxai.surrogate._black_box import BlackBox, check_black_box
from evoxai.surrogate._estimator import SurrogateClassifier


def explain(
    model: BlackBox,
    X: Table,
    *,
    surrogate: BaseEstimator | None = None,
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
    sample_weight : array-like of shape (n_rows,), optional
    surrogate, n_queries, class_weight, random_state, n_jobs, max_time, verbose
        As in :class:`SurrogateClassifier`.

    Returns
    -------
    SurrogateClassifier
        Fitted, with ``model`` as its ``black_box_``.
    """
    check_black_box(model)
    explainer = SurrogateClassifier(
        FrozenEstimator(model) if hasattr(model, "fit") else model,
        surrogate,
        n_queries=n_queries,
        class_weight=class_weight,
        random_state=random_state,
        n_jobs=n_jobs,
        max_time=max_time,
        verbose=verbose,
    )
    return explainer.fit(X, sample_weight=sample_weight)
