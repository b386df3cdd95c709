"""New conditions for a card, ranked by what they should gain."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.scorecard._candidates import Candidates
from evoxai.scorecard._draft import Draft, DraftRule
from evoxai.scorecard._forecast import Forecast, Partners, forecast
from evoxai.scorecard._histograms import CURVATURE, FIRST_MIXED, GRADIENT, NO_PARTNER, sum_by_bin
from evoxai.scorecard._openings import Opening
from evoxai.scorecard._problem import Problem

# Points for a class and points against its rival gain much the same, which must not count twice.
_FURTHER_CLASS_SHARE = 0.6


class Proposal(NamedTuple):
    """How much a change should lower the loss, and a function that makes the untuned card."""

    gain: float
    make: Callable[[], Draft]


class Proposer:
    """Tries every variable's candidate conditions in an opening."""

    def __init__(self, problem: Problem) -> None:
        self.candidates = Candidates(problem)
        self._problem = problem
        self._has_categories = bool(self.candidates.is_category.any())
        self._is_monotone = bool(self.candidates.signs.any())

    def propose(self, draft: Draft, opening: Opening, variables: Integers) -> list[Proposal]:
        """Return the best condition on each of the variables. A gain of -inf marks none."""
        candidates = self.candidates
        partners = Partners.of(draft, opening)
        sums, supports = self._scan(draft, opening, variables, partners)
        places = np.arange(len(variables))
        orders: Integers = np.broadcast_to(np.arange(candidates.n_bins), supports.shape)
        if self._has_categories:
            orders = self._order_bins(variables, partners, sums)
            sums = sums[:, places[:, None], orders]
            supports = supports[places[:, None], orders]
        truths = candidates.truths[variables]
        found = forecast(sums, truths, candidates.squares[variables], partners, self._problem.ridge)
        gains = self._total_gains(found, opening) - candidates.penalties[variables]
        gains -= self._thin_penalties(opening, variables, supports)
        self._forbid(gains, found, opening, variables)
        best = gains.argmax(axis=1)

        def make(place: int) -> Draft:
            condition = candidates.condition(int(variables[place]), best[place], orders[place])
            own = Forecast(*(array[:, place, best[place]] for array in found))
            completed = opening._replace(conditions=(*opening.conditions, condition))
            return self._with_new_rule(draft, completed, partners, own)

        best_gains = gains[places, best].tolist()
        return [Proposal(gain, partial(make, place)) for place, gain in enumerate(best_gains)]

    def _scan(
        self, draft: Draft, opening: Opening, variables: Integers, partners: Partners
    ) -> tuple[Floats, Floats]:
        """Return the sums and the supports, by bin, of a rule of no points in the opening."""
        probe = draft.with_rule(DraftRule((0,), (0.0,), opening.conditions))
        supports = np.zeros((len(variables), self.candidates.n_bins), np.float32)
        sums = np.zeros((len(opening.outputs), *supports.shape, partners.width), np.float32)
        sum_by_bin(
            self._problem.rows,
            probe.packed,
            probe.parameters,
            self._problem.workspace(len(probe.parameters)),
            variables,
            np.array(opening.outputs),
            partners.parameters,
            sums,
            supports,
        )
        return sums, supports

    def _order_bins(self, variables: Integers, partners: Partners, sums: Floats) -> Integers:
        """Sort categories by the points that each wants, for the output that they matter most to.

        The best list of categories is then one end of that order (Fisher, 1958).
        """
        gradients = sums[..., GRADIENT]
        if partners.old_points is not None and partners.old_places is not None:
            with_old = sums[np.arange(len(sums)), :, :, FIRST_MIXED + partners.old_places]
            gradients = gradients - partners.old_points[:, None, None] * with_old
        ratios = gradients / (sums[..., CURVATURE] + self._problem.ridge)
        outputs = (ratios * gradients).sum(axis=2).argmax(axis=0)
        return self.candidates.order(variables, ratios[outputs, np.arange(len(variables))])

    def _total_gains(self, found: Forecast, opening: Opening) -> Floats:
        """Add up the outputs' gains. A new rule takes only those that pay."""
        if opening.replaces is not None or len(opening.outputs) == 1:
            return found.gains.sum(axis=0)
        surplus = np.maximum(found.gains - self._problem.class_penalty, 0)
        further = surplus.sum(axis=0) - surplus.max(axis=0)
        return found.gains.max(axis=0) + _FURTHER_CLASS_SHARE * further

    def _thin_penalties(self, opening: Opening, variables: Integers, supports: Floats) -> Floats:
        problem = self._problem
        held = (self.candidates.holds[variables] @ supports[..., None])[..., 0]
        held = np.minimum(held, problem.n_real_rows - held)
        return np.where(held < problem.least_support, problem.thin_penalty, 0)

    def _forbid(
        self, gains: Floats, found: Forecast, opening: Opening, variables: Integers
    ) -> None:
        """Rule out wrong signs, and a variable's second condition unless it closes a band."""
        for condition in opening.conditions:
            is_same_variable = variables[:, None] == condition.variable
            directions = self.candidates.directions[condition.variable]
            is_other_side = directions * condition.direction < 0
            gains[is_same_variable & ~is_other_side] = -np.inf
        if self._is_monotone:
            (points,) = found.points  # Only a card of one score can be monotone.
            gains[self.candidates.signs[variables] * points < 0] = -np.inf
            for sign in self._problem.signs(opening.conditions):
                gains[sign * points <= 0] = -np.inf

    def _with_new_rule(
        self, draft: Draft, rule: Opening, partners: Partners, own: Forecast
    ) -> Draft:
        """Put a completed rule in, and move the other points to make room for it."""
        linear = draft.parameters[: draft.n_linear].copy()
        is_new = rule.replaces is None
        least_gain = min(self._problem.class_penalty, own.gains.max())
        outputs = []
        points = []
        for at, output in enumerate(rule.outputs):
            if is_new and own.gains[at] < least_gain:
                continue
            outputs.append(output)
            points.append(float(own.points[at]))
            shift = own.shared[at] @ partners.whiteners[at] * own.points[at]
            is_partner = partners.parameters[at] != NO_PARTNER
            linear[partners.parameters[at, is_partner]] -= shift[is_partner]
        others = draft.with_linear(linear, rule.replaces)
        return others.with_rule(DraftRule(tuple(outputs), tuple(points), rule.conditions))
