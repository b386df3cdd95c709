"""The default search: trees say which connections may exist, and mutations which of them do.

The first generation comes from pruning a few trees' networks. NSGA-II then keeps loss against size.
A child takes its parent's connections and weights, so it builds on all the training before it.
"""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.types import Integers
from evoxai._tables import TrainingSet
from evoxai.evolution._engine import Child, Fitness, Generation
from evoxai.network._network import count_outputs
from evoxai.network._search._archive import Archive
from evoxai.network._search._base import Budget, Individual, NetworkSearch, Trained, unbeaten
from evoxai.network._search._mutations import MUTATIONS
from evoxai.network._search._problem import FEW_CLASSES, Method
from evoxai.network._search._settings import SearchSettings
from evoxai.network._search._starts import Start
from evoxai.network._search._trainer import Trainer, Work
from evoxai.network._search._tree_text import describe, parse_tree

_POPULATION_SIZE = 20
_MAX_GENERATIONS = 20
# For one size, many steps in a row gain more than a broad population does.
_ONE_SIZE_BUDGET = Budget(population_size=8, generations=120, patience=25)
# Held-out rows alone are too few to tell a small gain from chance, and training rows alone would
# reward fitting noise.
_HELD_OUT_SHARE = 0.2
_HELD_OUT_PART = 0.5
_AMPLE_ROWS = 200  # for each class
_LEAST_HOLDING = 0.25


class SparseSearch(NetworkSearch):
    """Evolves trees and connections together."""

    def __init__(
        self,
        data: TrainingSet,
        settings: SearchSettings,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        super().__init__(data, settings, _method(data, settings), rng, control)
        self._trainer = Trainer(self._problem, settings, control.should_stop)
        self._archive = Archive()
        self._founders: Iterator[Individual] | None = None
        for name in MUTATIONS:  # They compete with the tree's mutations, but leave the tree alone.
            self._breeder.mutations[name] = lambda tree: tree

    def create(self) -> Individual:
        """Hand out a member of the first generation, which is already trained."""
        if self._founders is None:
            self._founders = cycle(self._first_generation())
        return next(self._founders)

    def breed(self, generation: Generation[Individual], chosen: Integers) -> Child[Individual]:
        """Vary the tree or the connections. Both at once would hide which of them gained."""
        selection, _, mutation = chosen.tolist()
        name = list(self._breeder.mutations)[mutation]
        if name not in MUTATIONS:
            return super().breed(generation, chosen)
        select = list(self._breeder.selections.values())[selection]
        parent = generation.members[select(generation)]  # type: ignore[arg-type]
        return Child(Individual(parent.tree, mutation=name), parent)

    def score(self, children: list[Child[Individual]]) -> list[tuple[Individual, Fitness]]:
        """Train each child's network. Its objectives are minus its loss and minus its size."""
        individuals = [child.genome for child in children]
        if children[0].parent is not None:
            tasks = zip(children, self._rng.spawn(len(children)), strict=True)
            works = self._control.map(lambda task: self._trainer.develop(*task), tasks)
            individuals = self._collect(works)
        return [(individual, self._objectives(individual)) for individual in individuals]

    def _usual_budget(self) -> Budget:
        if self._settings.max_weights is not None:
            return _ONE_SIZE_BUDGET
        # Each output needs connections of its own, and each of those its share of the search.
        n_outputs = count_outputs(self._problem.data.classes)
        return Budget(_POPULATION_SIZE, min(4 + 2 * n_outputs, _MAX_GENERATIONS))

    def _objectives(self, individual: Individual) -> Fitness:
        """Count every size within ``max_weights`` alike, so that only the loss decides."""
        trained = _trained(individual)
        return -trained.loss, -(self._settings.max_weights or trained.n_weights)

    def _collect(self, works: list[Work]) -> list[Individual]:
        individuals = []
        for work in works:
            self._n_evaluations += work.n_evaluations
            individuals += work.individuals
        for individual in individuals:
            self._archive.add(_trained(individual))
        return individuals

    def _starters(self) -> list[Start]:
        """Return the plain designs: a wide layer, two of two layers, and no layer at all."""
        inputs = self._grammar.ranked_leaf
        # Tanh is the usual choice, and a logistic neuron is only a shifted tanh.
        codes = sorted(self._settings.activations, key=lambda code: (code != "tg", code == "sg"))
        first, second, third = islice(cycle(codes), 3)
        texts = [
            f"{inputs} > 24{first}",
            f"{inputs} > 16{second} > 8{first}",
            f"{inputs} > 16{third} > 8{first}",
            inputs,
        ]
        if self._grammar.n_doubtful > 0:  # They may matter together with others.
            texts.append(f"all > 8{first}")
        return [Start(parse_tree(text, self._grammar)) for text in texts]

    def _first_generation(self) -> list[Individual]:
        """Prune the user's starts and the plain designs, and take the best of what that passes."""
        population_size = self._budget().population_size
        starts = self._starts + self._starters()[: population_size - 1]
        streams = self._rng.spawn(len(starts))

        def found(position: int) -> Work:
            if position > 0 and self._control.should_stop():
                return Work([], 0)
            return self._trainer.found(starts[position], streams[position])

        individuals = self._collect(self._control.map(found, range(len(starts))))
        by_loss = sorted(individuals, key=lambda individual: _trained(individual).loss)
        front = unbeaten(map(_trained, individuals))
        if self._settings.max_weights is not None or not front:
            return by_loss[:population_size]
        places = np.linspace(len(front) - 1, 0, population_size).round().astype(int)
        kept = [front[place] for place in places]
        return [individual for individual in by_loss if individual.trained in kept]

    def _finish(self) -> list[Trained]:
        """Fill the gaps between the sizes that were met, and train the front on the final rows."""
        for size in self._archive.round_sizes():
            larger = self._archive.at_least(size)
            if larger is not None and larger.n_weights > size and not self._control.should_stop():
                smaller, n_evaluations = self._trainer.shrink(larger, size, self._rng)
                self._archive.add(smaller)
                self._n_evaluations += n_evaluations

        front = self._archive.thinned_front()
        if front:
            self._problem.allow_for_noise(front[-1].network)
        results = self._control.map(self._trainer.finish, front)
        self._n_evaluations += sum(n_evaluations for _, n_evaluations in results)
        return [trained for trained, _ in results]

    def _tree_text(self, trained: Trained) -> str:
        return describe(trained.network, self._grammar)


def _method(data: TrainingSet, settings: SearchSettings) -> Method:
    """Hold out less where many classes have few rows each, since a network then needs them all."""
    holding = 1.0
    if settings.scorer is None:
        n_outputs = count_outputs(data.classes)
        ampleness = data.sample_size / n_outputs / _AMPLE_ROWS
        holding = min(max(ampleness, FEW_CLASSES / n_outputs, _LEAST_HOLDING), 1)
    return Method(
        is_published=False,
        held_out_share=holding * _HELD_OUT_SHARE,
        held_out_part=holding * _HELD_OUT_PART,
    )


def _trained(individual: Individual) -> Trained:
    """Return the network, which every scored individual of this search has."""
    assert individual.trained is not None
    return individual.trained
