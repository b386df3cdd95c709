"""A table with its target: one dataset of a comparison."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import joblib
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Integers, Labels, Table
from evoxai._tables import as_frame, check_numbers, check_size, check_targets, has_names


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A table and its classes or, if ``is_numeric``, its numbers."""

    X: Table
    y: Labels
    is_numeric: bool = False

    @classmethod
    def checked(cls, X: Table, y: ArrayLike | None, is_numeric: bool) -> Self:
        """Check a user's table. A data frame stays of its own kind, for the user's estimators."""
        frame = as_frame(X)
        check_size(*frame.shape)
        if is_numeric:
            targets = check_numbers(y, len(frame))
            noun = "value"
        else:
            targets = check_targets(y, len(frame))
            noun = "class"
        if len(np.unique(targets)) < 2:
            raise ValueError(f"The target has only one {noun}; two are needed.")
        if has_names(X) or isinstance(X, np.ndarray):
            return cls(X, targets, is_numeric)
        return cls(frame, targets, is_numeric)

    @property
    def classes(self) -> Labels:
        """The distinct classes, sorted. A number has none."""
        if self.is_numeric:
            return np.empty(0)
        return np.unique(self.y)

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes with any cell, name or dtype."""
        frame = as_frame(self.X)
        cells = pd.util.hash_pandas_object(frame, index=False).to_numpy()
        form = str([type(self.X), self.is_numeric, *frame.dtypes.items()])
        return joblib.hash((cells, form, repr(self.y.tolist())))

    def take(self, rows: Integers) -> tuple[Table, Labels]:
        """Return some rows and their targets."""
        if isinstance(self.X, pd.DataFrame | np.ndarray):
            return self.X.take(rows, axis=0), self.y[rows]
        table: Any = self.X
        frame = nw.from_native(table, eager_only=True)
        return frame[rows].to_native(), self.y[rows]
