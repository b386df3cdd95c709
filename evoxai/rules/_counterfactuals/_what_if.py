"""The least change to each row of a table that gives it a wanted answer."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Integers
from evoxai._tables import name_of
from evoxai.rules._counterfactuals._cells import EditableRows
from evoxai.rules._counterfactuals._choices import Choices, ListedChoices, NumberChoices
from evoxai.rules._counterfactuals._goals import Goal
from evoxai.rules._counterfactuals._limits import Leeway, Limits
from evoxai.rules._counterfactuals._row_problem import RowProblem

# Rounding, above all to a short float, can undo a narrow win. The search is then repeated, with
# a wider margin.
_MARGINS = (0.0, 1e-5, 1e-3, 1e-2, 1e-1)


def change_rows(goal: Goal, X: Any, limits: Limits) -> pd.DataFrame:
    """Return the rows that can meet a goal, changed as little as does so."""
    search = Search(goal, EditableRows(goal.model, X, with_all_columns=False), limits)
    return search.rows.changed_copies(*search.least_changes())


class Search:
    """A goal, the rows that are to meet it, and the ``choices`` for each column that may change."""

    def __init__(self, goal: Goal, rows: EditableRows, limits: Limits) -> None:
        limits.check_names(rows.known_names)
        self.goal = goal
        self.rows = rows
        self.before = goal.model.answers(rows.values)

        # Only the groups that the rules read bear on the rules' own search.
        used = set(goal.model.used)
        self._groups = [g for g in rows.groups if any(flag.column in used for flag in g.flags)]
        on_flags = [flag.is_on for group in self._groups for flag in group.flags]
        self._conditions = list(dict.fromkeys([*goal.model.conditions, *on_flags]))

        self.choices: dict[int, Choices] = {}
        for index, column in rows.columns.items():
            leeway = limits.leeway([column.name, name_of(rows.cells[index].name)])
            if leeway is not None:
                self.choices[index] = self._choices_for(index, leeway)

    def least_changes(self) -> tuple[Integers, Floats]:
        """Return the positions of the rows that can meet the goal, and their changed values."""
        is_met = self.goal.is_met(self.before, self.before)
        changed = self.rows.values.copy()
        found: dict[bytes, Floats | None] = {}  # Equal rows share a search.
        for position in np.flatnonzero(~is_met):
            row = self.rows.values[:, position]
            key = row.tobytes()
            if key not in found:
                found[key] = self._least_change(row, self.before[[position]])
            if found[key] is not None:
                changed[:, position] = found[key]
                is_met[position] = True
        return np.flatnonzero(is_met), changed[:, is_met]

    def _choices_for(self, index: int, leeway: Leeway) -> Choices:
        column = self.rows.columns[index]
        cells = self.rows.cells[index]
        conditions = [condition for condition in self._conditions if condition.column == index]
        for group in self.rows.groups:
            for flag in group.flags:
                if flag.column == index:
                    sides = np.array([flag.off, flag.on])
                    return ListedChoices(sides, np.array([0.0, 1.0]), conditions, leeway)
        if column.categories is not None:
            return ListedChoices.of_categories(column, cells, conditions, leeway)
        profile = self.goal.model.schema.profile(column.name)
        return NumberChoices(column, cells, profile, conditions, leeway)

    def _least_change(self, row: Floats, before: Any) -> Floats | None:
        choices = {index: own for index, own in self.choices.items() if own.conditions}
        for margin in _MARGINS:
            problem = RowProblem(row, choices, self._conditions)
            for group in self._groups:
                if group.is_valid(row):
                    n_on = problem.count_holding(flag.is_on for flag in group.flags)
                    problem.require(n_on, at_least=group.fewest_on, at_most=1)
            self.goal.impose(problem, before[0], margin)
            changed = problem.solve()
            if changed is None:
                return None
            for index, own in choices.items():
                changed[[index]] = own.stored(changed[[index]])
            if self.goal.is_met(self.goal.model.answers(changed[:, None]), before).all():
                return changed
        return None
