"""Calling a user's fitness function, once for each genome."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl
from evoxai.evolution._coding import Coding
from evoxai.evolution._engine import Child, Fitness, Genome


@dataclass
class Scorer(Generic[Genome]):
    """Scores children until the search must stop. Unless ``noisy``, it remembers each score."""

    fitness: Callable[[Any], ArrayLike]
    coding: Coding[Genome]
    control: SearchControl
    noisy: bool
    n_evaluations: int = 0
    _known: dict[object, Fitness] = field(default_factory=dict)
    _n_objectives: set[int] = field(default_factory=set)

    def __call__(self, children: list[Child[Genome]]) -> list[tuple[Genome, Fitness]]:
        """Return each genome with its fitness. The first is scored even if time is up."""
        genomes = [child.genome for child in children]
        keys: list[object] = [self._digest(genome) for genome in genomes]
        known = self._known
        if self.noisy:
            keys = list(range(len(genomes)))
            known = {}
        new = {key: genome for key, genome in zip(keys, genomes, strict=True) if key not in known}

        def score(key: object) -> Fitness | None:
            if key != keys[0] and self.control.should_stop():
                return None
            return _checked(self.fitness(self.coding.decode(new[key])))

        for key, value in zip(new, self.control.map(score, new), strict=True):
            if value is not None:
                self._count(value)
                known[key] = value
        return [(g, known.get(key, -math.inf)) for key, g in zip(keys, genomes, strict=True)]

    def _digest(self, genome: Genome) -> object:
        """Shorten a genome, so that a long search does not keep every one."""
        return hashlib.blake2b(self.coding.identity(genome), digest_size=16).digest()

    def _count(self, value: Fitness) -> None:
        self.n_evaluations += 1
        if value != -math.inf:
            self._n_objectives.add(np.size(value))
        if len(self._n_objectives) > 1:
            fewer, more = sorted(self._n_objectives)
            raise ValueError(
                f"The fitness function returned {fewer} objective(s) once and {more} another time."
            )


def _checked(returned: Any) -> Fitness:
    """Read a number or several. NaN in any of them makes the individual rank last."""
    try:
        values = tuple(map(float, np.ravel(returned)))
    except (TypeError, ValueError):
        values = ()
    if not values:
        raise TypeError(
            f"The fitness function must return a number or a tuple of numbers, not {returned!r}."
        )
    if math.inf in values:
        raise ValueError("The fitness function returned +inf; return a finite best value.")
    if not all(map(math.isfinite, values)):
        return -math.inf
    if len(values) == 1:
        return values[0]
    return values
