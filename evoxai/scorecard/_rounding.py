"""Round knots and points. After each rounding, the numbers that are still free adapt."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._tables import TrainingSet, roundest
from evoxai.rules._model import HasConditions, memberships_on, strength
from evoxai.scorecard._buffers import pad
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._targets import ClassTarget, NumberTarget

_ROUNDING_LOSS = 0.06  # what rounding one number may cost, in penalties, before the others adapt
_LEAST_GAIN = 0.005  # of a tuning step, in penalties
_N_STEPS = 4  # The search has left little to tune.
_POINTS_SLACK = 0.05  # the most that a regressor's points move, as a share of themselves
_SCALES = (1, 2, 5, 10, 20, 50, 100)  # points that double the odds
# The scale is the smallest that gives the strongest rule this many points. Steps are added by hand.
_RAMP_POINTS = 40
_STEP_POINTS = 8
_WILD = 400  # in the target's spreads; so large an error is a fault in the table, not a long tail
_ZERO_KNOT, _ONE_KNOT = range(2)


class Points(NamedTuple):
    """The numbers that a card prints, but for its knots."""

    rules: Floats  # in the order of the draft's parameters
    base: Floats
    points_to_double: float = 10.0
    cut: float = 0.0


@dataclass(frozen=True, eq=False)
class Rounder:
    """Rounds the numbers of drafts on ``data``, which ``problem`` holds too."""

    problem: Problem
    data: TrainingSet
    target: NumberTarget | ClassTarget
    penalty: float
    knot_slack: float = 0.15  # the most that a knot moves, as a share of its ramp

    def tune(self, draft: Draft, frozen: Booleans | None = None, n_steps: int = _N_STEPS) -> Draft:
        """Tune the numbers that are not frozen."""
        return self.problem.tune(draft, n_steps, self.penalty * _LEAST_GAIN, frozen)

    def round_knots(self, draft: Draft) -> tuple[Draft, Floats]:
        """Return a tuned card with round knots, and each ramp's knots in its column's units."""
        knots = np.zeros((len(draft.ramps), 2))
        if not draft.ramps:
            return draft, knots
        frozen = np.zeros(len(draft.parameters), bool)
        for side in (_ZERO_KNOT, _ONE_KNOT):  # The second knots make up for the first.
            draft, knots[:, side] = self._round_side(draft, side)
            frozen[draft.n_linear + side :: 2] = True
            draft = self.tune(draft, frozen, _N_STEPS // 2)
        return draft, knots

    def round_points(self, draft: Draft, premises: list[HasConditions]) -> Points:
        """Return the points and bases to print, given each rule's printed conditions."""
        if isinstance(self.target, NumberTarget):
            return self._round_amounts(draft, premises, self.target)
        return self._round_odds(draft, self.target)

    def _slack(self, draft: Draft) -> Floats:
        """Return how far each parameter can move at little cost."""
        return np.sqrt(2 * _ROUNDING_LOSS * self.penalty / (draft.hessian.diagonal() + 1e-12))

    def _round_side(self, draft: Draft, side: int) -> tuple[Draft, Floats]:
        """Round one knot of each ramp. Return the card, and those knots in their columns' units."""
        parameters = draft.parameters.copy()
        scaled = parameters[draft.n_linear :].reshape(-1, 2)
        widths = np.abs(scaled[:, _ONE_KNOT] - scaled[:, _ZERO_KNOT])
        slack = np.minimum(self._slack(draft)[draft.n_linear + side :: 2], self.knot_slack * widths)
        variables = [self.problem.variables[ramp.variable] for ramp in draft.ramps]
        exact = np.array([v.unscale(scaled[at, side]) for at, v in enumerate(variables)])
        knots = _round_within(exact, slack * [variable.spread for variable in variables])
        for at, variable in enumerate(variables):
            if self.data.schema.columns[variable.column].is_whole:
                # A whole knot, at least 1 from the other.
                other = np.round(variable.unscale(scaled[at, 1 - side]))
                outward = draft.ramps[at].direction
                if side == _ZERO_KNOT:
                    outward = -outward
                knots[at] = other + outward * max(outward * (knots[at].round() - other), 1)
            scaled[at, side] = (knots[at] - variable.centre) / variable.spread
        return draft.with_parameters(parameters), knots

    def _base_for(self, draft: Draft, points: Floats) -> Floats:
        """Return the bases that best make up for a change of the rules' points."""
        changed = draft.with_linear(np.append(draft.base, points))
        frozen = np.arange(len(draft.parameters)) >= len(draft.base)
        return self.tune(changed, frozen, n_steps=1).base

    def _round_amounts(
        self, draft: Draft, premises: list[HasConditions], target: NumberTarget
    ) -> Points:
        """Return round points and a round base, in the target's units."""
        slack = self._slack(draft) * target.spread
        points = draft.parameters[1 : draft.n_linear] * target.spread
        margins = np.minimum(slack[1 : draft.n_linear], _POINTS_SLACK * np.abs(points))
        points = _round_within(points, margins)
        base = self._mean_remainder(premises, points, target)
        # A card that fits all but exactly must not lose that to a round base.
        margin = min(slack[0], np.sqrt(max(draft.loss, 0)) * target.spread / 10)
        return Points(points, _round_within(np.array([base]), margin))

    def _mean_remainder(
        self, premises: list[HasConditions], points: Floats, target: NumberTarget
    ) -> float:
        """Return the base with which the mean prediction is the mean target.

        The loss makes little of large errors, so its own base would be too low for skewed costs.
        """
        data = self.data
        assert data.numbers is not None
        remainders = data.numbers - target.centre
        for premise, amount in zip(premises, points, strict=True):
            remainders -= amount * strength(premise, memberships_on(data.values))
        typical = np.quantile(remainders, 0.5, weights=data.weights, method="inverted_cdf")
        is_sane = np.abs(remainders - typical) <= _WILD * target.spread
        return target.centre + np.average(remainders[is_sane], weights=data.weights[is_sane])

    def _round_odds(self, draft: Draft, target: ClassTarget) -> Points:
        """Return whole points and bases, on a scale that suits the strongest rule."""
        points = draft.parameters[len(draft.base) : draft.n_linear]
        doublings = self._softening(draft, target) / np.log(2)  # of the odds, per unit of a score
        strongest = np.abs(points).max(initial=0) * doublings
        wanted = _RAMP_POINTS if draft.ramps else _STEP_POINTS
        scale = next((s for s in _SCALES if s * strongest >= wanted), _SCALES[-1])
        unit = scale * doublings
        points = np.round(points * unit)
        base = self._base_for(draft, points / unit) * unit
        if not target.is_binary:
            return Points(points, np.round(base - base.min()), float(scale))
        cut = round(target.cut * scale / np.log(2))
        base = np.round(base) + cut + 0.0  # Adding zero turns -0.0 into 0.0.
        return Points(points, base, float(scale), float(cut))

    def _softening(self, draft: Draft, target: ClassTarget) -> float:
        """Find, by Newton's method, the factor that takes the scores closest to the true odds."""
        if self.data.probabilities is None and not target.is_bounded:
            return 1.0
        linear = draft.parameters[: draft.n_linear]
        trial = draft.parameters.copy()
        factor = 1 / target.sharpness
        for _ in range(2 * _N_STEPS):
            trial[: draft.n_linear] = factor * linear
            trial[0] += target.cut
            _, gradient, lower = self._unsharpened.measure(draft, trial, draft.n_linear)
            curvature = linear @ (2 * lower - np.diag(lower.diagonal())) @ linear
            step = gradient @ linear / (curvature + 1e-12)
            factor = float(np.clip(factor - step, factor / 2, factor * 2))
            if abs(step) < factor / 10:  # The next step would be a hundredth.
                break
        return factor

    @cached_property
    def _unsharpened(self) -> Problem:
        assert isinstance(self.target, ClassTarget)
        plain = ClassTarget(self.target.is_binary, sharpness=1.0)
        targets = pad(plain.probabilities(self.data))
        rows = plain.aimed(self.problem.rows, self.data)._replace(targets=targets)
        return replace(self.problem, rows=rows)


def _round_within(numbers: Floats, margin: Floats | float) -> Floats:
    margin = np.maximum(margin, np.abs(numbers) * 1e-15)
    return roundest(numbers - margin, numbers + margin)
