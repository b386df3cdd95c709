"""A card while the search works on it, in scaled units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from evoxai._core.types import Floats
from evoxai.scorecard._buffers import PackedCard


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
    """Conditions joined by AND, which add points to the score at position ``output``."""

    output: int
    points: float
    conditions: tuple[DraftCondition, ...]

    @property
    def structure(self) -> tuple[object, ...]:
        """All but the numbers that tuning finds, in a fixed order."""
        untuned = [(c.variable, c.direction, c.bins) for c in self.conditions]
        return (self.output, *sorted(untuned))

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

    @property
    def n_linear(self) -> int:
        """The number of bases and points, which come first among the parameters."""
        return len(self.base) + len(self.rules)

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
        """All but the numbers that tuning finds, in a fixed order."""
        return tuple(sorted(rule.structure for rule in self.rules))

    @cached_property
    def whitener(self) -> Floats:
        """A matrix ``W`` such that ``W.T @ W`` inverts the Hessian of the bases and points."""
        hessian = self.hessian[: self.n_linear, : self.n_linear]
        # Adding the same to every class changes nothing, so the Hessian alone is singular.
        ridge = np.diag(1e-3 * hessian.diagonal() + 1e-7)
        factor, _ = dpotrf(hessian + ridge, lower=True)
        inverse, _ = dtrtri(factor, lower=True)
        return inverse

    @cached_property
    def packed(self) -> PackedCard:
        """The structure, as the kernels take it."""
        owners = []
        outputs = [*range(len(self.base)), *(rule.output for rule in self.rules)]
        for at, rule in enumerate(self.rules):
            for condition in rule.conditions:
                owners.append(at)
                outputs += [rule.output] * len(condition.knots)
        return PackedCard(
            rules=np.array(owners, np.int64),
            variables=np.array([condition.variable for condition in self.conditions], np.int64),
            bins=np.array([condition.bins for condition in self.conditions], np.int64),
            outputs=np.array(outputs, np.int64),
            n_linear=self.n_linear,
        )

    @cached_property
    def parameters(self) -> Floats:
        """The bases, the points and the knots."""
        numbers = self.base.tolist() + [rule.points for rule in self.rules]
        for ramp in self.ramps:
            numbers.extend(ramp.knots)
        return np.array(numbers)

    def with_parameters(self, parameters: Floats) -> "Draft":
        """Return an untuned card of the same structure with other numbers."""
        n_scores = len(self.base)
        all_points = parameters[n_scores : self.n_linear].tolist()
        knots = iter(parameters[self.n_linear :].reshape(-1, 2).tolist())
        rules = []
        for rule, points in zip(self.rules, all_points, strict=True):
            conditions = []
            for condition in rule.conditions:
                if condition.is_ramp:
                    ends = tuple(next(knots))
                    condition = DraftCondition(condition.variable, condition.direction, knots=ends)
                conditions.append(condition)
            rules.append(DraftRule(rule.output, points, tuple(conditions)))
        return Draft(parameters[:n_scores], tuple(rules))

    def with_linear(self, numbers: Floats, dropped: int | None = None) -> "Draft":
        """Set the bases and points, and let them make up for the rule at ``dropped``, which goes.

        They move as in Optimal Brain Surgeon (Hassibi and Stork, 1993).
        """
        n_scores = len(self.base)
        if dropped is not None:
            gone = n_scores + dropped
            influence = self.whitener[:, gone] @ self.whitener
            numbers = numbers - influence * numbers[gone] / influence[gone]
        all_points = numbers[n_scores:].tolist()
        rules = [
            DraftRule(rule.output, all_points[at], rule.conditions)
            for at, rule in enumerate(self.rules)
            if at != dropped
        ]
        return Draft(numbers[:n_scores], tuple(rules))

    def with_rule(self, rule: DraftRule) -> "Draft":
        """Return an untuned card with one more rule."""
        return Draft(self.base, (*self.rules, rule))
