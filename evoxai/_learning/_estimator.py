"""What all of evoxai's estimators have in common: each is a thin shell around a plain model."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evoxai._core.control import SearchControl, StopReason
from evoxai._core.markup import html_text
from evoxai._core.settings import make_generator
from evoxai._core.types import ClassWeight, Floats, Labels, Seed, Table
from evoxai._model import Model, closeness
from evoxai._tables import TrainingSet, as_frame, has_names, warn_of_drift


class TableEstimator(BaseEstimator):
    """An estimator of raw tables, with categories and missing cells.

    A subclass writes ``_learn``, which sets the attribute that ``model_attribute`` names.
    """

    title: ClassVar[str]  # of the progress bar
    model_attribute: ClassVar[str]
    # The fitted attributes in a model file: those that it must have, and those that it may have.
    stored_attributes: ClassVar[tuple[str, ...]]
    optional_attributes: ClassVar[tuple[str, ...]] = ()
    # Settings that may hold functions or other objects, which the file then leaves out.
    transient_settings: ClassVar[tuple[str, ...]] = ()
    random_state: Seed
    n_jobs: int | None
    max_time: float | None
    verbose: bool
    stop_reason_: StopReason

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stop_reason_")

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The raw table: from pandas, polars or Arrow, or an array.
        y : array-like of shape (n_rows,)
            Class labels or, for a regressor, numbers.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        self.check_settings()
        with self.search_control() as control:
            table = _as_pandas_or_array(X)
            data = self._training_set(table, y, sample_weight)
            return self.fit_encoded(data, table, control)

    def fit_encoded(self, data: TrainingSet, X: Table, control: SearchControl) -> Self:
        """Learn from encoded rows, as a part of a larger fit. Of ``X`` only the columns count."""
        rng = make_generator(self.random_state)
        self._record_columns(X)
        self._learn(data, rng, control)
        if data.task.is_classification:
            self.classes_ = data.classes
        self.stop_reason_ = control.reason
        return self

    def predict(self, X: Table) -> Labels:
        """Return the class, or the number, for each row.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        values = self._encode(X)
        return self.plain_model().answers(values)

    def search_control(self) -> SearchControl:
        """Start the clock, the threads and the progress bar of a fit."""
        return SearchControl(self.title, self.n_jobs, self.max_time, self.verbose)

    def plain_model(self) -> Any:
        """Return the fitted rules, network or neuron."""
        check_is_fitted(self)
        return getattr(self, self.model_attribute)

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""

    def _training_set(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None) -> TrainingSet:
        raise NotImplementedError

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        raise NotImplementedError

    def _summary_html(self) -> str:
        raise NotImplementedError

    def _record_columns(self, X: Table) -> None:
        self.__dict__.pop("stop_reason_", None)  # A failed refit leaves no mix of two models.
        validate_data(self, _header(X), reset=True, skip_check_array=True)

    def _encode(self, X: Table) -> Floats:
        model: Model = self.plain_model()
        table = _as_pandas_or_array(X)
        validate_data(self, _header(table), reset=False, skip_check_array=True)
        values = model.schema.encode(table)
        warn_of_drift(model.schema, table, values, model.used)
        return values

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        return lambda: html_text(repr(self), tag="code") + self._summary_html()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


class TableClassifier(ClassifierMixin, TableEstimator):
    """A classifier of raw tables."""

    class_weight: ClassWeight

    def predict_proba(self, X: Table) -> Floats:
        """Return each row's probability for each of ``classes_``.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        values = self._encode(X)
        return self.plain_model().probabilities(values)

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. Unlike scikit-learn's, it takes fractions and intervals as labels.

        Parameters
        ----------
        X : DataFrame or array-like
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        return closeness(self.predict(X), y, sample_weight, is_numeric=False)

    def _training_set(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None) -> TrainingSet:
        data = TrainingSet.build(X, y, sample_weight, self.class_weight)
        present = data.classes[data.class_totals > 0].tolist()
        if len(present) < 2:
            raise ValueError(f"The target has only one class, {present[0]!r}; two are needed.")
        return data


class TableRegressor(RegressorMixin, TableEstimator):
    """A regressor of raw tables."""

    def _training_set(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None) -> TrainingSet:
        return TrainingSet.build(X, y, sample_weight, is_numeric=True)


def _as_pandas_or_array(X: Table) -> Table:
    """Convert another library's frame once, and not at each use."""
    if has_names(X):
        return as_frame(X)
    return X


def _header(X: Table) -> Table:
    """Return what scikit-learn needs to check columns. It takes only names that are all text."""
    frame = as_frame(X)
    if has_names(X) and all(isinstance(name, str) for name in frame.columns):
        return frame.iloc[:1].rename(columns=str)
    return np.empty((1, frame.shape[1]))
