"""Changes to a card's structure, ranked by what a Newton step says that they gain."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.scorecard._draft import Clause, Draft, Line
from evoxai.scorecard._histograms import LANES, sum_by_bin
from evoxai.scorecard._problem import Problem

_OVERLAP = 0.003  # Keeps a near copy of a present rule from promising a gain by rounding error.


class Opening(NamedTuple):
    """A place for a new condition: beside ``clauses``, in a rule that may replace another."""

    output: int
    clauses: tuple[Clause, ...] = ()
    replaces: int | None = None


class Proposal(NamedTuple):
    """How much a change should lower the loss, and a function that makes the untuned card."""

    gain: float
    make: Callable[[], Draft]


class Proposer:
    """Tries every variable's candidate conditions in an opening."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        variables = problem.variables
        n_bins = max(variable.n_bins for variable in variables)
        n_candidates = max(len(variable.candidates[0]) for variable in variables)
        self._shapes = np.zeros((len(variables), n_candidates, n_bins), np.float32)
        self._directions = np.zeros((len(variables), n_candidates), np.int8)
        self._prices = np.full((len(variables), n_candidates), np.inf, np.float32)
        # Sorting by these keys leaves alone all bins but those of categories, which are NaN.
        self._keys = np.full((len(variables), n_bins), np.inf, np.float32)
        self._keys[:, 0] = -np.inf
        for at, variable in enumerate(variables):
            shapes, _, directions = variable.candidates
            self._shapes[at, : len(shapes), : variable.n_bins] = shapes
            self._directions[at, : len(shapes)] = directions
            self._keys[at, 1 : variable.n_bins] = np.nan if variable.is_category else np.inf
            prices = problem.list_prices.get(at, np.zeros(n_bins))
            self._prices[at, : len(shapes)] = prices[shapes.sum(axis=1).astype(int)]
        self._squares = self._shapes**2
        self._signs = self._directions * np.array([[v.direction] for v in variables], np.int8)
        self._has_categories = any(variable.is_category for variable in variables)
        self._is_monotone = bool(self._signs.any())

    def propose(self, draft: Draft, opening: Opening, chosen: Integers) -> list[Proposal]:
        """Return the best condition on each of the ``chosen`` variables; -inf marks none."""
        n_scores, n_linear = len(draft.base), len(draft.base) + len(draft.lines)
        layout, parameters = Draft(
            draft.base, (*draft.lines, Line(opening.output, 0.0, opening.clauses))
        ).packed
        width = -(-(n_linear + 2) // LANES) * LANES
        sums = np.zeros((len(chosen), self._keys.shape[1], width), np.float32)
        workspace = self._problem.workspace(len(parameters))
        sum_by_bin(self._problem.rows, layout, parameters, *workspace, chosen, sums)
        old = None if opening.replaces is None else n_scores + opening.replaces
        places, order = np.arange(len(chosen)), None
        if self._has_categories:
            error = sums[..., 0] - (0 if old is None else parameters[old] * sums[..., 2 + old])
            ratio, keys = error / (sums[..., 1] + self._problem.ridge), self._keys[chosen]
            order = np.where(np.isnan(keys), ratio, keys).argsort(axis=1, kind="stable")
            sums = sums[places[:, None], order]

        # What the present rules can already express is projected out of each candidate.
        whitener, shapes = draft.whitener, self._shapes[chosen]
        turn = np.zeros((width, width), np.float32)
        turn[0, 0], turn[2 : 2 + n_linear, 2 : 2 + n_linear] = 1, whitener.T
        if old is not None:
            turn[2 : 2 + n_linear, 1] = whitener[:, old] @ whitener
        totals = shapes @ (sums.reshape(-1, width) @ turn).reshape(sums.shape)
        slope, overlap, shared = totals[..., 0], totals[..., 1], totals[..., 2 : 2 + n_linear]
        own = (self._squares[chosen] @ sums[..., 1:2])[..., 0]
        novel = np.maximum(own - np.einsum("vcp,vcp->vc", shared, shared), 0)
        novel += _OVERLAP * own + self._problem.ridge
        points = -slope / novel
        gain = -slope * points
        if old is not None:
            left = float(parameters[old]) - overlap * points
            pull = left / (float(turn[2 + old, 1]) + overlap**2 / novel)
            gain -= left * pull
            points += pull * overlap / novel
        gain = gain / 2 - self._prices[chosen]
        self._forbid(gain, points, opening, chosen)
        best = gain.argmax(axis=1)

        def make(place: int) -> Draft:
            at = place, best[place]
            numbers = parameters[:n_linear] - shared[at] @ whitener * points[at]
            clause = self._clause(
                int(chosen[place]), at[1], None if order is None else order[place]
            )
            line = Line(opening.output, float(points[at]), (*opening.clauses, clause))
            base, lines = _without(draft, numbers, opening.replaces)
            return Draft(base, (*lines, line))

        gains = enumerate(gain[places, best].tolist())
        return [Proposal(value, partial(make, at)) for at, value in gains]

    def _forbid(self, gain: Floats, points: Floats, opening: Opening, chosen: Integers) -> None:
        """Rule out a second test of a column, but for a band's other side, and wrong signs."""
        for clause in opening.clauses:
            is_other_side = self._directions[clause.variable] * clause.direction < 0
            gain[(chosen == clause.variable)[:, None] & ~is_other_side] = -np.inf
        if self._is_monotone:
            gain[self._signs[chosen] * points < 0] = -np.inf
            for sign in self._problem.signs(opening.clauses):
                gain[sign * points <= 0] = -np.inf

    def _clause(self, at: int, candidate: int, order: np.ndarray | None) -> Clause:
        shapes, knots, directions = self._problem.variables[at].candidates
        direction = int(directions[candidate])
        if not np.isnan(knots[candidate, 0]):
            return Clause(at, direction, 0, tuple(knots[candidate].tolist()))
        bins = np.flatnonzero(shapes[candidate])
        return Clause(at, direction, int((1 << (bins if order is None else order[bins])).sum()))


def _without(draft: Draft, numbers: Floats, rule: int | None) -> tuple[Floats, tuple[Line, ...]]:
    """Set the bases and points to ``numbers``, and let them make up for a rule that goes."""
    n_scores = len(draft.base)
    if rule is not None:
        influence = draft.whitener[:, n_scores + rule] @ draft.whitener
        numbers = numbers - influence * numbers[n_scores + rule] / influence[n_scores + rule]
    lines = enumerate(zip(draft.lines, numbers[n_scores:].tolist(), strict=True))
    kept = (Line(line.output, points, line.clauses) for at, (line, points) in lines if at != rule)
    return numbers[:n_scores], tuple(kept)


def remove(draft: Draft, rule: int, position: int) -> Draft:
    """Return a tuned card without one of its conditions."""
    output, points, clauses = draft.lines[rule]
    if len(clauses) == 1:
        return Draft(*_without(draft, draft.packed[1][: len(draft.whitener)], rule))
    shorter = Line(output, points, clauses[:position] + clauses[position + 1 :])
    return Draft(draft.base, (*draft.lines[:rule], shorter, *draft.lines[rule + 1 :]))


def removals(draft: Draft) -> list[Proposal]:
    """Propose to remove each condition. One of several is guessed to be worth its share."""
    variances = (draft.whitener**2).sum(axis=0)[len(draft.base) :]
    return [
        Proposal(
            -(line.points**2) / variance / 2 / len(line.clauses), partial(remove, draft, at, c)
        )
        for at, (line, variance) in enumerate(zip(draft.lines, variances, strict=True))
        for c in range(len(line.clauses))
    ]


def extensions(draft: Draft, problem: Problem, max_conditions: int) -> list[Opening]:
    """Return the places for one more condition in a present rule."""
    openings = []
    for at, line in enumerate(draft.lines):
        if len(line.clauses) < max_conditions:
            openings.append(Opening(line.output, line.clauses, at))
        if len(line.clauses) == 1 < max_conditions:  # Alone, either side of a test does as well.
            openings.append(Opening(line.output, (problem.opposite(line.clauses[0]),), at))
    return openings


def swaps(draft: Draft) -> list[Opening]:
    """Return the places of the present conditions."""
    return [
        Opening(line.output, line.clauses[:gap] + line.clauses[gap + 1 :], at)
        for at, line in enumerate(draft.lines)
        for gap in range(len(line.clauses))
    ]
