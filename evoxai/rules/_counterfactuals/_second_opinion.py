"""Changing rows further, until a black box gives the wanted answer too.

The rules' least change ends just past their border, where the black box often still differs. A
greedy search goes on from there, one edit at a time, and then takes back what was not needed, as
the feature selection of Growing Spheres does (Laugel et al., 2018). The rules' answer always stays.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats, Integers, Labels
from evoxai.rules._counterfactuals._cells import EditableRows
from evoxai.rules._counterfactuals._goals import Goal
from evoxai.rules._counterfactuals._limits import Limits
from evoxai.rules._counterfactuals._neighbours import (
    MOST_NEIGHBOURS,
    costs,
    is_changed,
    narrower,
    wider,
)
from evoxai.rules._counterfactuals._what_if import Search

_MOST_FURTHER_EDITS = 6
_MOST_STEPS_BACK = 8
_CELLS_AT_ONCE = 4_000_000


class Opinion(NamedTuple):
    """A black box's answers, and its probabilities for the rules' classes if it has any."""

    answers: Labels
    probabilities: Floats | None


Judge: TypeAlias = Callable[[pd.DataFrame], Opinion]


class _Trials(NamedTuple):
    """Candidates for one row that meet the goal by the rules, and how the black box takes them."""

    rows: Floats
    agrees: Booleans
    nearness: Floats
    costs: Floats

    def cheapest_agreed(self) -> Floats:
        return self.rows[:, np.where(self.agrees, self.costs, np.inf).argmin()]

    def most_promising(self) -> Floats:
        """Return the nearest to agreement or, where nothing tells, the one that goes farthest."""
        is_nearest = self.nearness == self.nearness.max()
        if is_nearest.all():
            return self.rows[:, self.costs.argmax()]
        return self.rows[:, np.where(is_nearest, self.costs, np.inf).argmin()]


def change_until_agreed(
    goal: Goal, X: Any, limits: Limits, judge: Judge
) -> tuple[pd.DataFrame, Booleans]:
    """Return the changed rows, and whether the black box gives each the answer too.

    Where it could not be brought to agree, a row keeps the rules' least change.
    """
    search = Search(goal, EditableRows(goal.model, X, with_all_columns=True), limits)
    origins, changed = search.least_changes()
    agrees = np.zeros(len(origins), dtype=bool)
    persuader = _Persuader(search, judge)
    rows_at_once = max(_CELLS_AT_ONCE // (MOST_NEIGHBOURS * len(changed)), 1)
    for start in range(0, len(origins), rows_at_once):
        batch = origins[start : start + rows_at_once]
        rows = dict(zip(batch.tolist(), changed.T[start:], strict=False))
        for origin, row in persuader.persuade(rows).items():
            position = np.searchsorted(origins, origin)
            changed[:, position] = row
            agrees[position] = True
    return search.rows.changed_copies(origins, changed), agrees


class _Persuader:
    """Searches for many rows in step, so that the black box is asked in large batches.

    Rows are encoded, and kept in dicts under the position of the row that they were changed from.
    """

    def __init__(self, search: Search, judge: Judge) -> None:
        self._search = search
        self._judge = judge

    def persuade(self, rows: dict[int, Floats]) -> dict[int, Floats]:
        """Return the rows on which the black box agrees, changed further where it did not."""
        first = self._try({origin: row[:, None] for origin, row in rows.items()})
        agreed = {origin: rows[origin] for origin, trials in first if trials.agrees.any()}
        found: dict[int, Floats] = {}
        # Columns that the rules do not name come last, since the rules give no reason for them.
        for columns in (self._search.goal.model.used, list(self._search.choices)):
            pending = {at: row for at, row in rows.items() if at not in agreed and at not in found}
            found |= self._go_further(pending, columns)
        return agreed | self._go_back(found)

    def _go_further(self, pending: dict[int, Floats], columns: list[int]) -> dict[int, Floats]:
        """Edit greedily. Before each further cell, move those that are changed anyway."""
        found = {}
        for may_add_a_cell in [False, True] * _MOST_FURTHER_EDITS:
            candidates = {}
            for origin, row in pending.items():
                original = self._search.rows.values[:, origin]
                editable = np.flatnonzero(is_changed(original, row[:, None])).tolist()
                if may_add_a_cell:
                    editable = columns
                candidates[origin] = wider(self._search, original, row, editable)
            pending = {}
            for origin, trials in self._try(candidates):
                if trials.agrees.any():
                    found[origin] = trials.cheapest_agreed()
                else:
                    pending[origin] = trials.most_promising()
        return found

    def _go_back(self, rows: dict[int, Floats]) -> dict[int, Floats]:
        """Undo changes, wholly or in part, for as long as both models keep the answer."""
        rows = rows.copy()
        moving = list(rows)
        for _ in range(_MOST_STEPS_BACK):
            candidates = {}
            for origin in moving:
                original = self._search.rows.values[:, origin]
                candidates[origin] = narrower(self._search, original, rows[origin])
            moving = []
            for origin, trials in self._try(candidates):
                cheapest = trials.cheapest_agreed()
                if not np.array_equal(cheapest, rows[origin], equal_nan=True):
                    rows[origin] = cheapest
                    moving.append(origin)
        return rows

    def _try(self, candidates: dict[int, Floats]) -> Iterator[tuple[int, _Trials]]:
        """Ask the black box about the candidates to which the rules give the wanted answer."""
        if not candidates:
            return
        search = self._search
        counts = [rows.shape[1] for rows in candidates.values()]
        origins: Integers = np.repeat(list(candidates), counts)
        rows = np.hstack(list(candidates.values()))
        is_kept = search.goal.is_met(search.goal.model.answers(rows), search.before[origins])
        origins = origins[is_kept]
        rows = rows[:, is_kept]

        table = search.rows.changed_copies(origins, rows).reset_index(drop=True)
        answers, probabilities = self._judge(table)
        agrees = search.goal.is_met(answers, search.before[origins])
        nearness = search.goal.nearness(answers, probabilities, search.before[origins])
        for origin in candidates:
            is_own = origins == origin
            own_costs = costs(search, search.rows.values[:, origin], rows[:, is_own])
            yield origin, _Trials(rows[:, is_own], agrees[is_own], nearness[is_own], own_costs)
