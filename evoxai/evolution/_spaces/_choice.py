"""One of several values without an order, and its operators."""

from collections.abc import Iterable, Set
from functools import partial
from typing import Any, Self

import numpy as np

from evoxai._core.types import Integers
from evoxai.evolution._engine import Genomes
from evoxai.evolution._spaces._draws import draw_others, pick_genes
from evoxai.evolution._spaces._space import Space
from evoxai.evolution._spaces._variation import Variation, symbol_variation


class Choice(Space):
    """One of several values, none nearer to another than the rest. The fitness function gets it.

    Parameters
    ----------
    options : list
        The values, of any type.
    """

    n_genes = 1

    def __init__(self, options: Iterable[Any]) -> None:
        # A set's order changes from run to run, and with it what a seed finds.
        if isinstance(options, str | Set) or not isinstance(options, Iterable):
            raise TypeError(f"Choice needs a list of options, not {options!r}.")
        self.options = list(options)
        if not self.options:
            raise ValueError("Choice needs at least one option.")

    def __repr__(self) -> str:
        return f"Choice({self.options!r})"

    def sample(self, count: int, rng: np.random.Generator) -> Integers:
        """Draw the options' positions."""
        return rng.integers(len(self.options), size=(count, 1))

    def decode(self, genomes: Genomes) -> list[Any]:
        """Return the options themselves, which are not copied."""
        return [self.options[int(position)] for position in genomes[:, 0]]

    def encode(self, individual: Any) -> Integers:
        """Find the option: the object itself, else one that prints alike, else an equal one."""
        # Printing tells 1 from 1.0 and True, and knows an unpickled object that has no equality.
        for is_match in (_is_same, _prints_alike, np.array_equal):
            for position, option in enumerate(self.options):
                if is_match(option, individual):
                    return np.array([position])
        raise ValueError(f"{individual!r} is none of the options of {self}.")

    def variation(self, *alike: Self) -> Variation:
        """Return the operators for one search."""
        n_options = np.array([len(choice.options) for choice in (self, *alike)])
        return symbol_variation(partial(_switch, n_options))


def _switch(
    n_options: Integers, expected_changes: float, genomes: Genomes, rng: np.random.Generator
) -> Genomes:
    """Give random genes another of their options."""
    rows, genes = pick_genes(genomes.shape, expected_changes, rng)
    genomes[rows, genes] = draw_others(genomes[rows, genes], n_options[genes], rng)
    return genomes


def _is_same(option: Any, value: Any) -> bool:
    return option is value


def _prints_alike(option: Any, value: Any) -> bool:
    return repr(option) == repr(value)
