"""What all of evoxai's estimators have in common."""

from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evoxai._core.control import StopReason
from evoxai._core.types import ClassWeight, Floats, Labels, Seed, Table
from evoxai.tables._schema import Schema, as_frame
from evoxai.tables._training import TrainingSet


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of raw tables, with categories and missing cells."""

    class_weight: ClassWeight
    random_state: Seed
    n_jobs: int | None
    max_time: float | None
    verbose: bool
    classes_: Labels
    stop_reason_: StopReason
    _schema: Schema

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stop_reason_")

    def predict(self, X: Table) -> Labels:
        """Return the class of each row.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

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
        return self._probabilities(self._encode(X))

    def _probabilities(self, values: Floats) -> Floats:
        raise NotImplementedError

    def _summary_html(self) -> str:
        raise NotImplementedError

    def _check_columns(self, X: Table, *, reset: bool) -> None:
        """Record the number and names of the columns, or compare with the record."""
        if reset:
            self.__dict__.pop("stop_reason_", None)  # A failed refit leaves no mix of two models.
        else:
            check_is_fitted(self)
        frame = as_frame(X)
        shaped = frame if isinstance(X, pd.DataFrame) else np.empty((1, frame.shape[1]))
        validate_data(self, shaped, reset=reset, skip_check_array=True)

    def _training_set(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None) -> TrainingSet:
        data = TrainingSet.build(X, y, sample_weight, self.class_weight)
        if len(present := data.classes[data.class_totals > 0].tolist()) < 2:
            raise ValueError(f"The target has only one class, {present[0]!r}; two are needed.")
        self._adopt(X, data)
        return data

    def _adopt(self, X: Table, data: TrainingSet) -> None:
        self._check_columns(X, reset=True)
        self._schema, self.classes_ = data.schema, data.classes

    def _encode(self, X: Table) -> Floats:
        self._check_columns(X, reset=False)
        return self._schema.encode(X)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        return lambda: f"<div><code>{escape(repr(self))}</code>{self._summary_html()}</div>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
