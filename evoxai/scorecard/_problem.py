"""What a card is fitted to, and the tuning of its points and knots."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.types import Booleans, Floats
from evoxai.scorecard._draft import Clause, Draft
from evoxai.scorecard._kernels import BLOCK, NUMBER, CardRows, Layout, differentiate
from evoxai.scorecard._newton import newton_step
from evoxai.scorecard._variables import GAP, Variable

_FIRST_DAMPING = 0.01  # Tuning starts near a minimum, where Newton's own step is nearly right.
# Beyond these points a rule's penalty grows linearly, or splitting it into copies would pay.
_LARGE_POINTS = 2
_DIFFERENCE = np.array([[1, 0], [-1, 1]])  # the lower half of its square's Hessian
_HOPE = 3  # All further steps together rarely gain more than this many times the next one.


@dataclass(frozen=True, eq=False)
class Problem:
    """What a card is fitted to.

    The loss includes up to ``ridge / 2`` times each rule's squared points, what its lists of
    categories cost (``list_prices[variable][number of bins]``), and ``steepness_price`` times
    ``log(1 + 1 / width)`` for each ramp. Without that, ramps narrow to fit a few noisy rows.
    """

    variables: list[Variable]
    rows: CardRows
    ridge: float
    steepness_price: float = 0.0
    list_prices: Mapping[int, Floats] = field(default_factory=dict)
    _scratch: threading.local = field(default_factory=threading.local, init=False)

    def workspace(self, n_parameters: int) -> tuple[Floats, Floats]:
        """Return the kernels' ``slopes`` and ``state``."""
        n_scores, n_slopes = len(self.rows.targets), 2 * n_parameters + 3
        memory = getattr(self._scratch, "memory", None)
        if memory is None or len(memory) < n_slopes + 4 * n_scores:
            memory = aligned_zeros((2 * n_slopes + 4 * n_scores, BLOCK), np.float32)
            self._scratch.memory = memory
        return memory[4 * n_scores :], memory[: 4 * n_scores].reshape(4, n_scores, BLOCK)

    def signs(self, clauses: tuple[Clause, ...]) -> set[int]:
        """Return the signs that monotone columns demand of a rule's points."""
        return {c.direction * self.variables[c.variable].direction for c in clauses} - {0}

    def opposite(self, clause: Clause) -> Clause:
        """Return the test for the other filled cells or, if it tests for gaps, for all others."""
        if not clause.bins:
            return Clause(clause.variable, -clause.direction, 0, clause.knots[::-1])
        gap = 1 << GAP
        filled = (1 << self.variables[clause.variable].n_bins) - 1 - gap
        flipped = filled | gap if clause.bins in (gap, filled) else filled
        return Clause(clause.variable, -clause.direction, clause.bins ^ flipped)

    def measure(self, layout: Layout, parameters: Floats, n: int) -> tuple[float, Floats, Floats]:
        """Return the loss, and its gradient and Hessian (lower half) in the first ``n`` numbers."""
        rules = slice(len(self.rows.targets), len(self.rows.targets) + layout.n_rules)
        ridge, excess = np.zeros(n), np.hypot(1, parameters[rules] / _LARGE_POINTS)
        ridge[rules] = self.ridge / excess
        gradient, hessian = ridge * parameters[:n], np.zeros((n, n))
        hessian.flat[:: n + 1] = ridge
        penalty = self.ridge * _LARGE_POINTS**2 * (excess.sum() - layout.n_rules)
        workspace = self.workspace(len(parameters))
        loss = differentiate(self.rows, layout, parameters, *workspace, gradient, hessian)
        if self.steepness_price and n > rules.stop:
            scale = self.steepness_price * (2 * loss if self.rows.kind == NUMBER else 1)
            penalty += _charge_steepness(parameters, rules.stop, scale, gradient, hessian)
        return loss + float(penalty), gradient, hessian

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
        layout, parameters = draft.packed
        n, n_linear = len(parameters), len(draft.base) + len(draft.lines)
        bounds = self._bounds(draft)
        if frozen is not None:
            bounds[frozen] = parameters[frozen, None]
        parameters = parameters.copy()
        parameters[:n_linear] = parameters[:n_linear].clip(*bounds[:n_linear].T)
        factor = np.empty((n, n))
        loss, gradient, hessian = self.measure(layout, parameters, n)
        list_price = sum(
            self.list_prices[clause.variable][clause.bins.bit_count()]
            for line in draft.lines
            for clause in line.clauses
            if clause.variable in self.list_prices
        )
        damping = _FIRST_DAMPING
        for _ in range(n_steps):
            trial = np.empty(n)
            expected = newton_step(
                parameters, gradient, hessian, bounds, n_linear, damping, factor, trial
            )
            if expected < least_gain or loss + list_price - _HOPE * expected > to_beat:
                break
            result = self.measure(layout, trial, n)
            if result[0] < loss:
                damping *= 0.3 if loss - result[0] > expected / 2 else 2
                parameters, (loss, gradient, hessian) = trial, result
            else:
                damping = max(8 * damping, 0.1)
        return Draft(*draft.with_numbers(parameters), loss + list_price, hessian)

    def _bounds(self, draft: Draft) -> Floats:
        bounds = [(-np.inf, np.inf)] * len(draft.base)
        for line in draft.lines:
            signs = self.signs(line.clauses)
            bounds.append((0.0 if 1 in signs else -np.inf, 0.0 if -1 in signs else np.inf))
        for ramp in draft.ramps:
            bounds += [self.variables[ramp.variable].limits] * 2
        return np.array(bounds)


def _charge_steepness(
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
        hessian[first : first + 2, first : first + 2] += pull / width * _DIFFERENCE
    return scale * total
