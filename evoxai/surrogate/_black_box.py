"""Asking any model for its answers, in the form that it was trained on."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Labels, Table
from evoxai.tables._schema import as_frame

_ROWS_AT_ONCE = 20_000


class Predictor(Protocol):
    """Anything with a ``predict`` method."""

    def predict(self, X: Table, /) -> ArrayLike:
        """Return a class for each row."""


BlackBox: TypeAlias = Predictor | Callable[[Table], ArrayLike]


def check_black_box(model: object) -> None:
    """Refuse what cannot answer."""
    if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
        raise TypeError(f"The black box must have a predict method or be a function: {model!r}.")


def ask(model: BlackBox, X: Table) -> Labels:
    """Return the model's class for each row; for a row of scores, the position of the highest."""
    predict = model.predict if hasattr(model, "predict") else model
    table = _as_trained(model, X)
    rows = table.iloc if isinstance(table, pd.DataFrame) else table
    # Copies of a few rows at a time, because a model may change its input, or widen it.
    batches = (rows[at : at + _ROWS_AT_ONCE].copy() for at in range(0, len(table), _ROWS_AT_ONCE))
    answers = np.concatenate([np.atleast_1d(np.asarray(predict(batch))) for batch in batches])
    if len(answers) != len(table):
        raise ValueError(f"The black box gave {len(answers)} answers for {len(table)} rows.")
    if answers.ndim == 2:
        return answers[:, 0] if answers.shape[1] == 1 else answers.argmax(axis=1)
    return answers


def _as_trained(model: BlackBox, X: Table) -> pd.DataFrame | np.ndarray:
    frame = as_frame(X)
    names = list(getattr(model, "feature_names_in_", ()))
    if not isinstance(X, pd.DataFrame):
        frame = frame.infer_objects()
        if len(names) == frame.shape[1]:
            return frame.set_axis(names, axis=1)
        return X if isinstance(X, np.ndarray) else frame.to_numpy()
    if names and set(names) == set(X.columns):
        return X if names == list(X.columns) else X[names]
    was_array = not names and hasattr(model, "n_features_in_")
    return X.to_numpy() if was_array and X.columns.inferred_type == "string" else X
