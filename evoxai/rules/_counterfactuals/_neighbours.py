"""The rows that lie one edit from a changed row, and what each costs."""

import math
from collections.abc import Collection, Iterator
from typing import TypeAlias

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.rules._counterfactuals._cells import FlagGroup
from evoxai.rules._counterfactuals._what_if import Search

MOST_NEIGHBOURS = 1000  # of a row; a very wide table has its edits thinned

Edit: TypeAlias = dict[int, float]  # new values by column: one, or those of a one-hot group


def is_changed(original: Floats, rows: Floats) -> Booleans:
    """Mark the cells of encoded rows, with the shape (columns, rows), that differ from a row's."""
    return (rows != original[:, None]) & ~np.isnan(rows)


def costs(search: Search, original: Floats, rows: Floats) -> Floats:
    """Order changes as the rules' own search does: by their count, and then by their distance."""
    changes = is_changed(original, rows)
    distance = np.zeros(rows.shape[1])
    for column in np.flatnonzero(changes.any(axis=1)).tolist():
        where = changes[column]
        distance[where] += search.choices[column].distance(original[column], rows[column, where])
    return changes.sum(axis=0) + distance / (1 + distance)


def wider(search: Search, original: Floats, row: Floats, columns: Collection[int]) -> Floats:
    """Return a row, and its copies with one of these columns set to another sample value."""
    edits = list(_group_edits(search, original, columns))
    for column in _single_columns(search, columns):
        for value in search.choices[column].samples(original[column]).tolist():
            edits.append({column: value})
    return _edited(row, edits)


def narrower(search: Search, original: Floats, row: Floats) -> Floats:
    """Return a row, and its copies with one change undone, wholly or in part."""
    columns = np.flatnonzero(is_changed(original, row[:, None])).tolist()
    edits = []
    for group in search.rows.groups:
        if any(flag.column in columns for flag in group.flags):
            edits.append({flag.column: original[flag.column] for flag in group.flags})
    for column in _single_columns(search, columns):
        way_back = search.choices[column].way_back(original[column], row[column])
        edits += [{column: value} for value in [original[column], *way_back.tolist()]]
    return _edited(row, edits)


def _single_columns(search: Search, columns: Collection[int]) -> list[int]:
    in_groups = {flag.column for group in search.rows.groups for flag in group.flags}
    return [column for column in columns if column in search.choices and column not in in_groups]


def _group_edits(search: Search, original: Floats, columns: Collection[int]) -> Iterator[Edit]:
    """Yield each valid code of each group that has one of these columns."""
    for group in search.rows.groups:
        if any(flag.column in columns for flag in group.flags):
            for code in _valid_codes(group):
                if all(_may_be(search, original, column, value) for column, value in code.items()):
                    yield code


def _valid_codes(group: FlagGroup) -> Iterator[Edit]:
    all_off = {flag.column: flag.off for flag in group.flags}
    if group.fewest_on == 0:
        yield all_off
    for flag in group.flags:
        yield all_off | {flag.column: flag.on}


def _may_be(search: Search, original: Floats, column: int, value: float) -> bool:
    if value == original[column]:
        return True
    if column not in search.choices:
        return False
    return bool(search.choices[column].allows(original[column], np.array([value])).all())


def _edited(row: Floats, edits: list[Edit]) -> Floats:
    stride = max(math.ceil(len(edits) / MOST_NEIGHBOURS), 1)
    edits = [{}, *edits[::stride]]
    rows = np.repeat(row[:, None], len(edits), axis=1)
    for position, edit in enumerate(edits):
        for column, value in edit.items():
            rows[column, position] = value
    return rows
