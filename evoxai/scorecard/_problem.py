"""What a card is fitted to, and the tuning of its points and knots."""

import math
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.scorecard._buffers import CardRows, Workspace, make_workspace
from evoxai.scorecard._draft import Draft, DraftCondition
from evoxai.scorecard._kernels import differentiate
from evoxai.scorecard._newton import newton_step
from evoxai.scorecard._variables import MISSING, BinnedVariable

_FIRST_DAMPING = 0.01  # Tuning starts near a minimum, where Newton's own step is nearly right.
# Beyond these points a rule's penalty grows linearly, or splitting it into copies would pay.
_LARGE_POINTS = 2
_WIDTH_HESSIAN = np.array([[1, 0], [-1, 1]])  # its lower half, for half a ramp's squared width
_HOPE = 3  # All further steps together rarely gain more than this many times the next one.


class Measurement(NamedTuple):
    """A loss, its gradient, and the lower half of its Hessian."""

    loss: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows, and the penalties that are part of a card's loss on them.

    Attributes
    ----------
    ridge : float
        A rule costs up to ``ridge / 2`` times its squared points.
    steepness_penalty : float
        A ramp costs this times ``log(1 + 1 / width)``, or it would narrow to fit a few noisy rows.
    is_loss_a_variance : bool
        Whether the loss is half the variance of the noise, in which that penalty is then counted.
    list_penalties : dict
        By variable, what a list of 0, 1, 2, ... of its categories costs.
    class_penalty : float
        What a rule pays for each class after the first that it gives points to.
    least_support, thin_penalty : float
        What a rule pays if it rests on fewer real rows than that.
    support_margin : float
        A rule rests on the rows where it is more than this true or, if those are fewer, false.
    kept_signs : tuple of int
        For each of the kept rules' points, the sign that it must have, or 0.
    """

    variables: list[BinnedVariable]
    rows: CardRows
    ridge: float = 0.0
    steepness_penalty: float = 0.0
    is_loss_a_variance: bool = False
    list_penalties: Mapping[int, Floats] = field(default_factory=dict)
    class_penalty: float = 0.0
    least_support: float = 0.0
    thin_penalty: float = 0.0
    support_margin: float = 0.0
    kept_signs: tuple[int, ...] = ()
    _per_thread: threading.local = field(default_factory=threading.local, init=False)

    def workspace(self, n_parameters: int) -> Workspace:
        """Return this thread's room for the kernels."""
        work = getattr(self._per_thread, "work", None)
        if work is None or len(work.directions) < n_parameters:
            work = make_workspace(len(self.rows.targets), 2 * n_parameters)
            self._per_thread.work = work
        return work

    @cached_property
    def n_real_rows(self) -> float:
        """The number of the user's own rows."""
        return float(self.rows.real_counts.sum())

    def signs(self, conditions: Iterable[DraftCondition]) -> set[int]:
        """Return the signs that monotone columns demand of a rule's points."""
        return {c.direction * self.variables[c.variable].direction for c in conditions} - {0}

    def opposite(self, condition: DraftCondition) -> DraftCondition:
        """Return the condition for the other filled cells; for ``is missing``, its negation."""
        variable, direction, bins, knots = condition
        if condition.is_ramp:
            return DraftCondition(variable, -direction, knots=knots[::-1])
        every_bin = (1 << self.variables[variable].n_bins) - 1
        missing = 1 << MISSING
        filled = every_bin ^ missing
        if bins in (missing, filled):
            return DraftCondition(variable, -direction, bins ^ every_bin)
        return DraftCondition(variable, -direction, bins ^ filled)

    def measure(self, draft: Draft, parameters: Floats, n_free: int) -> Measurement:
        """Return the loss, with its derivatives by the first ``n_free`` parameters."""
        # The points' penalty is the pseudo-Huber function.
        points = slice(len(self.rows.targets), draft.n_linear)
        excess = np.hypot(1, parameters[points] / _LARGE_POINTS)
        penalty = self.ridge * _LARGE_POINTS**2 * (excess.sum() - len(excess))
        ridge = np.zeros(n_free)
        ridge[points] = self.ridge / excess
        gradient = ridge * parameters[:n_free]
        hessian = np.diag(ridge)

        work = self.workspace(len(parameters))
        supports = np.zeros((len(draft.rules), 2))
        loss = differentiate(
            self.rows,
            draft.packed,
            parameters,
            work,
            gradient,
            hessian,
            self.support_margin,
            supports,
        )
        is_thin = supports[len(self.rows.kept) :].min(axis=1) < self.least_support
        penalty += self.thin_penalty * np.count_nonzero(is_thin)
        if self.steepness_penalty and n_free > draft.n_linear:
            scale = self.steepness_penalty
            if self.is_loss_a_variance:
                scale *= 2 * loss
            penalty += _penalise_steepness(parameters, draft.n_linear, scale, gradient, hessian)
        return Measurement(loss + float(penalty), gradient, hessian)

    def tune(
        self,
        draft: Draft,
        n_steps: int,
        least_gain: float,
        frozen: Booleans | None = None,
        to_beat: float = np.inf,
    ) -> Draft:
        """Improve the points and knots by Levenberg-Marquardt steps, within their bounds.

        Tuning ends once a step gains less than ``least_gain``, or too little to reach ``to_beat``.
        """
        parameters = draft.parameters.copy()
        n_parameters = len(parameters)
        n_linear = draft.n_linear
        bounds = self._bounds(draft)
        if frozen is not None:
            bounds[frozen] = parameters[frozen, None]
        parameters[:n_linear] = parameters[:n_linear].clip(*bounds[:n_linear].T)
        naming_penalty = self._naming_penalty(draft)
        factor = np.empty((n_parameters, n_parameters))
        now = self.measure(draft, parameters, n_parameters)
        damping = _FIRST_DAMPING
        for _ in range(n_steps):
            trial = np.empty(n_parameters)
            expected = newton_step(
                parameters, now.gradient, now.hessian, bounds, n_linear, damping, factor, trial
            )
            if expected < least_gain or now.loss + naming_penalty - _HOPE * expected > to_beat:
                break
            then = self.measure(draft, trial, n_parameters)
            damping = _next_damping(damping, now.loss - then.loss, expected)
            if then.loss < now.loss:
                parameters = trial
                now = then
        tuned = draft.with_parameters(parameters)
        return Draft(tuned.base, tuned.rules, now.loss + naming_penalty, now.hessian)

    def _naming_penalty(self, draft: Draft) -> float:
        """Return the cost of all the categories and classes that the rules name."""
        n_extra_classes = draft.n_linear - len(draft.base) - len(draft.rules)
        penalty = self.class_penalty * n_extra_classes
        for condition in draft.conditions:
            if condition.variable in self.list_penalties:
                penalty += self.list_penalties[condition.variable][condition.bins.bit_count()]
        return penalty

    def _bounds(self, draft: Draft) -> Floats:
        """Keep knots within their columns' ranges, and points to the signs that they must have."""
        bounds = [(-np.inf, np.inf)] * len(draft.base)
        bounds += [_bounds_of_signs({sign}) for sign in self.kept_signs]
        for rule in draft.rules[len(self.rows.kept) :]:
            bounds += [_bounds_of_signs(self.signs(rule.conditions))] * len(rule.points)
        for ramp in draft.ramps:
            bounds += [self.variables[ramp.variable].limits] * 2
        return np.array(bounds)


def _bounds_of_signs(signs: set[int]) -> tuple[float, float]:
    lowest = 0.0 if 1 in signs else -np.inf
    highest = 0.0 if -1 in signs else np.inf
    return lowest, highest


def _next_damping(damping: float, gain: float, expected: float) -> float:
    """Take bolder steps while they gain what they promise."""
    if gain > expected / 2:
        return 0.3 * damping
    if gain > 0:
        return 2 * damping
    return max(8 * damping, 0.1)


def _penalise_steepness(
    parameters: Floats, n_linear: int, scale: float, gradient: Floats, hessian: Floats
) -> float:
    """Return the ramps' penalty, and add its derivatives."""
    total = 0.0
    for first in range(n_linear, len(parameters), 2):
        width = float(parameters[first + 1] - parameters[first])
        total += math.log1p(1 / abs(width))
        pull = scale / (width * (1 + abs(width)))
        gradient[first] += pull
        gradient[first + 1] -= pull
        hessian[first : first + 2, first : first + 2] += pull / width * _WIDTH_HESSIAN
    return scale * total
