"""A card while the search works on it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from evoxai._core.types import Floats
from evoxai.scorecard._kernels import Layout


class Clause(NamedTuple):
    """A ramp between two scaled knots or, with ``bins``, a crisp test with a bit for each bin.

    ``direction`` is 1 if it holds for higher numbers, -1 if for lower ones, and else 0.
    """

    variable: int
    direction: int
    bins: int = 0
    knots: tuple[float, ...] = ()


class Line(NamedTuple):
    """A rule, which adds to one score."""

    output: int
    points: float
    clauses: tuple[Clause, ...]


@dataclass(frozen=True, eq=False)
class Draft:
    """A card. Once it is tuned, it knows its loss and the loss's Hessian."""

    base: Floats
    lines: tuple[Line, ...] = ()
    loss: float = np.inf
    hessian: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @cached_property
    def whitener(self) -> Floats:
        """A matrix ``W`` such that ``W.T @ W`` inverts the Hessian of the bases and points."""
        n_linear = len(self.base) + len(self.lines)
        hessian = self.hessian[:n_linear, :n_linear]
        # Adding the same to every class changes nothing, so the matrix needs a little help.
        factor, _ = dpotrf(hessian + np.diag(1e-3 * hessian.diagonal() + 1e-7), lower=True)
        return dtrtri(factor, lower=True)[0]

    @cached_property
    def size(self) -> int:
        """The number of conditions."""
        return sum(len(line.clauses) for line in self.lines)

    @property
    def structure(self) -> tuple[object, ...]:
        """All but the numbers that tuning finds, in a fixed order."""
        return tuple(
            sorted(
                (line.output, *sorted(clause[:3] for clause in line.clauses)) for line in self.lines
            )
        )

    @property
    def ramps(self) -> list[Clause]:
        """The conditions that have knots."""
        return [clause for line in self.lines for clause in line.clauses if not clause.bins]

    @cached_property
    def packed(self) -> tuple[Layout, Floats]:
        """The structure and the parameters, as the kernels take them."""
        conditions = []
        knots: list[float] = []
        knot_outputs = []
        for rule, line in enumerate(self.lines):
            for clause in line.clauses:
                conditions.append((rule, clause.variable, clause.bins))
                knots += clause.knots
                knot_outputs += [line.output] * len(clause.knots)
        outputs = [*range(len(self.base)), *(line.output for line in self.lines), *knot_outputs]
        layout = Layout(
            np.array(conditions, np.int64).reshape(-1, 3),
            np.array(outputs, np.int64),
            len(self.lines),
        )
        return layout, np.array([*self.base, *(line.points for line in self.lines), *knots])

    def with_numbers(self, parameters: Floats) -> tuple[Floats, tuple[Line, ...]]:
        """Return the bases and the lines with other parameters."""
        n_scores = len(self.base)
        points = parameters[n_scores : n_scores + len(self.lines)].tolist()
        knots = iter(parameters[n_scores + len(self.lines) :].reshape(-1, 2).tolist())
        return parameters[:n_scores], tuple(
            Line(
                line.output,
                value,
                tuple(c if c.bins else Clause(*c[:3], tuple(next(knots))) for c in line.clauses),
            )
            for line, value in zip(self.lines, points, strict=True)
        )
