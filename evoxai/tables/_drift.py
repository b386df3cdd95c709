"""Noticing a column that is not what a model was fitted on: other units, or other spellings."""

import warnings
from collections.abc import Iterable

import numpy as np

from evoxai._core.types import Floats
from evoxai.tables._column import UNSEEN, Column
from evoxai.tables._rounding import format_number
from evoxai.tables._schema import Schema

_FEW_CELLS = 5  # So few can lie just outside the range by chance.
_ENOUGH_TO_MEET_A_CATEGORY = 20


def warn_of_drift(schema: Schema, values: Floats, used: Iterable[int]) -> None:
    """Warn of each used column that lies mostly outside its range, or holds mostly new values."""
    for index in used:
        column, cells = schema.columns[index], values[index]
        if fault := _fault(column, cells[~np.isnan(cells)], schema.complete):
            warnings.warn(f"Column {column.name!r} {fault}.", stacklevel=4)


def _fault(column: Column, cells: Floats, knows_all_categories: bool) -> str | None:
    if column.span is not None:
        low, high = column.span
        margin = high - low if len(cells) < _FEW_CELLS else 0
        if 2 * np.count_nonzero((cells < low - margin) | (cells > high + margin)) > len(cells):
            span = f"{format_number(low)} to {format_number(high)}"
            return f"lies mostly outside its training range, {span}; check its units"
    elif column.categories:
        n_new = np.count_nonzero(cells == UNSEEN)
        known = ", ".join(map(repr, column.categories[:5]))
        if knows_all_categories and 2 * n_new > len(cells):
            return f"holds mostly unseen categories; the model knows such as {known}"
        if n_new == len(cells) >= _ENOUGH_TO_MEET_A_CATEGORY:
            return f"never holds what the rules name ({known}); check the spelling"
    return None
