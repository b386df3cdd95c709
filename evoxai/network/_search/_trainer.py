"""The tasks of the sparse search. Each has its own random stream, and may run on any thread."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evoxai._learning import scaled_penalty
from evoxai.evolution._engine import Child
from evoxai.network._search._base import MAX_HIDDEN, Individual, Trained
from evoxai.network._search._matrix import Scaffold, WeightMatrix
from evoxai.network._search._mutations import MUTATIONS, add_neuron
from evoxai.network._search._problem import Problem
from evoxai.network._search._pruning import N_GRADIENTS, Pruner
from evoxai.network._search._settings import SearchSettings
from evoxai.network._search._starts import Start
from evoxai.network._training import Objective, WeightSearch, WeightSettings, wire

# What the sum of squared weights adds to the sum of the rows' losses. A number's loss is a
# logarithm, which falls ever faster as a network fits noise, and so needs more.
_CLASS_DECAY = 0.8
_NUMBER_DECAY = 3.0
# Gradient steps do most of the training, so the GA is small. They need finer weights than 10 bits.
_WEIGHT_POPULATION_SIZE = 4
_WEIGHT_GENERATIONS = 4
_N_BITS = 16
_FINAL_GRADIENTS = 50
_MUTATION_NOISE = 1.0
_REPAIR_NOISE = 0.3  # Less, since bringing a mutant to its size should only undo what is weakest.


class Work(NamedTuple):
    """The individuals that a task made, and how many weight vectors it scored."""

    individuals: list[Individual]
    n_evaluations: int


class Trainer:
    """Makes trained sparse networks from starts, from parents and from each other."""

    def __init__(
        self, problem: Problem, settings: SearchSettings, should_stop: Callable[[], bool]
    ) -> None:
        self._problem = problem
        self._settings = settings
        self._should_stop = should_stop
        data = problem.data
        decay = _NUMBER_DECAY if data.task.is_regression else _CLASS_DECAY
        self._decay = scaled_penalty(decay, data)
        self._weight_settings = WeightSettings(
            population_size=settings.weight_population_size or _WEIGHT_POPULATION_SIZE,
            generations=settings.weight_generations or _WEIGHT_GENERATIONS,
            n_gradients=N_GRADIENTS,
            n_bits=_N_BITS,
        )

    def found(self, start: Start, rng: np.random.Generator) -> Work:
        """Train a start's network and prune it to one weight. Return the sizes in the budget."""
        scaffold = self._problem.grammar.decode(start.tree)
        pruner = Pruner(scaffold, self._problem.training, self._decay, rng)
        if start.network is not None and start.network.n_weights > 0:
            network, objective = pruner.train(start.network)
        else:
            search = self._train_by_ga(scaffold, rng)
            pruner.n_evaluations += search.n_evaluations
            network = scaffold.fill(search.weights)
            decayed = Objective(network.wiring, self._problem.training, self._decay)
            objective = float(decayed.score(network.vector[np.newaxis])[0])

        max_weights = self._settings.max_weights or math.inf
        individuals = []
        for smaller, reached in pruner.prune(network, objective, max_weights):
            individuals.append(Individual(start.tree, self._judge(scaffold, smaller, reached)))
            if self._should_stop():
                break
        return Work(individuals, pruner.n_evaluations)

    def develop(self, child: Child[Individual], rng: np.random.Generator) -> Work:
        """Make a child's network from its parent's, by its mutation or in its new tree."""
        individual, parent = child
        assert parent is not None
        assert parent.trained is not None
        if self._should_stop():
            return Work([parent], 0)
        scaffold = parent.trained.scaffold
        network = parent.trained.network
        if individual.mutation is not None:
            mutate = MUTATIONS[individual.mutation]
        else:
            scaffold = self._problem.grammar.decode(individual.tree)
            is_same = scaffold.key == parent.trained.scaffold.key
            if is_same or len(scaffold.activations) > MAX_HIDDEN:
                return Work([parent], 0)
            network = scaffold.inherit(network, parent.trained.scaffold).without_dead_ends()
            mutate = add_neuron

        pruner = Pruner(scaffold, self._problem.training, self._decay, rng, _MUTATION_NOISE)
        network, change = mutate(network, pruner, self._settings.activations)
        size = self._settings.max_weights or max(parent.trained.n_weights + change, 1)
        pruner.noise = _REPAIR_NOISE
        trained = self._judge(scaffold, *pruner.resize(network, size))
        return Work([Individual(individual.tree, trained)], pruner.n_evaluations)

    def shrink(
        self, trained: Trained, n_weights: int, rng: np.random.Generator
    ) -> tuple[Trained, int]:
        """Prune a network to a size. Return it, and how many weight vectors that scored."""
        pruner = Pruner(trained.scaffold, self._problem.training, self._decay, rng)
        smaller = self._judge(trained.scaffold, *pruner.resize(trained.network, n_weights))
        return smaller, pruner.n_evaluations

    def finish(self, trained: Trained) -> tuple[Trained, int]:
        """Train on the final rows. Return the network, and how many weight vectors that scored."""
        if self._should_stop():
            return trained, 0
        vector = trained.network.vector
        objective = Objective(trained.network.wiring, self._problem.final, self._decay)
        reached, n_evaluations = objective.descend(vector, _FINAL_GRADIENTS)
        loss = self._problem.revise_loss(trained.loss, trained.objective, reached)
        network = trained.network.with_vector(vector)
        return Trained(trained.scaffold, network, reached, loss), n_evaluations

    def _train_by_ga(self, scaffold: Scaffold, rng: np.random.Generator) -> WeightSearch:
        """Train with the lighter decay: the other can flatten a network before it has learnt."""
        wiring = wire(scaffold.allowed, scaffold.activations)
        decay = scaled_penalty(_CLASS_DECAY, self._problem.data)
        objective = Objective(wiring, self._problem.training, decay)
        nothing_inherited = np.full(len(wiring.sources), np.nan)
        search = WeightSearch(objective, nothing_inherited, self._weight_settings, rng)
        search.advance(self._weight_settings.generations - 1, self._should_stop)
        return search

    def _judge(self, scaffold: Scaffold, network: WeightMatrix, objective: float) -> Trained:
        loss = self._problem.estimate_loss(network, objective)
        return Trained(scaffold, network, objective, loss)
