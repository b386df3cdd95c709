"""Operators that breed many children at once, and those that suit any independent genes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from evoxai._core.draws import Stream
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine import CROSSOVERS, MUTATIONS, Genomes, draw_genes
from evoxai.evolution._spaces._rates import Rates

# It gets genomes that it may change, and returns them mutated.
ArrayMutation: TypeAlias = Callable[[Genomes, np.random.Generator], Genomes]


class Mating(NamedTuple):
    """What a crossover gets: a population, and the parents of some of the next children."""

    members: Genomes
    merit: Floats
    wheels: Floats
    archive: Genomes  # members that lost their place to a child
    children: Integers  # which of the generation's children to make
    parents: Integers  # for each of them, a row of positions among the members
    rng: np.random.Generator
    stream: Stream

    def parent(self, slot: int) -> Genomes:
        """Return a copy of each child's first parent, or second, and so on."""
        return self.members.take(self.parents[:, slot], axis=0)

    def within(self, genes: Integers, n_parents: int) -> "Mating":
        """Return the same mating on some of the genes, between the first so many parents."""
        return self._replace(
            members=self.members[:, genes],
            archive=self.archive[:, genes],
            parents=self.parents[:, :n_parents],
        )


class ArrayCrossover(NamedTuple):
    """``mix`` returns a genome for each row of parents.

    Selection picks all parents, unless the first is to be the child's rival: the member whose
    place it may take.
    """

    n_parents: int
    mix: Callable[[Mating], Genomes]
    starts_from_rival: bool = False


@dataclass
class Variation:
    """A space's operators by name, and those among them that compete unless others are named.

    The first default crossover is the main one, which a mixture uses beside those of other types.
    With ``has_rivals``, a child lives only if it is as good as its rival.
    """

    crossovers: dict[str, ArrayCrossover]
    mutations: dict[str, ArrayMutation]
    default_crossovers: list[str]
    default_mutations: list[str]
    has_rivals: bool = False
    rates: list[Rates] = field(default_factory=list)


def symbol_variation(mutate: Callable[..., Genomes]) -> Variation:
    """Return the classic GA's operators, for genes that are symbols without an order."""
    crossovers = gene_crossovers()
    mutations = at_each_strength(mutate)
    others = [name for name in crossovers if name != "uniform_2"]
    return Variation(crossovers, mutations, ["uniform_2", *others], list(mutations))


def gene_crossovers() -> dict[str, ArrayCrossover]:
    """Return the crossovers in which each gene comes unchanged from one of the parents."""
    crossovers = {}
    for number, (name, crossover) in enumerate(CROSSOVERS.items()):
        crossovers[name] = ArrayCrossover(crossover.n_parents, partial(_share_genes, number))
    return crossovers


def _share_genes(crossover: int, mating: Mating) -> Genomes:
    n_genes = mating.members.shape[1]
    donors = np.empty((len(mating.parents), n_genes), np.int64)
    for parents, row in zip(np.ascontiguousarray(mating.parents), donors, strict=True):
        draw_genes(crossover, parents, mating.merit, mating.wheels, mating.stream, row)
    return mating.members[donors, np.arange(n_genes)]


def at_each_strength(mutate: Callable[..., Genomes]) -> dict[str, ArrayMutation]:
    """Return ``weak``, ``average`` and ``strong`` from ``mutate(expected_changes, ...)``."""
    return {name: partial(mutate, expected) for name, expected in MUTATIONS.items()}


def leave_unchanged(genomes: Genomes, rng: np.random.Generator) -> Genomes:
    """Make the mutation called ``none``."""
    return genomes
