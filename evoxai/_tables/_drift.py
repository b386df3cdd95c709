"""Noticing a column that is not what a model was fitted on: other units, or other spellings."""

import warnings
from collections.abc import Iterable

import numpy as np

from evoxai._core.types import Floats, Table
from evoxai._tables._column import UNSEEN, spelling
from evoxai._tables._frames import as_frame
from evoxai._tables._rounding import format_number
from evoxai._tables._schema import Schema

_FEW_CELLS = 5  # So few can lie just outside the range by chance.
_ENOUGH_TO_MEET_A_CATEGORY = 20
_YES_OR_NO = {"yes": "1", "true": "1", "no": "0", "false": "0"}


def warn_of_drift(schema: Schema, X: Table, values: Floats, used: Iterable[int]) -> None:
    """Warn of each used column that lies mostly outside its range, or holds mostly new values."""
    for index in used:
        if fault := _fault(schema, X, index, values[index][~np.isnan(values[index])]):
            warnings.warn(f"Column {schema.columns[index].name!r} {fault}.", stacklevel=4)


def _fault(schema: Schema, X: Table, index: int, cells: Floats) -> str | None:
    column = schema.columns[index]
    if column.span is not None:
        low, high = column.span
        margin = high - low if len(cells) < _FEW_CELLS else 0
        if 2 * np.count_nonzero((cells < low - margin) | (cells > high + margin)) > len(cells):
            span = f"{format_number(low)} to {format_number(high)}"
            return f"lies mostly outside its training range, {span}; check its units"
    elif column.categories:
        n_new = np.count_nonzero(cells == UNSEEN)
        known = ", ".join(map(repr, column.categories[:5]))
        if schema.complete and 2 * n_new > len(cells):
            return f"holds mostly unseen categories; the model knows such as {known}"
        if n_new == len(cells) > 0 and (
            n_new >= _ENOUGH_TO_MEET_A_CATEGORY or _has_near_miss(schema, X, index)
        ):
            return f"never holds what the rules name ({known}); check the spelling"
    return None


def _has_near_miss(schema: Schema, X: Table, index: int) -> bool:
    """Tell whether a person would take a cell for a named category, as Yes or True for yes."""
    cells = as_frame(X).iloc[:, schema.locate(X, [index])[index]].dropna()
    return not set(map(_gist, cells)).isdisjoint(map(_gist, schema.columns[index].categories or ()))


def _gist(value: object) -> str:
    word = spelling(value).strip().casefold()
    return _YES_OR_NO.get(word, word)
