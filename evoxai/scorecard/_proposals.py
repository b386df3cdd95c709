"""New conditions for a card, ranked by what a Newton step says that they gain."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.scorecard._candidates import Candidates
from evoxai.scorecard._draft import Draft, DraftRule
from evoxai.scorecard._histograms import CURVATURE, FIRST_MIXED, GRADIENT, LANES, sum_by_bin
from evoxai.scorecard._openings import Opening
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._variables import MISSING

_OVERLAP = 0.003  # Keeps a near copy of a present rule from promising a gain by rounding error.


class Proposal(NamedTuple):
    """How much a change should lower the loss, and a function that makes the untuned card."""

    gain: float
    make: Callable[[], Draft]


class _Forecast(NamedTuple):
    """What a Newton step says of each candidate, in arrays of the shape (variables, candidates)."""

    gains: Floats
    points: Floats
    shared: Floats  # its whitened mixed derivatives with the bases and points, on a third axis


class Proposer:
    """Tries every variable's candidate conditions in an opening."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._candidates = Candidates(problem)
        self._has_categories = bool(self._candidates.is_category.any())
        self._is_monotone = bool(self._candidates.signs.any())

    def propose(self, draft: Draft, opening: Opening, variables: Integers) -> list[Proposal]:
        """Return the best condition on each of the variables. A gain of -inf marks none."""
        sums = self._scan(draft, opening, variables)
        places = np.arange(len(variables))
        orders: Integers = np.broadcast_to(np.arange(sums.shape[1]), sums.shape[:2])
        if self._has_categories:
            orders = self._order_bins(draft, opening, variables, sums)
            sums = sums[places[:, None], orders]
        forecast = self._forecast(draft, opening, variables, sums)
        self._forbid(forecast, opening, variables)
        best = forecast.gains.argmax(axis=1)

        def make(place: int) -> Draft:
            candidate = best[place]
            condition = self._candidates.condition(int(variables[place]), candidate, orders[place])
            points = forecast.points[place, candidate]
            shift = forecast.shared[place, candidate] @ draft.whitener * points
            others = draft.with_linear(draft.parameters[: draft.n_linear] - shift, opening.replaces)
            conditions = (*opening.conditions, condition)
            return others.with_rule(DraftRule(opening.output, float(points), conditions))

        gains = forecast.gains[places, best].tolist()
        return [Proposal(gain, partial(make, place)) for place, gain in enumerate(gains)]

    def _scan(self, draft: Draft, opening: Opening, variables: Integers) -> Floats:
        """Sum the derivatives of a rule of no points in the opening, by variable and bin."""
        probe = draft.with_rule(DraftRule(opening.output, 0.0, opening.conditions))
        width = FIRST_MIXED + draft.n_linear
        width += -width % LANES
        sums = np.zeros((len(variables), self._candidates.n_bins, width), np.float32)
        work = self._problem.workspace(len(probe.parameters))
        sum_by_bin(self._problem.rows, probe.packed, probe.parameters, work, variables, sums)
        return sums

    def _order_bins(
        self, draft: Draft, opening: Opening, variables: Integers, sums: Floats
    ) -> Integers:
        """Sort categories by the points that each wants, and leave other bins in their places.

        The best list of categories is then one end of that order (Fisher, 1958).
        """
        gradients = sums[..., GRADIENT]
        if opening.replaces is not None:
            old = len(draft.base) + opening.replaces
            gradients = gradients - draft.parameters[old] * sums[..., FIRST_MIXED + old]
        ratios = gradients / (sums[..., CURVATURE] + self._problem.ridge)
        keys = np.where(self._candidates.is_category[variables], ratios, np.inf)
        keys[:, MISSING] = -np.inf
        return keys.argsort(axis=1, kind="stable")

    def _forecast(
        self, draft: Draft, opening: Opening, variables: Integers, sums: Floats
    ) -> _Forecast:
        """Take a Newton step for each candidate, net of what the present rules can express."""
        # One product passes on the gradient, whitens the mixed derivatives and, in the place of the
        # curvature, works out the overlap with the rule that is replaced.
        width = sums.shape[2]
        mixed = slice(FIRST_MIXED, FIRST_MIXED + draft.n_linear)
        projection = np.zeros((width, width), np.float32)
        projection[GRADIENT, GRADIENT] = 1
        projection[mixed, mixed] = draft.whitener.T
        if opening.replaces is not None:
            old = len(draft.base) + opening.replaces
            projection[mixed, CURVATURE] = draft.whitener[:, old] @ draft.whitener
        projected = (sums.reshape(-1, width) @ projection).reshape(sums.shape)
        totals = self._candidates.truths[variables] @ projected
        gradient = totals[..., GRADIENT]
        shared = totals[..., mixed]

        curvature = (self._candidates.squares[variables] @ sums[..., CURVATURE, None])[..., 0]
        novelty = np.maximum(curvature - np.einsum("vcp,vcp->vc", shared, shared), 0)
        novelty += _OVERLAP * curvature + self._problem.ridge
        points = -gradient / novelty
        twice_gain = -gradient * points

        if opening.replaces is not None:  # The old rule's remaining points are then forced to 0.
            overlap = totals[..., CURVATURE]
            remaining = float(draft.parameters[old]) - overlap * points
            variance = float(projection[FIRST_MIXED + old, CURVATURE]) + overlap**2 / novelty
            pull = remaining / variance
            twice_gain -= remaining * pull
            points += pull * overlap / novelty
        return _Forecast(twice_gain / 2 - self._candidates.penalties[variables], points, shared)

    def _forbid(self, forecast: _Forecast, opening: Opening, variables: Integers) -> None:
        """Rule out wrong signs, and a variable's second condition unless it closes a band."""
        for condition in opening.conditions:
            is_same_variable = variables[:, None] == condition.variable
            directions = self._candidates.directions[condition.variable]
            is_other_side = directions * condition.direction < 0
            forecast.gains[is_same_variable & ~is_other_side] = -np.inf
        if self._is_monotone:
            forecast.gains[self._candidates.signs[variables] * forecast.points < 0] = -np.inf
            for sign in self._problem.signs(opening.conditions):
                forecast.gains[sign * forecast.points <= 0] = -np.inf
