"""The least change to one row, as a mixed-integer linear program.

Each column takes one of its stretches, or stays as it is. Memberships and the size of the change
are then linear in the unknowns, and a goal adds what the rules' strengths must satisfy.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import scipy

from evoxai._core.types import Floats
from evoxai.rules._counterfactuals._choices import Choices, Stretch
from evoxai.rules._model import Condition, HasConditions

Sum: TypeAlias = list[tuple[int, float]]  # unknowns, each with its factor


def scaled(terms: Sum, factor: float) -> Sum:
    """Multiply a sum."""
    return [(unknown, factor * own) for unknown, own in terms]


class Program:
    """The unknowns and constraints for one row, of which the columns in ``choices`` may change."""

    def __init__(
        self, row: Floats, choices: Mapping[int, Choices], conditions: Iterable[Condition]
    ) -> None:
        self._row, self._choices = row, choices
        self._unknowns: list[tuple[float, bool]] = []  # each one's upper bound, and if it is whole
        self._constraints: list[tuple[Sum, float, float]] = []
        self._moves: list[tuple[int, Stretch, int, int | None]] = []
        self._distance: Sum = []
        self._farthest = 0.0
        self._one = self.one_of(1)[0]
        self._degrees: dict[Condition, Sum] = {
            c: [(self._one, c.membership(row[[c.column]])[0])] for c in conditions
        }
        for column in choices:
            self._add_moves(column)

    def unknown(self, most: float = 1.0, is_whole: bool = False) -> int:
        """Add an unknown from 0 to ``most``."""
        self._unknowns.append((most, is_whole))
        return len(self._unknowns) - 1

    def one_of(self, count: int) -> list[int]:
        """Add unknowns of which one is 1 and the others are 0."""
        flags = [self.unknown(is_whole=True) for _ in range(count)]
        self.require([(flag, 1) for flag in flags], 1, 1)
        return flags

    def require(self, terms: Sum, least: float = -np.inf, most: float = np.inf) -> None:
        """Bound a sum."""
        self._constraints.append((terms, least, most))

    def under(self, rule: HasConditions) -> Sum:
        """Return a sum that can rise to the rule's strength, and no higher."""
        degrees = [self._degrees[condition] for condition in rule.conditions]
        if len(degrees) == 1:
            return degrees[0]
        strength = self.unknown()
        for degree in degrees:
            self.require([*degree, (strength, -1)], least=0)
        return [(strength, 1)]

    def over(self, rule: HasConditions) -> Sum:
        """Return a sum that can fall to the rule's strength, and no lower."""
        degrees = [self._degrees[condition] for condition in rule.conditions]
        if len(degrees) == 1:
            return degrees[0]
        strength = self.unknown()
        for degree, is_weakest in zip(degrees, self.one_of(len(degrees)), strict=True):
            self.require([*degree, (is_weakest, 1), (strength, -1)], most=1)
        return [(strength, 1)]

    def solve(self) -> Floats | None:
        """Return the changed row, or ``None`` if the constraints cannot be met."""
        most, is_whole = np.array(self._unknowns, dtype=float).T
        cost, matrix = np.zeros(len(most)), np.zeros((len(self._constraints), len(most)))
        # A further cell costs more than any distance can save.
        changes = [(taken, self._farthest + 1) for _, _, taken, _ in self._moves]
        sums, lows, highs = zip(*self._constraints, strict=True)
        for factors, terms in zip([cost, *matrix], [self._distance + changes, *sums], strict=True):
            for unknown, factor in terms:
                factors[unknown] += factor
        # Along ramps, HiGHS misses the optimum of about one program in 400 with its presolve, and
        # of others without it. The better of both matched brute force.
        has_ramps = any(steps is not None for *_, steps in self._moves)
        results = [
            scipy.optimize.milp(
                cost,
                integrality=is_whole,
                bounds=(0, most),
                constraints=(matrix, lows, highs),
                options={"mip_rel_gap": 1e-7, "presolve": presolve},
            )
            for presolve in ([True, False] if has_ramps else [True])
        ]
        if not (solutions := [result.x for result in results if result.x is not None]):
            return None
        row, counts = self._row.copy(), min(solutions, key=cost.dot).round().astype(int).tolist()
        for column, stretch, taken, steps in self._moves:
            if counts[taken]:
                row[column] = stretch.value(0 if steps is None else counts[steps])
        return row

    def _add_moves(self, column: int) -> None:
        choices, cell = self._choices[column], self._row[column]
        if not (stretches := list(choices.stretches(cell))):
            return
        ends = np.array([[s.value(0), s.value(s.n_steps)] for s in stretches]).ravel()
        distances = choices.distance(cell, ends).reshape(-1, 2)
        gains = choices.degrees(choices.stored(ends)) - choices.degrees(np.array([cell]))
        gains = gains.reshape(len(gains), -1, 2)
        sums = [self._distance, *(self._degrees[condition] for condition in choices.conditions)]
        flags, seen = [], {(0.0,) * 2 * len(gains)}
        for at in np.argsort(distances[:, 0], kind="stable"):
            if (effect := tuple(gains[:, at].ravel().tolist())) in seen:
                continue  # A smaller change does the same.
            seen.add(effect)
            n_steps, taken, steps = stretches[at].n_steps, self.unknown(is_whole=True), None
            if n_steps:
                steps = self.unknown(n_steps, is_whole=True)
                self.require([(steps, 1), (taken, -n_steps)], most=0)
            for terms, (first, last) in zip(sums, [distances[at], *gains[:, at]], strict=True):
                terms.append((taken, first))
                if steps is not None:
                    terms.append((steps, (last - first) / n_steps))
            flags.append((taken, 1.0))
            self._moves.append((column, stretches[at], taken, steps))
        self.require(flags, most=1)
        self._farthest += distances.max()
