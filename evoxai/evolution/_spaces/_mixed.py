"""A dict of spaces, whose operators compete side by side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.evolution._spaces._space import Space
from evoxai.evolution._spaces._variation import ArrayCrossover, Mating, Variation


class _Block(NamedTuple):
    """Genes that one set of operators varies together."""

    genes: Integers
    variation: Variation

    def crossover(self, name: str) -> ArrayCrossover:
        """Return the crossover of this name or, if this type has none, its main one."""
        crossovers = self.variation.crossovers
        return crossovers.get(name, crossovers[self.variation.default_crossovers[0]])


class Mixed(Space):
    """Named parts, whose genes lie end to end. An individual is a dict with the same keys."""

    def __init__(self, parts: Mapping[Any, Space]) -> None:
        if not parts:
            raise ValueError("space is an empty dict, so there is nothing to search.")
        self._parts = dict(parts)
        self._genes = {}
        self.n_genes = 0
        for name, part in parts.items():
            if not isinstance(part, Space):
                raise TypeError(
                    f"space[{name!r}] must be a Real, Integer, Choice, Permutation or Bits, "
                    f"not {part!r}."
                )
            self._genes[name] = self.n_genes + np.arange(part.n_genes)
            self.n_genes += part.n_genes

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw each part by itself."""
        return np.hstack([part.sample(count, rng) for part in self._parts.values()], dtype=float)

    def decode(self, genomes: Floats) -> list[dict[Any, Any]]:
        """Return a dict for each genome."""
        columns = [part.decode(genomes[:, self._genes[name]]) for name, part in self._parts.items()]
        return [dict(zip(self._parts, row, strict=True)) for row in zip(*columns, strict=True)]

    def encode(self, individual: Mapping[Any, Any]) -> Floats:
        """Encode each part."""
        self._check_keys(individual)
        genome = np.empty(self.n_genes)
        for name, part in self._parts.items():
            with _naming(name):
                genome[self._genes[name]] = part.encode(individual[name])
        return genome

    def confine(self, individual: Mapping[Any, Any], original: Floats) -> Floats:
        """Confine each part."""
        self._check_keys(individual)
        genome = np.empty(self.n_genes)
        for name, part in self._parts.items():
            genes = self._genes[name]
            with _naming(name):
                genome[genes] = part.confine(individual[name], original[genes])
        return genome

    def variation(self, *alike: Self) -> Variation:
        """Offer every part's operators."""
        blocks = self._blocks()
        mixed = Variation({}, {}, default_crossovers=[], default_mutations=[])
        mixed.has_rivals = any(block.variation.has_rivals for block in blocks)
        for _, own in blocks:
            for name in own.crossovers:
                mixed.crossovers[name] = _joint_crossover(blocks, name)
            for name in own.mutations:
                mixed.mutations[name] = partial(_mutate_one_block, blocks, name)
            # A child of two selected parents beats its rival by merely copying them. Such a
            # crossover would win the competition, and then make all members alike.
            if own.has_rivals or not mixed.has_rivals:
                mixed.default_crossovers += own.default_crossovers
            mixed.default_mutations += own.default_mutations
            mixed.rates += own.rates
        return mixed

    def _blocks(self) -> list[_Block]:
        """Put the parts of each kind in one block."""
        names_by_kind = defaultdict(list)
        for name, part in self._parts.items():
            names_by_kind[part.kind()].append(name)
        blocks = []
        for names in names_by_kind.values():
            genes = np.concatenate([self._genes[name] for name in names])
            first, *alike = [self._parts[name] for name in names]
            blocks.append(_Block(genes, first.variation(*alike)))
        return blocks

    def _check_keys(self, individual: object) -> None:
        if not isinstance(individual, Mapping) or individual.keys() != self._parts.keys():
            raise ValueError(
                f"An individual must be a dict with the keys {list(self._parts)}, "
                f"not {individual!r}."
            )


@contextmanager
def _naming(part: object) -> Iterator[None]:
    """Say in an error which part it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"At {part!r}: {error}") from None


def _joint_crossover(blocks: list[_Block], name: str) -> ArrayCrossover:
    """Cross all blocks between the same parents."""
    crossovers = [block.crossover(name) for block in blocks]

    def mix(mating: Mating) -> Floats:
        children = mating.parent(0)
        for block, crossover in zip(blocks, crossovers, strict=True):
            narrowed = mating.within(block.genes, crossover.n_parents)
            children[:, block.genes] = crossover.mix(narrowed)
        return children

    n_parents = max(crossover.n_parents for crossover in crossovers)
    starts_from_rival = any(crossover.starts_from_rival for crossover in crossovers)
    return ArrayCrossover(n_parents, mix, starts_from_rival)


def _mutate_one_block(
    blocks: list[_Block], name: str, genomes: Floats, rng: np.random.Generator
) -> Floats:
    """Mutate in each genome one of the blocks that have this mutation, a large one more often."""
    able = [block for block in blocks if name in block.variation.mutations]
    sizes = np.array([len(block.genes) for block in able])
    picks = rng.choice(len(able), size=len(genomes), p=sizes / sizes.sum())
    for number in np.unique(picks):
        genes, variation = able[number]
        cells = np.ix_(picks == number, genes)
        genomes[cells] = variation.mutations[name](genomes[cells], rng)
    return genomes
