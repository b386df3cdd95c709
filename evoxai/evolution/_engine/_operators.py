"""The operators' names and their starting probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from evoxai._core.settings import check_choice
from evoxai._core.types import Floats
from evoxai.evolution._engine._crossover import CROSSOVERS
from evoxai.evolution._engine._mutation import MUTATIONS
from evoxai.evolution._engine._selection import SELECTIONS

OperatorNames: TypeAlias = str | Sequence[str] | None

FAMILIES = ("selection", "crossover", "mutation")
_CLONING_PROBABILITY = 0.1  # at the start; a copy tries nothing new but its mutation


@dataclass(frozen=True)
class Operators:
    """The names in each family of a search. An operator's number is its position there."""

    names: tuple[tuple[str, ...], ...]

    def start(
        self,
        selection: OperatorNames = None,
        crossover: OperatorNames = None,
        mutation: OperatorNames = None,
    ) -> Floats:
        """Return starting probabilities, one row per family, over the named operators or all."""
        probabilities = np.zeros((len(FAMILIES), max(map(len, self.names))))
        for family, wanted in enumerate([selection, crossover, mutation]):
            known = self.names[family]
            probabilities[family, : len(known)] = _starting_shares(FAMILIES[family], known, wanted)
        return probabilities

    def label(self, probabilities: Floats) -> dict[str, float]:
        """Key probabilities by ``family:operator``."""
        labelled = {}
        for family, names, row in zip(FAMILIES, self.names, probabilities.tolist(), strict=True):
            for name, probability in zip(names, row, strict=False):
                labelled[f"{family}:{name}"] = probability
        return labelled


def _starting_shares(family: str, known: tuple[str, ...], wanted: OperatorNames) -> Floats:
    """Share a family's probability equally among the wanted operators, but for cloning."""
    if wanted is None:
        wanted = known
    elif isinstance(wanted, str):
        wanted = [wanted]
    if not wanted:
        raise ValueError(f"{family} must be one of {', '.join(map(repr, known))}, not empty.")

    weights = np.zeros(len(known))
    for name in wanted:
        check_choice(family, name, known)
        weights[known.index(name)] = 1
    n_others = weights.sum() - 1
    if family == "crossover" and "none" in wanted and n_others > 0:
        weights[known.index("none")] = n_others * _CLONING_PROBABILITY / (1 - _CLONING_PROBABILITY)
    return weights / weights.sum()


GENOME_OPERATORS = Operators((tuple(SELECTIONS), tuple(CROSSOVERS), tuple(MUTATIONS)))
