"""Generations in a search space. Each operator makes all of its children in one call."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from evoxai._core.draws import new_stream
from evoxai._core.types import Booleans, Floats, Integers
from evoxai.evolution._engine import (
    SELECTIONS,
    Genomes,
    Operators,
    Population,
    Renewal,
    Scored,
    keep_children,
    select_many,
    selection_wheels,
)
from evoxai.evolution._own_operators import (
    Operator,
    OperatorChoices,
    OwnOperators,
    count_parents,
    enlist,
)
from evoxai.evolution._rivalry import Rivalry, pick_rivals
from evoxai.evolution._spaces import ArrayCrossover, Mating, Space

Entry = TypeVar("Entry")
# It gets the members' merit, the selection wheels and a count, and returns so many positions.
ArraySelection: TypeAlias = Callable[[Floats, Floats, int], Integers]


class ArrayBreeding:
    """Breeds with a space's operators and a user's."""

    def __init__(
        self, space: Space, choices: OperatorChoices, self_configure: bool, rng: np.random.Generator
    ) -> None:
        self.coding = space
        self._self_configure = self_configure
        self._rng = rng
        self._stream = new_stream(rng)
        self._own = OwnOperators(space, rng)
        self._rivalry = Rivalry(space.sample(0, rng), rng)

        variation = space.variation()
        self._rates = variation.rates
        self._has_rivals = variation.has_rivals
        self.can_shrink = variation.has_rivals
        self._crossovers = variation.crossovers
        self._mutations = variation.mutations
        self._selections: dict[str, ArraySelection] = {}
        for number, name in enumerate(SELECTIONS):
            self._selections[name] = partial(self._select, number)

        selections = enlist(choices.selection, self._selections, self._as_selection, SELECTIONS)
        crossovers = enlist(
            choices.crossover, self._crossovers, self._as_crossover, variation.default_crossovers
        )
        mutations = enlist(
            choices.mutation, self._mutations, self._as_mutation, variation.default_mutations
        )
        self.operators = Operators(
            (tuple(self._selections), tuple(self._crossovers), tuple(self._mutations))
        )
        self.probabilities: Floats = self.operators.start(selections, crossovers, mutations)
        self._selected_slots = _slots_to_select(list(self._crossovers.values()))

    def create(self, starters: list[Any], size: int) -> Genomes:
        """Return the starting genomes, filled up with random ones."""
        return np.vstack([*starters, self.coding.sample(size - len(starters), self._rng)])

    def breed(self, population: Population, chosen: Integers) -> Genomes:
        """Return a child for each row of operators."""
        selections, crossovers, mutations = chosen.T
        wheels = selection_wheels(population.merit)
        parents = self._pick_parents(population, wheels, selections, crossovers)

        children = np.empty_like(population.members[1:])
        for crossover, rows in _with_their_children(self._crossovers, crossovers):
            mating = Mating(
                members=population.members,
                merit=population.merit,
                wheels=wheels,
                archive=self._rivalry.archive,
                children=rows,
                parents=parents[rows, : crossover.n_parents],
                rng=self._rng,
                stream=self._stream,
            )
            children[rows] = crossover.mix(mating)
        for mutate, rows in _with_their_children(self._mutations, mutations):
            children[rows] = mutate(children[rows], self._rng)
        return children

    def survive(self, parents: Population, children: Scored) -> Renewal:
        """Return the next population, and let the operators learn from who gained."""
        if not self._has_rivals:
            return keep_children(parents, children)
        population, gains = self._rivalry.settle(parents, children)
        if self._self_configure:
            for rates in self._rates:
                rates.learn(gains)
        credit = gains[: len(children)]
        if np.count_nonzero(credit) == 0:  # No operator is to win by a tie.
            credit = np.full(len(children), -np.inf)
        return Renewal(population, credit)

    def rates(self) -> dict[str, float]:
        """Return the rates that operators have learnt."""
        labelled: dict[str, float] = {}
        for rates in self._rates:
            labelled |= rates.label()
        return labelled

    def restore(self, rates: dict[str, float]) -> None:
        """Start from an earlier search's rates."""
        for own in self._rates:
            own.restore(rates)

    def _pick_parents(
        self, population: Population, wheels: Floats, selections: Integers, crossovers: Integers
    ) -> Integers:
        """Return a row for each child, which starts with as many parents as its crossover takes."""
        is_selected = self._selected_slots[crossovers]
        parents = np.empty(is_selected.shape, np.int64)
        parents[:, 0] = pick_rivals(population)
        rows, slots = is_selected.nonzero()
        picks = np.empty(len(rows), np.int64)
        for select, served in _with_their_children(self._selections, selections[rows]):
            picks[served] = select(population.merit, wheels, len(served))
        parents[rows, slots] = picks
        return parents

    def _select(self, selection: int, merit: Floats, wheels: Floats, count: int) -> Integers:
        parents = np.empty(count, np.int64)
        select_many(selection, merit, wheels, self._stream, parents)
        return parents

    def _as_selection(self, own: Operator) -> ArraySelection:
        def select(merit: Floats, wheels: Floats, count: int) -> Integers:
            return np.array([self._own.select(own, merit) for _ in range(count)])

        return select

    def _as_crossover(self, own: Operator) -> ArrayCrossover:
        def mix(mating: Mating) -> Genomes:
            return np.array([self._own.vary(own, mating.members[row]) for row in mating.parents])

        return ArrayCrossover(count_parents(own), mix)

    def _as_mutation(self, own: Operator) -> Callable[[Genomes, np.random.Generator], Genomes]:
        def mutate(genomes: Genomes, rng: np.random.Generator) -> Genomes:
            return np.array([self._own.vary(own, genome[None]) for genome in genomes])

        return mutate


def _slots_to_select(crossovers: list[ArrayCrossover]) -> Booleans:
    """Tell for each crossover which places in a row of parents are for selection to fill."""
    most_parents = max(crossover.n_parents for crossover in crossovers)
    is_selected = np.zeros((len(crossovers), most_parents), bool)
    for row, crossover in zip(is_selected, crossovers, strict=True):
        row[: crossover.n_parents] = True
        row[0] = not crossover.starts_from_rival
    return is_selected


def _with_their_children(
    table: dict[str, Entry], chosen: Integers
) -> Iterator[tuple[Entry, Integers]]:
    """Yield each operator of a table that was chosen, with the positions at which it was."""
    by_operator = chosen.argsort(kind="stable")
    start = 0
    for operator, count in zip(table.values(), np.bincount(chosen).tolist(), strict=False):
        if count > 0:
            yield operator, by_operator[start : start + count]
            start += count
