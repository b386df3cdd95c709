"""The operators' names and their starting probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from evoxai._core.settings import check_choice
from evoxai._core.types import Floats
from evoxai.evolution._engine._kernels import CROSSOVERS, MUTATIONS, SELECTIONS

Choice: TypeAlias = str | Sequence[str] | None

_FAMILIES = ("selection", "crossover", "mutation")
_CLONING_PROBABILITY = 0.1  # at the start; a copy tries nothing new but its mutation


@dataclass(frozen=True)
class Operators:
    """The three families of a search, in the order that the kernels number them."""

    names: tuple[tuple[str, ...], ...]

    def start(
        self, selection: Choice = None, crossover: Choice = None, mutation: Choice = None
    ) -> Floats:
        """Return starting probabilities, one row per family, over the named operators or all."""
        probabilities = np.zeros((len(_FAMILIES), max(map(len, self.names))))
        for row, family, names, choice in zip(
            probabilities, _FAMILIES, self.names, (selection, crossover, mutation), strict=True
        ):
            allowed = names if choice is None else [choice] if isinstance(choice, str) else choice
            for name in allowed or [""]:
                check_choice(family, name, names)
                row[names.index(name)] = 1
            if names[0] == "none" and row[0] and row.sum() > 1:
                row[0] = (row.sum() - 1) * _CLONING_PROBABILITY / (1 - _CLONING_PROBABILITY)
            row /= row.sum()
        return probabilities

    def label(self, probabilities: Floats) -> dict[str, float]:
        """Key probabilities by ``family:operator``."""
        return {
            f"{family}:{name}": float(probability)
            for family, names, row in zip(_FAMILIES, self.names, probabilities, strict=True)
            for name, probability in zip(names, row, strict=False)
        }


GENOME_OPERATORS = Operators((tuple(SELECTIONS), tuple(CROSSOVERS), tuple(MUTATIONS)))
TREE_OPERATORS = Operators(
    (
        tuple(SELECTIONS),
        tuple("subtree" if name == "two_point" else name for name in CROSSOVERS),
        tuple(f"{kind}_{strength}" for kind in ("point", "grow") for strength in MUTATIONS),
    )
)
