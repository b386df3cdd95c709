"""The least change to each row of a table that gives it a wanted answer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats
from evoxai.rules._counterfactuals._cells import EditableRows
from evoxai.rules._counterfactuals._choices import Choices, choices_for
from evoxai.rules._counterfactuals._goals import Goal
from evoxai.rules._counterfactuals._row_problem import RowProblem

# Rounding can break a tie the wrong way. The search is then repeated, keeping clear of ties.
_MARGINS = (0.0, 1e-5, 1e-3)


def change_rows(goal: Goal, X: Any, fixed: Any) -> tuple[pd.DataFrame, Booleans]:
    """Return the changed rows that meet a goal, and which of the given rows they are."""
    rows = EditableRows(goal.model, X)
    choices = _choices(goal, rows, _fixed_names(fixed, rows.known_names))
    before = goal.model.answers(rows.values)
    is_met = goal.is_met(before, before)

    changed = rows.values.copy()
    found: dict[bytes, Floats | None] = {}  # Rows that the rules cannot tell apart share a search.
    for position in np.flatnonzero(~is_met):
        row = rows.values[:, position]
        key = row.tobytes()
        if key not in found:
            found[key] = _least_change(goal, row, choices)
        if found[key] is not None:
            changed[:, position] = found[key]
            is_met[position] = True
    return rows.with_values(changed)[is_met], is_met


def _choices(goal: Goal, rows: EditableRows, fixed: set[str]) -> dict[int, Choices]:
    choices = {}
    for index, column in rows.columns.items():
        cells = rows.cells[index]
        if column.name not in fixed and str(cells.name) not in fixed:
            conditions = [c for c in goal.model.conditions if c.column == index]
            choices[index] = choices_for(column, conditions, cells)
    return choices


def _least_change(goal: Goal, row: Floats, choices: Mapping[int, Choices]) -> Floats | None:
    before = goal.model.answers(row[:, None])
    for margin in _MARGINS:
        problem = RowProblem(row, choices, goal.model.conditions)
        goal.impose(problem, before[0], margin)
        changed = problem.solve()
        if changed is None:
            return None
        stored = changed[:, None].copy()
        for index, column_choices in choices.items():
            stored[index] = column_choices.stored(stored[index])
        if goal.is_met(goal.model.answers(stored), before).all():
            return changed
    return None


def _fixed_names(fixed: Any, known: list[str]) -> set[str]:
    if fixed is None:
        return set()
    if np.isscalar(fixed):
        fixed = [fixed]
    names = set()
    for name in fixed:
        if str(name) not in known:
            raise ValueError(f"fixed names {name!r}, which is not among {[*dict.fromkeys(known)]}.")
        names.add(str(name))
    return names
