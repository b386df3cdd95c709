"""A table's columns: finding them, encoding them, and writing changed rows back."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evoxai._core.records import Record, typed
from evoxai._core.types import Floats, Integers, Table
from evoxai._tables._column import Column, name_of
from evoxai._tables._frames import as_frame, has_names
from evoxai._tables._limits import check_size


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on.

    Attributes
    ----------
    named : bool
        Whether they came with names.
    left_out : tuple of int
        The positions, in the user's table, of further columns that no model can use.
    complete : bool
        False for written rules, which know only the columns and categories that they name.
    percent_as_fraction : bool
        Whether the text ``90%`` is 0.9 to this model, rather than 90.
    """

    columns: tuple[Column, ...]
    named: bool
    left_out: tuple[int, ...] = ()
    complete: bool = True
    percent_as_fraction: bool = True

    @classmethod
    def infer(cls, frame: pd.DataFrame, named: bool) -> Self:
        """Describe a table."""
        return cls.read(frame, named)[0]

    @classmethod
    def read(
        cls, frame: pd.DataFrame, named: bool, left_out: Collection[int] = ()
    ) -> tuple[Self, Floats]:
        """Describe a table, and encode it as an array of shape (columns, rows)."""
        check_size(*frame.shape)
        kept = [cells for at, (_, cells) in enumerate(frame.items()) if at not in left_out]
        columns, values = [], np.empty((len(kept), len(frame)))
        for row, cells in zip(values, kept, strict=True):
            column, row[:] = Column.read(cells)
            columns.append(column)
        return cls(tuple(columns), named, tuple(left_out)), values

    @property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return [column.name for column in self.columns]

    def find(self, name: object, setting: str) -> int:
        """Return the position of the column that a setting names."""
        if name_of(name) not in self.names:
            raise ValueError(f"{setting} names {name!r}, which is not among {self.names}.")
        return self.names.index(name_of(name))

    def locate(self, X: Table, wanted: Iterable[int]) -> dict[int, int]:
        """Find the wanted columns in ``X``: by name where both sides have names, else by place."""
        frame = as_frame(X)
        places = {name_of(name): place for place, name in enumerate(frame.columns)}
        if self.complete and not (self.named and has_names(X)):
            skipped = () if len(places) == len(self.columns) else self.left_out
            if len(places) != (width := len(self.columns) + len(skipped)):
                raise ValueError(f"X has {len(places)} columns, but the model has {width}.")
            kept = (place for place in range(width) if place not in skipped)
            places = dict(zip(self.names, kept, strict=True))
        names = {index: self.columns[index].name for index in wanted}
        if absent := [name for name in names.values() if name not in places]:
            raise ValueError(f"The table lacks the columns {absent}.")
        return {index: places[name] for index, name in names.items()}

    def encode(self, X: Table, wanted: Iterable[int] | None = None) -> Floats:
        """Encode a table with the shape (columns, rows). Columns that are not wanted stay 0."""
        frame = as_frame(X)
        wanted = range(len(self.columns)) if wanted is None else wanted
        values = np.zeros((len(self.columns), len(frame)))  # Untouched zeros take no memory.
        for index, place in self.locate(frame if has_names(X) else X, wanted).items():
            values[index] = self.columns[index].encode(frame.iloc[:, place])
        return values

    def write(
        self, frame: pd.DataFrame, values: Floats, origins: Integers, changed: Floats
    ) -> pd.DataFrame:
        """Undo :meth:`encode` for changed copies of the rows ``origins``, in the table's dtypes.

        ``values`` is the encoded ``frame``. A new category must occur somewhere in it.
        """
        rows = frame.iloc[origins].copy()
        places = [place for place in range(frame.shape[1]) if place not in self.left_out]
        for column, place, old, new in zip(self.columns, places, values, changed, strict=True):
            cells = frame.iloc[:, place]
            if column.categories is None:
                rows.isetitem(place, pd.Series(new, rows.index).astype(cells.dtype))
            else:
                codes, first_rows = np.unique(old, return_index=True)
                donors = first_rows[np.searchsorted(codes, new)]
                rows.isetitem(place, cells.iloc[donors].set_axis(rows.index))
        return rows

    def to_record(self) -> Record:
        """Return the stored form."""
        return {
            "columns": [column.to_record() for column in self.columns],
            "named": self.named,
            "left_out": self.left_out,
            "complete": self.complete,
            "percent_as_fraction": self.percent_as_fraction,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Read the stored form."""
        return cls(
            tuple(map(Column.from_record, record["columns"])),
            typed(record["named"], bool),
            tuple(typed(place, int) for place in record["left_out"]),
            typed(record["complete"], bool),
            typed(record["percent_as_fraction"], bool),
        )
