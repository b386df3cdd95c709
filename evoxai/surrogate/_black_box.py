"""Asking any model for its answers, and understanding them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator

from evoxai._core.types import Labels, Table
from evoxai._tables import as_column
from evoxai.surrogate._event import Event
from evoxai.surrogate._inputs import InputForm
from evoxai.surrogate._outputs import (
    Answers,
    UnusableOutputs,
    are_quantities,
    check_one_answer,
    declared_kind,
    join_outputs,
)

_ROWS_AT_ONCE = 20_000  # A model may widen its input many times over.


class Predictor(Protocol):
    """Anything with a ``predict`` method."""

    def predict(self, X: Table, /) -> ArrayLike:
        """Return a class, a number or a row of scores for each row."""


BlackBox: TypeAlias = Predictor | Callable[[Table], ArrayLike]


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


def unfreeze(model: Any) -> Any:
    """Undo :func:`freeze`."""
    if isinstance(model, FrozenEstimator):
        return model.estimator
    return model


def owner_of(model: Any) -> Any:
    """Return the model that knows the classes and columns, also for ``forest.predict_proba``."""
    if hasattr(model, "predict"):
        return model
    return getattr(model, "__self__", model)


class Oracle:
    """A fitted black box, and the table on which it is imitated.

    If the event has a threshold, the answer is the positive class from that probability on.
    """

    def __init__(self, model: Any, X: Table, event: Event | None = None) -> None:
        self.model = model
        self.name = getattr(model, "__qualname__", type(model).__name__)
        self.event = event or Event()
        self._owner = owner_of(model)
        self._function = getattr(model, "predict", model)
        if self.event.threshold is not None and self._has_probabilities:
            self._function = self._owner.predict_proba
        self.form = InputForm(self._owner, X)
        self.frame = self.form.frame

    @classmethod
    def of_answers(cls, X: Table, answers: ArrayLike | None) -> Self:
        """Stand for a black box of which only its answers on this table are at hand."""
        oracle = cls(None, X)
        oracle._own_outputs = as_column(answers, len(oracle.frame))
        return oracle

    @property
    def classes(self) -> Labels | None:
        """The model's own list of classes, if it has one. A cut number gives 0 and 1."""
        if self._own_classes is None and self.event.threshold is not None:
            return np.arange(2)
        return self._own_classes

    @cached_property
    def gives_numbers(self) -> bool:
        """Whether the answers are quantities rather than classes."""
        if self.event.threshold is not None:
            return False
        kind = declared_kind(self._owner)
        if kind is not None:
            return kind == "regressor"
        return are_quantities(self._own_outputs)

    @property
    def cuts_probability(self) -> bool:
        """Whether there is a threshold, and on a probability rather than on another number."""
        if self.event.threshold is None or declared_kind(self._owner) == "regressor":
            return False
        return self.answers(with_probabilities=True).probabilities is not None

    def answers(
        self, rows: pd.DataFrame | None = None, with_probabilities: bool = False
    ) -> Answers:
        """Ask about some rows; by default, the table's own."""
        if rows is None:
            rows = self.frame
            outputs = self._own_outputs
        else:
            outputs = self._call(self._function, rows)
        with self._naming_the_black_box():
            answers = self._understand(outputs)
        if not with_probabilities:
            return Answers(answers.targets)
        gave_labels = outputs.ndim == 1 and self._own_classes is not None
        if gave_labels and self._has_probabilities:
            probabilities = self._call(self._owner.predict_proba, rows)
            return Answers(answers.targets, pd.DataFrame(probabilities, columns=self.classes))
        return answers

    def _understand(self, outputs: np.ndarray) -> Answers:
        classes = self.classes
        if classes is not None and self.event.threshold is not None:
            if outputs.ndim == 1 and self._own_classes is not None and len(classes) == 2:
                raise UnusableOutputs("gives no probabilities, which threshold needs")
            return self.event.cut(outputs, classes)
        if outputs.ndim == 2:
            if classes is None or len(classes) != outputs.shape[1]:
                classes = np.arange(outputs.shape[1])
            return Answers.of_scores(classes[outputs.argmax(axis=1)], outputs, classes)
        if classes is not None and _name_of(self._function) == "decision_function":
            return Answers(classes[np.where(outputs > 0, 1, 0)])
        return Answers(as_column(outputs, None))

    @property
    def _own_classes(self) -> Labels | None:
        classes = getattr(self._owner, "classes_", None)
        if classes is None or len(classes) == 0:  # CatBoost's regressor has an empty list.
            return None
        if np.ndim(classes[0]) > 0:  # There is a list for each of several targets.
            return None
        return np.asarray(classes)

    @property
    def _has_probabilities(self) -> bool:
        is_predict = hasattr(self.model, "predict") or _name_of(self._function) == "predict"
        return is_predict and hasattr(self._owner, "predict_proba")

    @cached_property
    def _own_outputs(self) -> np.ndarray:
        return self._call(self._function, self.frame)

    def _call(self, function: Callable[[Table], Any], rows: pd.DataFrame) -> np.ndarray:
        method = _name_of(function)
        batches = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            table = self.form.convert(rows.iloc[start : start + _ROWS_AT_ONCE], method)
            batches.append(function(table))
        with self._naming_the_black_box():
            outputs = join_outputs(batches, len(rows))
            check_one_answer(outputs, self._owner, method)
        return outputs

    @contextmanager
    def _naming_the_black_box(self) -> Iterator[None]:
        try:
            yield
        except UnusableOutputs as fault:
            raise ValueError(f"The black box ({self.name}) {fault}.") from None


def _name_of(function: object) -> str:
    return getattr(function, "__name__", "")
