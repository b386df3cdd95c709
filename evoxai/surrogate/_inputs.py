"""Giving a black box its rows as it was trained on them: order, names, categories and dtypes."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Table
from evoxai._tables import as_frame, has_names, like
from evoxai.surrogate._categories import doubt_on_categories
from evoxai.surrogate._libraries import trained_inputs


class InputForm:
    """The user's table as a data frame, and the way from there to what the black box takes.

    Attributes
    ----------
    X : table
        As the user gave it.
    frame : DataFrame
        An array's columns have the names that the black box knows, and what that takes as
        categories has the dtype ``category``.
    is_named : bool
        Whether the names are real ones, rather than ``x0``, ``x1``, ...
    unread : list
        The columns that the black box does not take.
    doubts : list of str
        What cannot be told about its training. Each completes "The black box ...".
    """

    def __init__(self, model: Any, X: Table) -> None:
        self.X = X
        self.frame = as_frame(X)
        self.is_named = has_names(X)
        self.doubts: list[str] = []
        self._trained = trained_inputs(model)
        if not self.is_named:
            self.frame = self.frame.infer_objects()
            if len(self._trained.names) == self.frame.shape[1]:
                self.frame = self.frame.set_axis(self._trained.names, axis=1)
                self.is_named = True

        self._columns = self._find_columns()
        read = set(self._columns)
        self.unread = [name for name in self.frame.columns if name not in read]
        self._categories = self._trained.categories(self.frame[self._columns])
        for position, trained in self._categories.items():
            name = self._columns[position]
            self.frame = self.frame.astype({name: "category"})
            doubt = doubt_on_categories(self.frame[name], trained)
            if doubt is not None:
                self.doubts.append(doubt)

    def convert(self, rows: pd.DataFrame, method: str) -> Any:
        """Return rows like those of ``frame`` as the argument of one of the black box's methods."""
        rows = rows[self._columns].copy()  # The black box may change its input.
        rows = self._trained.prepare(rows, self._categories)
        return self._trained.wrap(self._as_trained_kind(rows), method)

    def _as_trained_kind(self, rows: pd.DataFrame) -> Table:
        """Choose between an array, a pandas frame and the user's own kind of table."""
        if self._is_trained_on_array:
            return rows.to_numpy(copy=True)
        if self._trained.is_booster:
            return rows
        if has_names(self.X):
            return like(self.X, rows)
        if self.is_named:
            return rows
        return np.array(like(self.X, rows))

    @property
    def _is_trained_on_array(self) -> bool:
        if self._trained.names or self._trained.width is None:
            return False
        # scikit-learn records no names unless they are text, so those of training may be these.
        has_text_names = self.frame.columns.inferred_type == "string"
        return self._trained.is_booster or (has_text_names and has_names(self.X))

    def _find_columns(self) -> list[Any]:
        """Return the table's columns that the black box takes, in the order of its training."""
        columns = list(self.frame.columns)
        names = self._trained.names
        if not (names and self.is_named):
            return self._by_position()
        by_stored_name = {self._trained.stored_name(column): column for column in columns}
        absent = [name for name in names if name not in by_stored_name]
        if not absent:
            return [by_stored_name[name] for name in names]
        if not self._trained.is_booster:  # It checks names itself, and may not need them all.
            return columns
        if absent == names and len(columns) == len(names):
            return self._by_position()
        raise ValueError(f"The black box was trained on {absent}, which the table lacks.")

    def _by_position(self) -> list[Any]:
        columns = list(self.frame.columns)
        width = self._trained.width
        if width is None:
            return columns
        if len(columns) != width:
            raise ValueError(
                f"The black box was trained on {width} columns, but the table has {len(columns)}."
            )
        if has_names(self.X) and columns != list(range(len(columns))):
            self.doubts.append(
                "does not know these columns by name, so it gets them in the table's order. Its "
                "answers are right only if that was the order in training"
            )
        return columns
