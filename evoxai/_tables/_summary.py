"""What a model keeps of its training table: histograms and one-hot groups, but no rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from evoxai._core.records import Record, position_of, require, typed
from evoxai._core.types import Floats
from evoxai._tables._column import Column
from evoxai._tables._one_hot import OneHotGroup, find_one_hot_groups
from evoxai._tables._profile import Profile


@dataclass(frozen=True)
class TableSummary:
    """The ``profiles`` of columns by name, and the columns that are one-hot codes.

    A column that was constant or empty has no profile. That is how a fit hides one from the rules,
    so its cells say nothing about the user's table.
    """

    profiles: dict[str, Profile]
    one_hot_groups: tuple[OneHotGroup, ...]

    @classmethod
    def measure(cls, columns: Sequence[Column], values: Floats, counts: Floats) -> Self:
        """Summarise encoded rows, each of which stands for ``counts`` rows."""
        profiles = {}
        flags = {}
        for column, cells in zip(columns, values, strict=True):
            if np.isnan(cells).all() or (cells == cells[0]).all():
                continue
            if column.categories is None:
                profiles[column.name] = Profile.of_numbers(cells, counts)
            else:
                profiles[column.name] = Profile.of_codes(cells, counts, len(column.categories))
            if column.categories == (0, 1) and not np.isnan(cells).any():
                flags[column.name] = cells == 1
        return cls(profiles, tuple(find_one_hot_groups(flags)))

    def to_record(self) -> Record:
        """Return the stored form."""
        profiles = [{"column": name} | own.to_record() for name, own in self.profiles.items()]
        groups = [
            {"columns": group.names, "complete": group.is_complete} for group in self.one_hot_groups
        ]
        return {"histograms": profiles, "one_hot_groups": groups}

    @classmethod
    def from_record(cls, record: Record, columns: Sequence[Column]) -> Self:
        """Read the stored form, for a table with these columns."""
        names = [column.name for column in columns]
        profiles = {}
        for entry in record["histograms"]:
            column = columns[position_of(names, entry["column"])]
            profile = Profile.from_record(entry)
            is_of_numbers = profile.edges is not None
            require(is_of_numbers == (column.categories is None), "a histogram is of another type")
            profiles[column.name] = profile
        groups = []
        for entry in record["one_hot_groups"]:
            for name in entry["columns"]:
                position_of(names, name)
            groups.append(OneHotGroup(tuple(entry["columns"]), typed(entry["complete"], bool)))
        return cls(profiles, tuple(groups))
