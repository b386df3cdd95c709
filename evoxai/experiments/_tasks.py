"""A table with its target, and its folds."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import joblib
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    check_cv,
)

from evoxai._core.settings import check_count
from evoxai._core.types import Integers, Labels, Table
from evoxai._tables import as_frame, check_numbers, check_size, check_targets, has_names

Split: TypeAlias = tuple[Integers, Integers]
Splitter: TypeAlias = int | BaseCrossValidator | Iterable[Split]


@dataclass(frozen=True, eq=False)
class Task:
    """A table and its classes or, if ``is_numeric``, its numbers."""

    X: Table
    y: Labels
    is_numeric: bool = False

    @classmethod
    def checked(cls, X: Table, y: ArrayLike | None, is_numeric: bool) -> Self:
        """Check a user's table. A data frame stays of its own kind, for the user's estimators."""
        frame = as_frame(X)
        check_size(*frame.shape)
        targets = (check_numbers if is_numeric else check_targets)(y, len(frame))
        if len(np.unique(targets)) < 2:
            raise ValueError(
                f"The target has only one {'value' if is_numeric else 'class'}; two are needed."
            )
        return cls(X if has_names(X) or isinstance(X, np.ndarray) else frame, targets, is_numeric)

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
        return nw.from_native(table, eager_only=True)[rows].to_native(), self.y[rows]

    def split(
        self, cv: Splitter, n_repeats: int, seed: int, groups: ArrayLike | None = None
    ) -> list[Split]:
        """Return the training rows and the test rows of each fold."""
        check_count("n_repeats", n_repeats)
        codes = None if groups is None else _group_codes(groups, len(self.y))
        if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
            check_count("cv", cv, least=2)
            splitters = self._own_splitters(cv, n_repeats, seed, codes is not None)
        elif n_repeats != 1:
            raise ValueError("n_repeats applies only if cv is a number; pass a repeated splitter.")
        else:
            splitters = [_seeded(check_cv(cv), seed)]
        data = (self.X, self.y) if codes is None else (self.X, self.y, codes)
        positions = np.arange(len(self.y))
        splits = [
            (positions[train], positions[test])
            for splitter in splitters
            for train, test in splitter.split(*data)
        ]
        if not splits or not all(len(rows) for split in splits for rows in split):
            raise ValueError("cv must give folds that each have training rows and test rows.")
        if codes is not None and any(np.isin(codes[b], codes[a]).any() for a, b in splits):
            raise ValueError(
                "cv puts rows of one group on both sides of a fold. Pass a number of folds, or a "
                "splitter that keeps groups together, such as GroupKFold."
            )
        return splits

    def _own_splitters(self, n_folds: Any, n_repeats: int, seed: int, grouped: bool) -> list[Any]:
        if grouped:
            kind = GroupKFold if self.is_numeric else StratifiedGroupKFold
            shared = np.random.RandomState(seed)  # Each repeat draws on from it.
            return [kind(n_folds, shuffle=True, random_state=shared)] * n_repeats
        repeated = RepeatedKFold if self.is_numeric else RepeatedStratifiedKFold
        return [repeated(n_splits=n_folds, n_repeats=n_repeats, random_state=seed)]


def _group_codes(groups: ArrayLike, n_rows: int) -> Integers:
    names = np.asarray(groups, dtype=object)
    if names.shape != (n_rows,):
        raise ValueError(f"groups must name one group for each of the {n_rows} rows.")
    if (gaps := pd.isna(names)).any():
        raise ValueError(f"groups is missing (NaN) in {gaps.sum()} of the rows.")
    return pd.factorize(names, sort=True)[0]


def _seeded(splitter: Any, seed: int) -> Any:
    """Copy a splitter, and give it the seed if it would draw from NumPy's global state."""
    splitter = deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter
