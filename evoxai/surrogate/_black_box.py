"""Asking any model for its answers, and understanding them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator

from evoxai._core.types import Floats, Labels, Table
from evoxai._tables import as_column
from evoxai.surrogate._inputs import InputForm
from evoxai.surrogate._outputs import (
    UnusableOutputs,
    are_probabilities,
    are_quantities,
    check_one_answer,
    join_outputs,
)

_ROWS_AT_ONCE = 20_000  # A model may widen its input many times over.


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
    can_answer = hasattr(model, "predict") or callable(model)
    if isinstance(model, type) or not can_answer:
        raise TypeError(f"The black box must have a predict method or be a function: {model!r}.")


def freeze(model: Any) -> Any:
    """Wrap a fitted black box, so that it is neither cloned nor fitted again."""
    if hasattr(model, "fit") and not isinstance(model, FrozenEstimator):
        return FrozenEstimator(model)
    return model


class Oracle:
    """A fitted black box, and the table on which it is imitated.

    With a ``threshold``, its answer is the second class from that probability on.
    """

    def __init__(self, model: Any, X: Table, threshold: float | None = None) -> None:
        self.model = model
        self.name = getattr(model, "__qualname__", type(model).__name__)
        self._threshold = threshold
        self._function = getattr(model, "predict", model)
        self._owner = model
        if not hasattr(model, "predict"):
            # A method such as `forest.predict_proba` knows its classes through its owner.
            self._owner = getattr(model, "__self__", model)
        if threshold is not None and self._has_probabilities:
            self._function = self._owner.predict_proba
        self._form = InputForm(self._owner, X)
        self.frame = self._form.frame
        self.is_named = self._form.is_named

    @property
    def classes(self) -> Labels | None:
        """The model's own list of classes, if it has one."""
        classes = getattr(self._owner, "classes_", None)
        if classes is None or np.ndim(classes[0]) > 0:  # A list for each of several targets.
            return None
        return np.asarray(classes)

    @cached_property
    def gives_numbers(self) -> bool:
        """Whether the answers are quantities rather than classes."""
        if self._threshold is not None:
            return False
        owner = self._owner
        if isinstance(owner, BaseEstimator) and (is_regressor(owner) or is_classifier(owner)):
            return is_regressor(owner)
        return are_quantities(self._own_outputs)

    def answers(
        self, rows: pd.DataFrame | None = None, with_probabilities: bool = False
    ) -> Answers:
        """Ask about some rows; by default, the table's own."""
        if rows is None:
            rows = self.frame
            outputs = self._own_outputs
        else:
            outputs = self._call(self._function, rows)
        answers = self._understand(outputs)
        if not with_probabilities:
            return Answers(answers.targets)
        gave_labels = outputs.ndim == 1 and self.classes is not None
        if gave_labels and self._has_probabilities:
            probabilities = self._call(self._owner.predict_proba, rows)
            return Answers(answers.targets, pd.DataFrame(probabilities, columns=self.classes))
        return answers

    def _understand(self, outputs: np.ndarray) -> Answers:
        if self._threshold is not None:
            return self._cut(outputs, self._threshold)
        if outputs.ndim == 2:
            return self._highest(outputs)
        if self.classes is not None and _name_of(self._function) == "decision_function":
            return Answers(self.classes[np.where(outputs > 0, 1, 0)])
        return Answers(as_column(outputs, None))

    def _highest(self, scores: Floats) -> Answers:
        """Answer with the class that scores highest, or else with its position."""
        classes = self.classes
        if classes is None or len(classes) != scores.shape[1]:
            classes = np.arange(scores.shape[1])
        return _with_probabilities(classes[scores.argmax(axis=1)], scores, classes)

    def _cut(self, outputs: Floats, threshold: float) -> Answers:
        """Answer with the second class where its probability, or a number, reaches a threshold."""
        classes = self.classes
        is_one_column = outputs.ndim == 1
        gives_labels = classes is not None and is_one_column
        if classes is None:
            classes = np.arange(2)
        if len(classes) != 2 or outputs.shape[1:] not in [(), (2,)]:
            raise self._refusal("has more than two classes, so threshold has no meaning")
        if gives_labels or outputs.dtype.kind not in "iuf":
            raise self._refusal("gives no probabilities, which threshold needs")
        if is_one_column:
            risk = outputs
        elif 0 < threshold < 1:
            risk = outputs[:, 1]
        else:
            raise ValueError(f"threshold is a probability between 0 and 1, not {threshold!r}.")
        positions = np.where(risk >= threshold, 1, 0)
        return _with_probabilities(classes[positions], np.column_stack([1 - risk, risk]), classes)

    @property
    def _has_probabilities(self) -> bool:
        is_predict = hasattr(self.model, "predict") or _name_of(self._function) == "predict"
        return is_predict and hasattr(self._owner, "predict_proba")

    @cached_property
    def _own_outputs(self) -> np.ndarray:
        return self._call(self._function, self.frame)

    def _call(self, function: Callable[[Table], Any], rows: pd.DataFrame) -> np.ndarray:
        batches = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            table = self._form.convert(rows.iloc[start : start + _ROWS_AT_ONCE])
            batches.append(function(table))
        try:
            outputs = join_outputs(batches, len(rows))
            check_one_answer(outputs, self._owner, _name_of(function))
        except UnusableOutputs as fault:
            raise self._refusal(str(fault)) from None
        return outputs

    def _refusal(self, fault: str) -> ValueError:
        return ValueError(f"The black box ({self.name}) {fault}.")


def _name_of(function: object) -> str:
    return getattr(function, "__name__", "")


def _with_probabilities(targets: Labels, scores: Floats, classes: Labels) -> Answers:
    """Keep the scores beside the answers, if they are probabilities."""
    if are_probabilities(scores):
        return Answers(targets, pd.DataFrame(scores, columns=classes))
    return Answers(targets)
