"""A user's rows as a search sees them, with their one-hot groups."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Integers
from evoxai._tables import (
    UNSEEN,
    Column,
    OneHotGroup,
    as_frame,
    as_table,
    find_one_hot_groups,
    has_names,
    name_of,
    plain,
)
from evoxai.rules._counterfactuals._writing import write_cells
from evoxai.rules._model import ReadableModel, Threshold

_ENOUGH_TO_SHOW_A_GROUP = 20  # rows; in fewer, flags may never meet by chance


class Flag(NamedTuple):
    """A column of a one-hot group, with its two encoded values."""

    column: int
    off: float
    on: float

    @property
    def is_on(self) -> Threshold:
        """The condition that holds where the flag is on."""
        return Threshold(self.column, "=", self.on)


class FlagGroup(NamedTuple):
    """Flags of which at least ``fewest_on``, and at most one, are on in a valid row."""

    flags: list[Flag]
    fewest_on: int

    def is_valid(self, row: Floats) -> bool:
        """Tell whether an encoded row has a valid code."""
        if any(row[flag.column] not in (flag.off, flag.on) for flag in self.flags):
            return False
        return self.fewest_on <= sum(row[flag.column] == flag.on for flag in self.flags) <= 1


class EditableRows:
    """The columns of a table that a search may read or change, each under its position.

    Those are the columns that the rules use, the rest of their one-hot ``groups`` and, if asked
    for, all others. Positions are the schema's; flags that written rules do not name come after.
    ``values`` holds the encoded cells, with the shape (positions, rows).
    """

    def __init__(self, model: ReadableModel, rows: Any, *, with_all_columns: bool) -> None:
        X = as_table(rows)
        model.read(X)  # for its checks and warnings
        schema = model.schema
        self._given = as_frame(X)
        given_names = [name_of(name) for name in self._given.columns]
        self.known_names = [*given_names, *schema.names]
        self.frame = self._given
        if schema.named and not has_names(X) and len(given_names) == len(schema.columns):
            self.frame = self.frame.set_axis(schema.names, axis=1)

        present = schema.present(X)
        self._places = schema.locate(X, present)
        self._known = list(schema.columns)
        self._is_complete = schema.complete
        self.cells: dict[int, pd.Series] = {}
        self.columns: dict[int, Column] = {}
        for index in present if with_all_columns else model.used:
            self._include(index)

        self.groups: list[FlagGroup] = []
        if schema.summary is not None:
            self._include_groups(list(schema.summary.one_hot_groups))
        elif not schema.goes_by_place(X):
            self._include_groups(_groups_in(self._given))

        self.values = np.zeros((len(self._known), len(self.frame)))
        for index, column in self.columns.items():
            self.values[index] = column.encode(self.cells[index])

    def changed_copies(self, origins: Integers, changed: Floats) -> pd.DataFrame:
        """Return the rows at the positions ``origins``, with the ``changed`` encoded values."""
        frame = self.frame.iloc[origins].copy()
        for index, column in self.columns.items():
            is_changed = (changed[index] != self.values[index, origins]) & ~np.isnan(changed[index])
            if is_changed.any():
                cells = self.cells[index].iloc[origins]
                written = write_cells(column, cells, changed[index], is_changed)
                frame.isetitem(self._places[index], written)
        return frame

    def _include(self, index: int) -> None:
        self.cells[index] = self._given.iloc[:, self._places[index]]
        self.columns[index] = self._known[index]
        if not self._is_complete:
            self.columns[index] = _with_other_categories(self._known[index], self.cells[index])

    def _include_groups(self, groups: list[OneHotGroup]) -> None:
        """Add the whole of each group of which a column may change."""
        included = {column.name for column in self.columns.values()}
        given_names = [name_of(name) for name in self._given.columns]
        for group in groups:
            if included.isdisjoint(group.names):
                continue
            flags = []
            for name in group.names:
                if all(column.name != name for column in self._known):
                    self._places[len(self._known)] = given_names.index(name)
                    self._known.append(Column(name, (0, 1)))
                index = [column.name for column in self._known].index(name)
                if index in self._places:
                    self._include(index)
                    off, on = self.columns[index].encode(pd.Series([0, 1])).tolist()
                    flags.append(Flag(index, off, on))
            # If the table lacks some of the flags, one of those may be the one that is on.
            is_complete = group.is_complete and len(flags) == len(group.names)
            self.groups.append(FlagGroup(flags, fewest_on=int(is_complete)))


def _groups_in(frame: pd.DataFrame) -> list[OneHotGroup]:
    """Find the groups in the rows themselves, for rules that know nothing of their training."""
    if len(frame) < _ENOUGH_TO_SHOW_A_GROUP:
        return []
    flags = {}
    for name, cells in frame.items():
        if cells.dtype.kind in "biuf" and cells.isin([0, 1]).all() and not cells.all():
            flags[name_of(name)] = cells.to_numpy(dtype=bool)
    return find_one_hot_groups(flags)


def _with_other_categories(column: Column, cells: pd.Series) -> Column:
    """Add the table's categories, and a flag's other side, to those that written rules name."""
    if column.categories is None:
        return column
    others = [plain(cell) for cell in cells.dropna().unique()]
    is_flag = bool(column.categories) and {*column.categories, *others} <= {0, 1}
    if is_flag:
        flag_type = type(column.categories[0])
        others += [flag_type(0), flag_type(1)]
    new = dict.fromkeys(value for value in others if column.code(value) == UNSEEN)
    return replace(column, categories=(*column.categories, *new))
