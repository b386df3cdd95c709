"""What each column of a table holds, and its encoding as numbers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from evoxai._core.types import Floats, Scalar, Table
from evoxai.tables._limits import MAX_CATEGORIES, check_size

UNSEEN = -1.0
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
TIME_KINDS = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}


def as_frame(X: Table) -> pd.DataFrame:
    """View any table as a DataFrame. The columns of an array are named ``x0``, ``x1``, ..."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"The table has no {'columns' if len(X) else 'rows'}.")
        repeated = [name for name, count in Counter(map(str, X.columns)).items() if count > 1]
        if repeated:
            raise ValueError(f"More than one column is named {repeated[0]!r}.")
        return X
    from sklearn.utils import check_array  # Slow to import, and `evoxai predict` needs none of it.

    # NumPy would turn every number in a list of mixed rows into text.
    rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    array = check_array(rows, dtype=None, ensure_all_finite=False, input_name="X")
    return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)


def plain(value: object) -> Scalar:
    """Convert a cell or a label to a built-in type, which JSON and exports can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def spelling(value: object) -> str:
    """Spell a category so that 2, 2.0 and "2" agree, as do ``True`` and 1."""
    value = plain(value)
    return str(int(value)) if not isinstance(value, str) and value % 1 == 0 else str(value)


def unusable_reason(cells: pd.Series) -> str | None:
    """Say why no model can use a column, if that is so."""
    kind = dtypes.infer_dtype(cells)
    if kind in TIME_KINDS:
        return "holds dates or times; turn them into numbers or leave the column out"
    if kind == "complex":
        return "holds complex numbers"
    if kind not in _NUMBER_KINDS and (count := cells.astype(str).nunique()) > MAX_CATEGORIES:
        return f"has {count:,} categories; the limit is {MAX_CATEGORIES:,}"
    return None


@dataclass(frozen=True)
class Column:
    """A column of numbers, or of ``categories``, which are encoded by their position."""

    name: str
    categories: tuple[Scalar, ...] | None = None

    @classmethod
    def infer(cls, cells: pd.Series) -> Self:
        """Describe a column. Text, booleans, ``category`` and 0/1 columns are categories."""
        name = str(cells.name)
        if reason := unusable_reason(cells):
            raise ValueError(f"Column {name!r} {reason}.")
        if dtypes.infer_dtype(cells) in _NUMBER_KINDS:
            numbers = cls(name).encode(cells)
            zeros, ones = numbers == 0, numbers == 1
            is_flag = zeros.any() and ones.any() and (zeros | ones | np.isnan(numbers)).all()
            return cls(name, (0, 1) if is_flag else None)
        try:
            seen = cells.dropna().unique()
        except TypeError as error:
            raise TypeError(
                f"Column {name!r}: each cell of the argument must be a string or a number."
            ) from error
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
            return cls(name, tuple(map(plain, seen.sort_values())))
        values = dict.fromkeys(map(plain, seen))
        return cls(name, tuple(sorted(values, key=lambda value: (isinstance(value, str), value))))

    def decode(self, codes: Iterable[int]) -> list[Scalar]:
        """Return the categories with these codes."""
        return [(self.categories or ())[code] for code in codes]

    def encode(self, cells: pd.Series) -> Floats:
        """Return numbers or category codes, NaN where missing and ``UNSEEN`` for a new category."""
        if self.categories is not None:
            codes: dict[Scalar, int] = {}
            codes.update((spelling(value), code) for code, value in enumerate(self.categories))
            codes.update((value, code) for code, value in enumerate(self.categories))
            positions, seen = pd.factorize(cells)
            known = [codes.get(plain(value), codes.get(spelling(value), UNSEEN)) for value in seen]
            return np.array([*known, np.nan])[positions]
        if dtypes.infer_dtype(cells) in TIME_KINDS:
            raise ValueError(f"Column {self.name!r} must hold numbers, not dates or times.")
        try:
            numbers = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {self.name!r} must hold numbers: {error}.") from error
        if np.isinf(numbers).any():
            row = cells.index[np.isinf(numbers).argmax()]
            raise ValueError(f"Column {self.name!r} holds infinity in row {row}.")
        return numbers


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on; ``named`` if they came with names."""

    columns: tuple[Column, ...]
    named: bool

    @classmethod
    def infer(cls, frame: pd.DataFrame, named: bool) -> Self:
        """Describe a table."""
        check_size(*frame.shape)
        return cls(tuple(Column.infer(cells) for _, cells in frame.items()), named)

    @property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return [column.name for column in self.columns]

    def align(self, X: Table, wanted: Iterable[int]) -> dict[int, pd.Series]:
        """Find the wanted columns: by name where both sides have names, else by position."""
        frame = as_frame(X)
        by_name = {str(name): position for position, name in enumerate(frame.columns)}
        if not (self.named and isinstance(X, pd.DataFrame)):
            if frame.shape[1] != len(self.columns):
                raise ValueError(
                    f"X has {frame.shape[1]} columns, but the model has {len(self.columns)}."
                )
            by_name = {name: position for position, name in enumerate(self.names)}
        names = {index: self.columns[index].name for index in wanted}
        if absent := [name for name in names.values() if name not in by_name]:
            raise ValueError(f"The table lacks the columns {absent}.")
        return {index: frame.iloc[:, by_name[name]] for index, name in names.items()}

    def encode(self, X: Table, wanted: Iterable[int] | None = None) -> Floats:
        """Encode all columns, or the wanted ones, as an array of shape (columns, rows)."""
        aligned = self.align(X, range(len(self.columns)) if wanted is None else wanted)
        values = np.empty((len(aligned), len(as_frame(X))))
        for row, (index, cells) in zip(values, aligned.items(), strict=True):
            row[:] = self.columns[index].encode(cells)
        return values
