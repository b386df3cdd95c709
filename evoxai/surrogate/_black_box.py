"""Asking any model for its answers, in the form that it was trained on, and understanding them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from evoxai._core.types import Floats, Labels, Table
from evoxai._tables import as_column, as_frame, has_names, is_continuous, like

_ROWS_AT_ONCE = 20_000


class Predictor(Protocol):
    """Anything with a ``predict`` method."""

    def predict(self, X: Table, /) -> ArrayLike:
        """Return a class, a number or a row of scores for each row."""


BlackBox: TypeAlias = Predictor | Callable[[Table], ArrayLike]


class Answers(NamedTuple):
    """A class or a number per row, and a column of probabilities per class if they are known."""

    targets: Labels
    probabilities: pd.DataFrame | None = None


def check_black_box(model: object) -> None:
    """Refuse what cannot answer."""
    if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
        raise TypeError(f"The black box must have a predict method or be a function: {model!r}.")


class Oracle:
    """A fitted black box, and the table on which it is imitated.

    With a ``threshold``, its answer is the second class from that probability on.
    """

    def __init__(self, model: Any, X: Table, threshold: float | None = None) -> None:
        self.model = model
        self._X = X
        self._threshold = threshold
        # A method such as `forest.predict_proba` knows its classes and columns through its owner.
        self._owner = model if hasattr(model, "predict") else getattr(model, "__self__", model)
        self._function = getattr(model, "predict", model)
        if threshold is not None and self._has_probabilities:
            self._function = self._owner.predict_proba
        self.name = getattr(model, "__qualname__", type(model).__name__)
        self._names = list(getattr(self._owner, "feature_names_in_", ()))
        self.frame = as_frame(X)
        self.is_named = has_names(X) or len(self._names) == self.frame.shape[1]
        if self.is_named and not has_names(X):
            self.frame = self.frame.infer_objects().set_axis(self._names, axis=1)

    @property
    def classes(self) -> Labels | None:
        """The model's own list of classes, if it has one."""
        classes = getattr(self._owner, "classes_", None)
        return None if classes is None or np.ndim(classes[0]) else np.asarray(classes)

    @cached_property
    def gives_numbers(self) -> bool:
        """Whether the answers are quantities rather than classes."""
        if self._threshold is not None:
            return False
        owner = self._owner
        if isinstance(owner, BaseEstimator) and (is_regressor(owner) or is_classifier(owner)):
            return is_regressor(owner)
        outputs = self._real_outputs
        if outputs.ndim > 1 or outputs.dtype.kind not in "iuf":
            return False
        # A shallow tree gives only a few probabilities or means. Grades such as 1.5 are classes.
        are_grades = outputs.max() > 1 and (outputs.round(2) == outputs).all()
        return is_continuous(outputs) or bool((outputs % 1).any() and not are_grades)

    def answers(
        self, rows: pd.DataFrame | None = None, with_probabilities: bool = False
    ) -> Answers:
        """Ask about some rows; by default, the table's own."""
        outputs = self._real_outputs if rows is None else self._call(self._function, rows)
        if self._threshold is not None:
            return self._cut(outputs, self._threshold)
        classes = self.classes
        if outputs.ndim == 2:
            if classes is None or len(classes) != outputs.shape[1]:
                classes = np.arange(outputs.shape[1])
            known = pd.DataFrame(outputs, columns=classes) if _are_shares(outputs) else None
            return Answers(classes[outputs.argmax(axis=1)], known)
        if classes is not None and self._method == "decision_function":
            return Answers(classes[(outputs > 0).astype(int)])
        if not (with_probabilities and self._has_probabilities and classes is not None):
            return Answers(as_column(outputs, None))
        shares = self._call(self._owner.predict_proba, self.frame if rows is None else rows)
        return Answers(as_column(outputs, None), pd.DataFrame(shares, columns=classes))

    def _cut(self, outputs: Floats, threshold: float) -> Answers:
        classes = self.classes if self.classes is not None else np.arange(2)
        if len(classes) != 2 or outputs.shape[1:] not in [(), (2,)]:
            raise self._refusal("has more than two classes, so threshold has no meaning")
        risk = outputs[:, 1] if outputs.ndim == 2 else outputs
        if risk.dtype.kind not in "iuf" or (self.classes is not None and outputs.ndim == 1):
            raise self._refusal("gives no probabilities, which threshold needs")
        shares = np.column_stack([1 - risk, risk])
        if not 0 < threshold < 1 and outputs.ndim == 2:
            raise ValueError(f"threshold is a probability between 0 and 1, not {threshold!r}.")
        known = pd.DataFrame(shares, columns=classes) if _are_shares(shares) else None
        return Answers(classes[(risk >= threshold).astype(int)], known)

    @property
    def _method(self) -> str:
        return getattr(self._function, "__name__", "")

    @property
    def _has_probabilities(self) -> bool:
        is_predict = hasattr(self.model, "predict") or self._method == "predict"
        return is_predict and hasattr(self._owner, "predict_proba")

    @cached_property
    def _real_outputs(self) -> np.ndarray:
        return self._call(self._function, self.frame)

    def _call(self, function: Callable[[Table], Any], rows: pd.DataFrame) -> np.ndarray:
        # Copies of a few rows at a time, because a model may change its input, or widen it.
        starts = range(0, len(rows), _ROWS_AT_ONCE)
        parts = [function(self._as_trained(rows.iloc[at : at + _ROWS_AT_ONCE])) for at in starts]
        if any(issparse(part) or np.ndim(part) > 2 for part in parts):
            raise self._refusal("gives several answers for each row; explain one at a time")
        outputs = np.concatenate([np.atleast_1d(np.asarray(part)) for part in parts])
        if len(outputs) != len(rows):
            raise self._refusal(f"gave {len(outputs)} answers for {len(rows)} rows")
        if n_gaps := pd.isna(outputs).reshape(len(rows), -1).any(axis=1).sum():
            raise self._refusal(f"gave NaN, or no answer, for {n_gaps:,} of {len(rows):,} rows")
        if outputs.shape[1:] == (1,):
            return outputs[:, 0]
        if outputs.ndim == 2 and self._is_multilabel(outputs, getattr(function, "__name__", "")):
            raise self._refusal(
                "gives several labels or numbers for each row; explain one at a time"
            )
        return outputs

    def _is_multilabel(self, outputs: np.ndarray, method: str) -> bool:
        """Tell several answers per row from one answer's scores."""
        if outputs.dtype.kind not in "biuf":
            return True
        if method == "predict_proba" or np.isin(outputs, (0, 1)).all():
            return not _are_shares(outputs)
        return (
            method == "predict"
            and isinstance(self._owner, BaseEstimator)
            and (is_regressor(self._owner) or outputs.dtype.kind != "f")
        )

    def _as_trained(self, rows: pd.DataFrame) -> Table:
        rows, X = rows.copy(), self._X
        if not has_names(X):
            return rows if self.is_named else np.array(like(X, rows.infer_objects()))
        if (
            not self._names
            and hasattr(self._owner, "n_features_in_")
            and isinstance(X, pd.DataFrame)
        ):
            return rows.to_numpy(copy=True) if rows.columns.inferred_type == "string" else rows
        is_reordered = set(self._names) == set(rows.columns) and self._names != list(rows.columns)
        return like(X, rows[self._names] if is_reordered else rows)

    def _refusal(self, fault: str) -> ValueError:
        return ValueError(f"The black box ({self.name}) {fault}.")


def _are_shares(outputs: np.ndarray) -> bool:
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=1e-3))
