"""The least change to each row of a table that gives it a wanted answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats
from evoxai._tables import UNSEEN, Column, as_frame, as_table, has_names, plain
from evoxai.rules._counterfactuals._choices import Choices
from evoxai.rules._counterfactuals._goals import Goal
from evoxai.rules._counterfactuals._program import Program

# Rounding can break a tie the wrong way. The search is then repeated, keeping clear of ties.
_MARGINS = (0.0, 1e-5, 1e-3)


def change_rows(goal: Goal, rows: Any, fixed: Any) -> tuple[pd.DataFrame, Booleans]:
    """Return the changed rows that meet a goal, and which of the given rows they are."""
    model, X = goal.model, as_table(rows)
    model.read(X)  # for its checks and warnings
    frame, places = as_frame(X), model.schema.locate(X, model.used)
    cells = {index: frame.iloc[:, place] for index, place in places.items()}
    columns = {index: model.schema.columns[index] for index in places}
    if not model.schema.complete:
        columns = {index: _with_others(column, cells[index]) for index, column in columns.items()}
    values = np.zeros((len(model.schema.columns), len(frame)))
    for index, column in columns.items():
        values[index] = column.encode(cells[index])

    held = _fixed_names(fixed, [*map(str, frame.columns), *model.schema.names])
    choices = {
        index: Choices(column, [c for c in model.conditions if c.column == index], cells[index])
        for index, column in columns.items()
        if not held & {column.name, str(cells[index].name)}
    }
    changed, before = values.copy(), model.answers(values)
    is_met = goal.is_met(before, before)
    found: dict[bytes, Floats | None] = {}  # Rows that the rules cannot tell apart share a search.
    for at in np.flatnonzero(~is_met):
        if (key := values[:, at].tobytes()) not in found:
            found[key] = _least_change(goal, values[:, at], choices)
        if (row := found[key]) is not None:
            changed[:, at], is_met[at] = row, True

    result = frame.copy()
    for index in choices:
        moved = (changed[index] != values[index]) & ~np.isnan(changed[index])
        if moved.any():
            result.isetitem(
                places[index], _write(columns[index], cells[index], changed[index], moved)
            )
    if model.schema.named and not has_names(X) and frame.shape[1] == len(model.schema.columns):
        result = result.set_axis(model.schema.names, axis=1)
    return result[is_met], is_met


def _least_change(goal: Goal, row: Floats, choices: Mapping[int, Choices]) -> Floats | None:
    before = goal.model.answers(row[:, None])
    for margin in _MARGINS:
        program = Program(row, choices, goal.model.conditions)
        goal.impose(program, before[0], margin)
        if (changed := program.solve()) is None:
            break
        stored = changed.copy()
        for index, own in choices.items():
            stored[index] = own.stored(changed[[index]])[0]
        if goal.is_met(goal.model.answers(stored[:, None]), before)[0]:
            return changed
    return None


def _fixed_names(fixed: Any, known: list[str]) -> set[str]:
    names = [] if fixed is None else [fixed] if np.isscalar(fixed) else list(fixed)
    if unknown := [name for name in names if str(name) not in known]:
        raise ValueError(
            f"fixed names {unknown[0]!r}, which is not among {[*dict.fromkeys(known)]}."
        )
    return set(map(str, names))


def _with_others(column: Column, cells: pd.Series) -> Column:
    """Add the table's categories, and a flag's other side, to those that written rules name."""
    if column.categories is None:
        return column
    others = list(map(plain, cells.dropna().unique()))
    if column.categories and {*column.categories, *others} <= {0, 1}:
        others += map(type(column.categories[0]), (0, 1))
    new = dict.fromkeys(value for value in others if column.code(value) == UNSEEN)
    return replace(column, categories=(*column.categories, *new))


def _write(column: Column, cells: pd.Series, values: Floats, moved: Booleans) -> pd.Series:
    """Put encoded values into some cells. The column keeps its dtype if that can hold them."""
    new: list[Any] = values[moved].tolist()
    dtype, is_categorical = cells.dtype, isinstance(cells.dtype, pd.CategoricalDtype)
    if column.categories is not None:
        own = dtype.categories if is_categorical else cells.dropna().unique()
        spelled = dict(enumerate(column.categories)) | {column.code(cell): cell for cell in own}
        new = [spelled[code] for code in new]
    elif not (values[moved] % 1).any():
        new = list(map(int, new))
    written = cells.astype(object)
    written[moved] = new
    if is_categorical:
        extra = [value for value in dict.fromkeys(new) if value not in dtype.categories]
        return written.astype(cells.cat.add_categories(extra).dtype)
    try:
        kept = written.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return written.infer_objects()
    is_intact = dtype.kind == "f" or np.array_equal(column.encode(kept[moved]), values[moved])
    return kept if is_intact else written.infer_objects()
