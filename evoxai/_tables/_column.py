"""What one column holds, and its encoding as numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from evoxai._core.records import Record, finite, typed
from evoxai._core.types import Floats, Integers, Scalar
from evoxai._tables._limits import MAX_CATEGORIES

UNSEEN = -1.0
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
TIME_KINDS = {"date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period"}


def plain(value: object) -> Scalar:
    """Convert a cell or a label to a built-in type, which JSON and exports can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def spelling(value: object) -> str:
    """Spell a category so that 2, 2.0 and "2" agree, as do ``True`` and 1."""
    value = plain(value)
    return str(int(value)) if not isinstance(value, str) and value % 1 == 0 else str(value)


def name_of(key: object) -> str:
    """Spell a column's name, which may be a number or the tuple of a MultiIndex."""
    return str(tuple(map(plain, key)) if isinstance(key, tuple) else key)


def unusable_reason(cells: pd.Series) -> str | None:
    """Say why no model can use a column, if that is so."""
    kind = dtypes.infer_dtype(cells)
    if kind in TIME_KINDS:
        return "holds dates or times; turn them into numbers or leave the column out"
    if kind == "complex":
        return "holds complex numbers"
    if kind in _NUMBER_KINDS or len(cells) <= MAX_CATEGORIES:
        return None
    if (count := (cells.astype(str) if "mixed" in kind else cells).nunique()) > MAX_CATEGORIES:
        return f"has {count:,} categories; the limit is {MAX_CATEGORIES:,}"
    return None


@dataclass(frozen=True)
class Column:
    """A column of numbers, or of ``categories``, which are encoded by their position.

    Of numbers it knows the training range, ``span``, and whether all were whole.
    """

    name: str
    categories: tuple[Scalar, ...] | None = None
    span: tuple[float, float] | None = None
    is_whole: bool = False

    @classmethod
    def infer(cls, cells: pd.Series) -> Self:
        """Describe a column. Text, booleans, ``category`` and 0/1 columns are categories."""
        return cls.read(cells)[0]

    @classmethod
    def read(cls, cells: pd.Series) -> tuple[Self, Floats]:
        """Describe a column and encode it."""
        name = name_of(cells.name)
        if reason := unusable_reason(cells):
            raise ValueError(f"Column {name!r} {reason}.")
        if dtypes.infer_dtype(cells) in _NUMBER_KINDS:
            numbers = cls(name).encode(cells)
            span = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
            if np.isnan(span[0]):
                return cls(name), numbers
            is_whole = not (np.floor(numbers) < numbers).any()
            is_flag = is_whole and span == (0, 1)
            return cls(name, (0, 1)) if is_flag else cls(name, None, span, is_whole), numbers
        try:
            positions, seen = pd.factorize(cells)
        except TypeError as error:
            raise TypeError(
                f"Column {name!r}: each cell of the argument must be a string or a number."
            ) from error
        if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
            values = list(map(plain, seen.sort_values()))
        else:
            values = sorted(set(map(plain, seen.tolist())), key=lambda v: (isinstance(v, str), v))
        column = cls(name, tuple(values))
        return column, column._by_position(positions, seen)

    def decode(self, codes: Iterable[int]) -> list[Scalar]:
        """Return the categories with these codes."""
        return [(self.categories or ())[code] for code in codes]

    def code(self, value: object) -> float:
        """Return a category's code, or ``UNSEEN``."""
        return self._codes.get(plain(value), self._codes.get(spelling(value), UNSEEN))

    @cached_property
    def _codes(self) -> dict[Scalar, int]:
        pairs = list(enumerate(self.categories or ()))
        return {spelling(value): code for code, value in pairs} | {v: code for code, v in pairs}

    def _by_position(self, positions: Integers, seen: pd.Index) -> Floats:
        return np.array([*map(self.code, seen.tolist()), np.nan])[positions]

    def encode(self, cells: pd.Series) -> Floats:
        """Return numbers or category codes, NaN where missing and ``UNSEEN`` for a new category."""
        if self.categories is not None:
            return self._by_position(*pd.factorize(cells))
        if dtypes.infer_dtype(cells) in TIME_KINDS:
            raise ValueError(f"Column {self.name!r} must hold numbers, not dates or times.")
        try:
            numbers = np.ascontiguousarray(cells.to_numpy(dtype=np.float64, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {self.name!r} must hold numbers: {error}.") from error
        if np.isinf(numbers).any():
            row = cells.index[np.isinf(numbers).argmax()]
            raise ValueError(f"Column {self.name!r} holds infinity in row {row}.")
        return numbers

    def to_record(self) -> Record:
        """Return the stored form."""
        if self.categories is not None:
            return {"name": self.name, "categories": self.categories}
        return {"name": self.name, "range": self.span, "whole": self.is_whole}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Read the stored form."""
        name = typed(record["name"], str)
        if "categories" in record:
            return cls(name, tuple(typed(v, str, int, float) for v in record["categories"]))
        if record["range"] is None:
            return cls(name)
        low, high = map(finite, record["range"])
        return cls(name, None, (low, high), typed(record["whole"], bool))
