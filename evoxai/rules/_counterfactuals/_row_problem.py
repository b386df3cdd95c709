"""The least change to one row, as a mixed-integer linear program (after Ustun et al., 2019).

Each column takes one of its stretches, or stays as it is. Memberships and the size of the change
are then linear in the variables, and a goal adds what the rules' strengths must satisfy.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats
from evoxai.rules._counterfactuals._choices import Choices, Stretch
from evoxai.rules._counterfactuals._milp import LinearSum, Milp
from evoxai.rules._model import Condition, HasConditions


class _Option(NamedTuple):
    """A stretch that a cell may change to, and the variables that say whether and how far."""

    column: int
    stretch: Stretch
    is_taken: int
    steps: int | None  # A stretch of one value has no such variable.

    def change_in(self, at_start: float, at_end: float) -> LinearSum:
        """Return what the option adds to a quantity that is linear along its stretch."""
        terms = [(self.is_taken, at_start)]
        if self.steps is not None:
            terms.append((self.steps, (at_end - at_start) / self.stretch.n_steps))
        return terms


class RowProblem(Milp):
    """The program for one row, of which the columns in ``choices`` may change."""

    def __init__(
        self, row: Floats, choices: Mapping[int, Choices], conditions: Iterable[Condition]
    ) -> None:
        super().__init__()
        self._row = row
        self._options: list[_Option] = []
        self._distance: LinearSum = []
        self._largest_distance = 0.0

        [always_one] = self.one_of(1)
        self._memberships: dict[Condition, LinearSum] = {}
        for condition in conditions:
            [now] = condition.membership(row[[condition.column]])
            self._memberships[condition] = [(always_one, now)]
        for column, column_choices in choices.items():
            self._add_options(column, column_choices)

    def count_holding(self, conditions: Iterable[Condition]) -> LinearSum:
        """Return the sum of some conditions' memberships."""
        return [term for condition in conditions for term in self._memberships[condition]]

    def strength_from_below(self, rule: HasConditions) -> LinearSum:
        """Return a sum that can rise to the rule's strength, and no higher."""
        memberships = [self._memberships[condition] for condition in rule.conditions]
        if len(memberships) == 1:
            return memberships[0]
        strength = self.variable()
        for membership in memberships:
            self.require([*membership, (strength, -1)], at_least=0)
        return [(strength, 1)]

    def strength_from_above(self, rule: HasConditions) -> LinearSum:
        """Return a sum that can fall to the rule's strength, and no lower."""
        memberships = [self._memberships[condition] for condition in rule.conditions]
        if len(memberships) == 1:
            return memberships[0]
        strength = self.variable()
        for membership, is_weakest in zip(memberships, self.one_of(len(memberships)), strict=True):
            self.require([*membership, (is_weakest, 1), (strength, -1)], at_most=1)
        return [(strength, 1)]

    def solve(self) -> Floats | None:
        """Return the changed row, or ``None`` if the constraints cannot be met."""
        cost_per_cell = self._largest_distance + 1  # More than any distance can save.
        cost = self._distance + [(option.is_taken, cost_per_cell) for option in self._options]
        # The solver's misses occur only along ramps.
        has_ramps = any(option.steps is not None for option in self._options)
        solution = self.minimize(cost, twice=has_ramps)
        if solution is None:
            return None

        counts = solution.round().astype(int).tolist()
        changed = self._row.copy()
        for option in self._options:
            if counts[option.is_taken]:
                steps = 0 if option.steps is None else counts[option.steps]
                changed[option.column] = option.stretch.value(steps)
        return changed

    def _add_options(self, column: int, choices: Choices) -> None:
        """Let a cell take at most one of its stretches."""
        cell = self._row[column]
        stretches = choices.stretches(cell)
        if not stretches:
            return
        ends = np.array([[s.value(0), s.value(s.n_steps)] for s in stretches])
        distances = choices.distance(cell, ends.ravel()).reshape(ends.shape)
        gains = choices.degrees(choices.stored(ends.ravel())) - choices.degrees(np.array([cell]))
        gains = gains.reshape(len(choices.conditions), *ends.shape)

        flags: LinearSum = []
        farthest = 0.0
        no_effect = (0.0,) * gains[:, 0].size
        known_effects = {no_effect}
        for position in np.argsort(distances[:, 0], kind="stable"):
            effect = tuple(gains[:, position].ravel().tolist())
            if effect in known_effects:  # A smaller change does the same.
                continue
            known_effects.add(effect)
            option = self._add_option(column, stretches[position])
            flags.append((option.is_taken, 1))
            farthest = max(farthest, distances[position].max())
            self._distance += option.change_in(*distances[position])
            for condition, gain in zip(choices.conditions, gains[:, position], strict=True):
                self._memberships[condition] += option.change_in(*gain)
        self.require(flags, at_most=1)
        self._largest_distance += farthest

    def _add_option(self, column: int, stretch: Stretch) -> _Option:
        is_taken = self.variable(is_integer=True)
        steps = None
        if stretch.n_steps > 0:
            steps = self.variable(stretch.n_steps, is_integer=True)
            self.require([(steps, 1), (is_taken, -stretch.n_steps)], at_most=0)
        option = _Option(column, stretch, is_taken, steps)
        self._options.append(option)
        return option
