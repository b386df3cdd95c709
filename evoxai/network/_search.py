"""The genetic program that designs a network."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from deap.gp import PrimitiveTree

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai.evolution._loop import Child, evolve
from evoxai.evolution._trees import TreeBreeder
from evoxai.network._grammar import Grammar, Layout, spell
from evoxai.network._network import Network
from evoxai.network._training import Rows, WeightSearch
from evoxai.tables._features import FeatureMap
from evoxai.tables._price import price_of_size
from evoxai.tables._training import TrainingSet

_MAX_DEPTH = 5
_MAX_SEARCH_ROWS = 3_000
_MAX_FINAL_ROWS = 20_000
_VALIDATION_SHARE = 0.3
_N_FINALISTS = 4
_FINAL_EFFORT = 10  # times the generations that a tree gets during the search


@dataclass(frozen=True)
class NetworkSearchSettings:
    """The budgets of both searches, and the cost of a weight."""

    population_size: int
    generations: int
    weight_population_size: int
    weight_generations: int
    size_penalty: float


class Design(NamedTuple):
    """What the search found, and how."""

    network: Network
    tree: str
    history: pd.DataFrame
    n_evaluations: int


class _Trained(NamedTuple):
    tree: PrimitiveTree
    layout: Layout
    weights: Floats
    fitness: float
    n_scored: int


class NetworkSearch(TreeBreeder):
    """Evolves trees, scored by their trained networks' loss on training and held-out rows."""

    def __init__(
        self,
        data: TrainingSet,
        settings: NetworkSearchSettings,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        self._data = data
        self._settings = settings
        self._control = control
        self._price = price_of_size(settings.size_penalty, data)
        self._final_data = data.sample(_MAX_FINAL_ROWS, rng)
        self._features = FeatureMap.fit(self._final_data, "standard")
        parts = self._final_data.sample(_MAX_SEARCH_ROWS, rng).split(_VALIDATION_SHARE, rng)
        self._training, self._validation = (Rows.of(part, self._features) for part in parts)
        self._grammar = Grammar(_relevance(self._final_data, self._features), len(data.classes))
        self._starters = self._grammar.starters()[: settings.population_size // 2]
        self._trained: dict[Layout, _Trained] = {}
        super().__init__(self._grammar.primitives, _MAX_DEPTH, rng)

    def run(self) -> Design:
        """Evolve trees, then train the best few for longer and keep the best of those."""
        settings = self._settings
        self._control.expect(settings.generations + 1)
        history = evolve(
            self, settings.population_size, settings.generations, self._rng, self._control
        ).history
        ranked = sorted(self._trained.values(), key=lambda trained: -trained.fitness)
        n_evaluations = sum(trained.n_scored for trained in ranked)
        winner, network = ranked[0], self._network(ranked[0])
        if not self._control.should_stop():
            rows = Rows.of(self._final_data, self._features)
            tasks = zip(ranked[:_N_FINALISTS], self._rng.spawn(_N_FINALISTS), strict=False)
            tasks_by_size = sorted(tasks, key=lambda task: -task[0].layout.n_weights)
            finalists = self._control.map(lambda task: self._finish(rows, *task), tasks_by_size)
            n_evaluations += sum(trained.n_scored for trained in finalists)
            winner = max(finalists, key=lambda trained: trained.fitness)
            network = self._network(winner)
        return Design(network, spell(winner.tree), history, n_evaluations)

    def create(self) -> PrimitiveTree:
        """Hand out the plain designs first, then random trees."""
        return self._starters.pop(0) if self._starters else super().create()

    def score(self, children: list[Child[PrimitiveTree]]) -> list[tuple[PrimitiveTree, float]]:
        """Train each network that has not been met before."""
        layouts = [self._grammar.decode(child.genome) for child in children]
        new = {
            layout: child
            for layout, child in zip(layouts, children, strict=True)
            if layout not in self._trained
        }
        known = [trained.fitness for trained in self._trained.values()]
        bar = float(np.median(known)) if known else -math.inf
        first = None if known else layouts[0]

        def train(task: tuple[Layout, np.random.Generator]) -> _Trained | None:
            layout, rng = task
            if layout != first and self._control.should_stop():
                return None
            return self._train(layout, new[layout], bar, rng)

        # The largest go first, so that the threads finish together.
        by_size = sorted(new, key=lambda layout: -layout.n_weights - 15 * len(layout.neurons))
        results = self._control.map(train, zip(by_size, self._rng.spawn(len(new)), strict=True))
        self._trained.update((trained.layout, trained) for trained in results if trained)
        return [
            (child.genome, self._trained[layout].fitness if layout in self._trained else -math.inf)
            for layout, child in zip(layouts, children, strict=True)
        ]

    def _train(
        self, layout: Layout, child: Child[PrimitiveTree], bar: float, rng: np.random.Generator
    ) -> _Trained:
        """Train from the parent's weights. Give up after a third of the way if below ``bar``."""
        inherited = {}
        if child.parent is not None:
            parent = self._trained[self._grammar.decode(child.parent)]
            inherited = dict(zip(parent.layout.connections(), parent.weights, strict=True))
        start = np.array([inherited.get(name, np.nan) for name in layout.connections()])
        size, generations = self._settings.weight_population_size, self._settings.weight_generations
        search = WeightSearch(layout, self._training, start, size, generations, rng)
        for n_steps in (generations // 3, generations - 1 - generations // 3):
            search.advance(n_steps, self._control.should_stop)
            # The validation rows alone are too few: ranking by them picks lucky networks.
            held_out = _VALIDATION_SHARE * search.loss_on(self._validation)
            loss = held_out + (1 - _VALIDATION_SHARE) * search.objective
            fitness = self._fitness(loss, layout)
            if fitness < bar:
                break
        return _Trained(child.genome, layout, search.weights, fitness, search.n_scored)

    def _finish(self, rows: Rows, trained: _Trained, rng: np.random.Generator) -> _Trained:
        size = self._settings.weight_population_size
        generations = _FINAL_EFFORT * self._settings.weight_generations
        search = WeightSearch(trained.layout, rows, trained.weights, size, generations, rng)
        search.advance(generations - 1, self._control.should_stop)
        trained = trained._replace(weights=search.weights, n_scored=search.n_scored)
        loss = search.objective
        if len(self._data) > len(self._final_data) and not self._control.should_stop():
            loss = _cross_entropy(self._network(trained), self._data)
        return trained._replace(fitness=self._fitness(loss, trained.layout))

    def _fitness(self, loss: float, layout: Layout) -> float:
        # Each weight can fit a share of the noise, so the loss looks lower than it is.
        optimism = 1 + layout.n_weights / self._final_data.sample_size
        return -loss * optimism - self._price * layout.n_weights

    def _network(self, trained: _Trained) -> Network:
        inputs = FeatureMap(tuple(self._features.features[at] for at in trained.layout.inputs))
        weights = trained.weights.astype(np.float64)
        return Network(
            self._data.classes, self._data.schema, inputs, trained.layout.neurons, weights
        )


def _relevance(data: TrainingSet, features: FeatureMap) -> Floats:
    """Return the share of each feature's variance that the classes explain."""
    inputs = features.transform(data.values)
    totals, shares = np.maximum(data.class_totals, 1e-300), []
    for cells in inputs - (inputs * data.weights).sum(axis=1, keepdims=True) / totals.sum():
        sums = np.bincount(data.labels, cells * data.weights, len(totals))
        shares.append((sums**2 / totals).sum() / (cells**2 * data.weights).sum())
    return np.array(shares)


def _cross_entropy(network: Network, data: TrainingSet) -> float:
    own = network.probabilities(data.values)[np.arange(len(data)), data.labels]
    return float(np.average(-np.log(own + 1e-15), weights=data.weights))
