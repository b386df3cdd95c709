"""A user's fitness function and constraints: calling them, and checking what they return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.types import Floats

Function: TypeAlias = Callable[[Any], ArrayLike]
# An individual's objectives as the user gave them, and how far it is from feasible.
Score: TypeAlias = tuple[list[float], float]

_FITNESS = "The fitness function"
_CONSTRAINTS = "The constraints function"


@dataclass(frozen=True)
class Goal:
    """What a user searches for. ``sign`` is 1 to maximise and -1 to minimise."""

    fitness: Function
    constraints: Function | None
    sign: int
    batch: bool
    noisy: bool

    def __post_init__(self) -> None:
        if not callable(self.fitness):
            raise TypeError(f"The fitness must be a function, not {self.fitness!r}.")
        if self.constraints is not None and not callable(self.constraints):
            raise TypeError(
                "constraints must be one function that returns a number for each constraint, "
                f"not {self.constraints!r}."
            )

    def score_one(self, individual: Any, copy: Any) -> Score:
        """Score an individual. The constraints get a copy, in case the fitness changes its own."""
        objectives = self.fitness(individual)
        if isinstance(objectives, float):  # The common case, and many times quicker.
            row = [objectives]
        else:
            row = _read_row(objectives, _FITNESS).tolist()
        if self.constraints is None:
            return row, 0.0
        limits = self.constraints(copy)
        _refuse_truth_values(limits)
        return row, float(_violation(_read_row(limits, _CONSTRAINTS)))

    def score_batch(self, individuals: Any, copies: Any) -> list[Score]:
        """Score a generation in one call."""
        count = len(individuals)
        objectives = _read_table(self.fitness(individuals), count, _FITNESS)
        violations: Floats = np.zeros(count)
        if self.constraints is not None:
            limits = self.constraints(copies)
            table = _read_table(limits, count, _CONSTRAINTS)
            _refuse_truth_values(limits)
            violations = _violation(table)
        return list(zip(objectives.tolist(), violations.tolist(), strict=True))


def _read_row(returned: Any, source: str) -> Floats:
    try:
        numbers = np.asarray(returned)
        row = np.array([float(number) for number in numbers.flat])
    except (TypeError, ValueError):
        row = np.empty(0)
    if row.size == 0:
        raise TypeError(f"{source} must return a number or a tuple of numbers, not {returned!r}.")
    if numbers.squeeze().ndim > 1:
        raise ValueError(
            f"{source} must return a number or a tuple of numbers, not an array of shape "
            f"{numbers.shape}."
        )
    return row


def _read_table(returned: Any, count: int, source: str) -> Floats:
    wanted = (
        f"{source} got {count} individuals, as batch=True, so it must return an array of shape "
        f"({count},) or ({count}, n)"
    )
    try:
        table = np.array(returned, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{wanted}. {error}") from None
    if table.ndim not in (1, 2) or len(table) != count or table.size == 0:
        raise ValueError(f"{wanted}, not {table.shape}.")
    return table.reshape(count, -1)


def _refuse_truth_values(limits: ArrayLike) -> None:
    """Refuse True, which would count as a violation though it mostly means the opposite."""
    if np.asarray(limits).dtype == bool:
        raise TypeError(
            f"{_CONSTRAINTS} must return numbers that are at most 0 where all is well, not True or "
            "False. For x <= 5, return x - 5."
        )


def _violation(limits: Floats) -> Floats:
    """Sum what lies above 0 in each row. NaN is as far from feasible as can be."""
    total = np.maximum(limits, 0).sum(axis=-1)
    return np.where(np.isnan(total), np.inf, total)
