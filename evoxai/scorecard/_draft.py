"""A card while the search works on it, in scaled units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri

from evoxai._core.types import Floats
from evoxai.scorecard._buffers import FIRST_RULE, PackedCard


class DraftCondition(NamedTuple):
    """A ramp between two knots, or a crisp condition with a bit for each bin in which it holds.

    ``direction`` is 1 if it holds for higher numbers, -1 if for lower ones, and else 0.
    """

    variable: int
    direction: int
    bins: int = 0
    knots: tuple[float, ...] = ()

    @property
    def is_ramp(self) -> bool:
        """Whether it holds by degrees."""
        return not self.bins


class DraftRule(NamedTuple):
    """Conditions joined by AND, which add points to each of the scores at ``outputs``.

    A rule that the user keeps has no conditions here, since the rows hold its truth.
    """

    outputs: tuple[int, ...]
    points: tuple[float, ...]
    conditions: tuple[DraftCondition, ...]

    @property
    def is_kept(self) -> bool:
        """Whether the search must leave all but its points alone."""
        return not self.conditions

    @property
    def structure(self) -> tuple[object, ...]:
        """Its conditions without their knots, in a fixed order."""
        return tuple(sorted([(c.variable, c.direction, c.bins) for c in self.conditions]))

    def without(self, position: int) -> tuple[DraftCondition, ...]:
        """Return its conditions but one."""
        return self.conditions[:position] + self.conditions[position + 1 :]


@dataclass(frozen=True, eq=False)
class Draft:
    """A card. Once it is tuned, it knows its loss and the loss's Hessian."""

    base: Floats
    rules: tuple[DraftRule, ...] = ()
    loss: float = np.inf
    hessian: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @cached_property
    def spans(self) -> list[slice]:
        """Where each rule's points lie among the parameters."""
        spans = []
        start = len(self.base)
        for rule in self.rules:
            spans.append(slice(start, start + len(rule.points)))
            start += len(rule.points)
        return spans

    @cached_property
    def n_linear(self) -> int:
        """The number of bases and points, which come first among the parameters."""
        return len(self.base) + sum([len(rule.points) for rule in self.rules])

    @cached_property
    def conditions(self) -> list[DraftCondition]:
        """The conditions of all rules, in order."""
        conditions: list[DraftCondition] = []
        for rule in self.rules:
            conditions.extend(rule.conditions)
        return conditions

    @property
    def size(self) -> int:
        """The number of conditions."""
        return len(self.conditions)

    @cached_property
    def ramps(self) -> list[DraftCondition]:
        """The conditions that have knots."""
        return [condition for condition in self.conditions if condition.is_ramp]

    @cached_property
    def structure(self) -> tuple[object, ...]:
        """The rules' conditions without their knots, in a fixed order."""
        return tuple(sorted(rule.structure for rule in self.rules))

    @cached_property
    def covariance(self) -> Floats:
        """The inverse of the Hessian of the bases and points."""
        return invert(self.hessian[: self.n_linear, : self.n_linear])

    @cached_property
    def packed(self) -> PackedCard:
        """The structure, as the kernels take it."""
        owners = []
        outputs = list(range(len(self.base)))
        slope_rows = [0] * len(self.base)
        for at, rule in enumerate(self.rules):
            owners += [at] * len(rule.conditions)
            outputs += rule.outputs
            slope_rows += [FIRST_RULE + at] * len(rule.outputs)
        first_knot = FIRST_RULE + len(self.rules)
        slope_rows += range(first_knot, first_knot + 2 * len(self.ramps))
        return PackedCard(
            rules=np.array(owners, np.int64),
            variables=np.array([condition.variable for condition in self.conditions], np.int64),
            bins=np.array([condition.bins for condition in self.conditions], np.int64),
            outputs=np.array(outputs, np.int64),
            slope_rows=np.array(slope_rows, np.int64),
            n_rules=len(self.rules),
        )

    @cached_property
    def parameters(self) -> Floats:
        """The bases, the points and the knots."""
        numbers = self.base.tolist()
        for rule in self.rules:
            numbers += rule.points
        for ramp in self.ramps:
            numbers += ramp.knots
        return np.array(numbers)

    def with_parameters(self, parameters: Floats) -> "Draft":
        """Return an untuned card of the same structure with other numbers."""
        numbers = parameters.tolist()
        knot = self.n_linear
        rules = []
        for rule, span in zip(self.rules, self.spans, strict=True):
            conditions = []
            for condition in rule.conditions:
                if condition.is_ramp:
                    knots = (numbers[knot], numbers[knot + 1])
                    condition = DraftCondition(condition.variable, condition.direction, 0, knots)
                    knot += 2
                conditions.append(condition)
            rules.append(DraftRule(rule.outputs, tuple(numbers[span]), tuple(conditions)))
        return Draft(parameters[: len(self.base)], tuple(rules))

    def with_linear(self, linear: Floats, dropped: int | None = None) -> "Draft":
        """Set the bases and points, and let them make up for the rule at ``dropped``, which goes.

        They move as in Optimal Brain Surgeon (Hassibi and Stork, 1993).
        """
        if dropped is not None:
            linear = linear - self.covariance[:, self.spans[dropped]] @ self._pull(linear, dropped)
        numbers = linear.tolist()
        rules = [
            DraftRule(rule.outputs, tuple(numbers[self.spans[at]]), rule.conditions)
            for at, rule in enumerate(self.rules)
            if at != dropped
        ]
        return Draft(linear[: len(self.base)], tuple(rules))

    def with_rule(self, rule: DraftRule) -> "Draft":
        """Return an untuned card with one more rule."""
        return Draft(self.base, (*self.rules, rule))

    def saliency(self, rule: int) -> float:
        """Estimate how far a tuned card's loss would rise without a rule."""
        return float(self.parameters[self.spans[rule]] @ self._pull(self.parameters, rule)) / 2

    def _pull(self, linear: Floats, rule: int) -> Floats:
        """Return the force that holds a rule's points at 0."""
        span = self.spans[rule]
        _, pull, _ = dposv(self.covariance[span, span], linear[span])
        return pull


def whiten(hessian: Floats) -> Floats:
    """Return a matrix ``W`` such that ``W.T @ W`` inverts a Hessian, given its lower half."""
    # Adding the same to every class changes nothing, so the Hessian alone is singular.
    ridge = np.diag(1e-3 * hessian.diagonal() + 1e-7)
    factor, _ = dpotrf(hessian + ridge, lower=True)
    whitener, _ = dtrtri(factor, lower=True)
    return whitener


def invert(hessian: Floats) -> Floats:
    """Invert a Hessian, given its lower half."""
    whitener = whiten(hessian)
    return whitener.T @ whitener
