"""A mixed-integer linear program that is built one variable and one constraint at a time."""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from evoxai._core.types import Floats

LinearSum: TypeAlias = list[tuple[int, float]]  # variables, each with its coefficient

_RELATIVE_GAP = 1e-7


class _Constraint(NamedTuple):
    terms: LinearSum
    at_least: float
    at_most: float


def scaled(terms: LinearSum, factor: float) -> LinearSum:
    """Multiply a sum."""
    return [(variable, factor * coefficient) for variable, coefficient in terms]


class Milp:
    """Variables from 0 upward, known by their position, and linear constraints on them."""

    def __init__(self) -> None:
        self._upper_bounds: list[float] = []
        self._is_integer: list[bool] = []
        self._constraints: list[_Constraint] = []

    def variable(self, at_most: float = 1.0, is_integer: bool = False) -> int:
        """Add a variable."""
        self._upper_bounds.append(at_most)
        self._is_integer.append(is_integer)
        return len(self._upper_bounds) - 1

    def one_of(self, count: int) -> list[int]:
        """Add variables of which one is 1 and the others are 0."""
        flags = [self.variable(is_integer=True) for _ in range(count)]
        self.require([(flag, 1) for flag in flags], at_least=1, at_most=1)
        return flags

    def require(self, terms: LinearSum, at_least: float = -np.inf, at_most: float = np.inf) -> None:
        """Bound a sum."""
        self._constraints.append(_Constraint(terms, at_least, at_most))

    def minimize(self, cost: LinearSum, *, twice: bool) -> Floats | None:
        """Return the variables' best values, or ``None`` if the constraints cannot be met.

        HiGHS misses the optimum of some programs with its presolve, and of others without it.
        ``twice`` takes the better of both.
        """
        costs = self._coefficients(cost)
        constraints = scipy.optimize.LinearConstraint(
            [self._coefficients(constraint.terms) for constraint in self._constraints],
            [constraint.at_least for constraint in self._constraints],
            [constraint.at_most for constraint in self._constraints],
        )
        solutions = []
        for presolve in (True, False):
            result = scipy.optimize.milp(
                costs,
                integrality=self._is_integer,
                bounds=(0, self._upper_bounds),
                constraints=constraints,
                options={"mip_rel_gap": _RELATIVE_GAP, "presolve": presolve},
            )
            if result.x is not None:
                solutions.append(result.x)
            if not twice:
                break
        return min(solutions, key=costs.dot, default=None)

    def _coefficients(self, terms: LinearSum) -> Floats:
        coefficients = np.zeros(len(self._upper_bounds))
        for variable, coefficient in terms:
            coefficients[variable] += coefficient
        return coefficients
