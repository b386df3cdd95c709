"""Giving a black box its rows in the form that it was trained on."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Table
from evoxai._tables import as_frame, has_names, like


class InputForm:
    """The user's table as a data frame, and the way back to what the black box takes.

    Attributes
    ----------
    frame : DataFrame
        The table. An array's columns get the names that the black box knows.
    is_named : bool
        Whether the names are real ones, rather than ``x0``, ``x1``, ...
    """

    def __init__(self, model: Any, X: Table) -> None:
        self._model = model
        self._X = X
        self._names = list(getattr(model, "feature_names_in_", ()))
        self.frame = as_frame(X)
        self.is_named = has_names(X)
        if not self.is_named and len(self._names) == self.frame.shape[1]:
            self.frame = self.frame.infer_objects().set_axis(self._names, axis=1)
            self.is_named = True

    def convert(self, rows: pd.DataFrame) -> Table:
        """Return rows like those of ``frame`` as a copy, which the black box may change."""
        rows = rows.copy()
        if not self.is_named:
            return np.array(like(self._X, rows.infer_objects()))
        if not has_names(self._X):
            return rows
        if self._wants_array(rows):
            return rows.to_numpy(copy=True)
        if set(self._names) == set(rows.columns):
            rows = rows[self._names]
        return like(self._X, rows)

    def _wants_array(self, rows: pd.DataFrame) -> bool:
        """Tell whether the black box was trained on an array, and would warn of names."""
        knows_only_width = hasattr(self._model, "n_features_in_") and not self._names
        has_text_names = rows.columns.inferred_type == "string"
        return knows_only_width and has_text_names and isinstance(self._X, pd.DataFrame)
