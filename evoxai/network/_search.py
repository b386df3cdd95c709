"""The genetic program that designs a network."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from deap.gp import PrimitiveTree

from evoxai._core.control import SearchControl
from evoxai._learning import scaled_penalty
from evoxai._tables import TrainingSet
from evoxai.evolution._engine import Child, TreeBreeder, evolve
from evoxai.network._front import Design, NetworkFront
from evoxai.network._grammar import Layout, spell
from evoxai.network._methods import SearchSettings
from evoxai.network._problem import Problem
from evoxai.network._trainer import Trained, Trainer

_MAX_DEPTH = 5  # It has room for 32 leaves: every block of inputs, and several layers.
_MAX_HIDDEN = 64  # A larger network would take a whole generation's time, and is left unscored.
_LEAST_GAIN = 0.002  # in loss: less than the held-out rows can tell from chance
_N_FINALISTS = 4  # After so short a training, the leader is not yet sure to be the best.
_N_ALTERNATIVES = 6  # other sizes for the front, which are finished too, though more briefly


class Outcome(NamedTuple):
    """What the search found, and how."""

    chosen: Design
    front: NetworkFront
    history: pd.DataFrame
    n_evaluations: int


class NetworkSearch(TreeBreeder):
    """Evolves trees, scored by their trained networks' loss and size."""

    def __init__(
        self,
        data: TrainingSet,
        settings: SearchSettings,
        size_penalty: float,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        self._settings = settings
        self._control = control
        # Each class needs weights of its own, so beyond three classes each weight costs less.
        self._price = scaled_penalty(size_penalty, data) / max(len(data.classes) / 3, 1)
        self._problem = Problem(data, settings, rng)
        self._grammar = self._problem.grammar
        self._trainer = Trainer(self._problem, settings, rng, control)
        self._starters = self._grammar.starters()[: settings.population_size // 2]
        self._trained: dict[Layout, Trained] = {}
        self._trees: dict[Layout, PrimitiveTree] = {}
        super().__init__(self._grammar.primitives, _MAX_DEPTH, rng)

    def run(self) -> Outcome:
        """Evolve trees, then train the best few for longer and keep the best of those."""
        settings, control = self._settings, self._control
        control.expect(settings.generations + 1)
        budget = settings.population_size, settings.generations
        history = evolve(
            self, *budget, self._rng, control, patience=settings.patience, least_gain=_LEAST_GAIN
        ).history
        finished = self._finish()
        front = _unbeaten(finished)
        designs = tuple(map(self._design, front))
        chosen = designs[np.argmax([self._fitness(trained) for trained in front])]
        n_scored = sum(trained.n_scored for trained in [*self._trained.values(), *finished])
        n_scored += self._trainer.n_pilot_scored
        return Outcome(chosen, NetworkFront(designs), history, n_scored)

    def create(self) -> PrimitiveTree:
        """Hand out the plain designs first, then random trees."""
        return self._starters.pop(0) if self._starters else super().create()

    def score(self, children: list[Child[PrimitiveTree]]) -> list[tuple[PrimitiveTree, float]]:
        """Train each network that has not been met before. One below the median is cut short."""
        layouts = [self._grammar.decode(child.genome) for child in children]
        new = {
            layout: child
            for layout, child in zip(layouts, children, strict=True)
            if layout not in self._trained and layout.n_hidden <= _MAX_HIDDEN
        }
        known = [self._fitness(trained) for trained in self._trained.values()]
        bar = float(np.median(known)) if known else -math.inf
        first = None if known else layouts[0]

        def train(task: tuple[Layout, np.random.Generator]) -> Trained | None:
            layout, rng = task
            if layout != first and self._control.should_stop():
                return None
            tree = new[layout].parent
            parent = None if tree is None else self._trained.get(self._grammar.decode(tree))
            return self._trainer.train(layout, parent, lambda t: self._fitness(t) >= bar, rng)

        # The largest go first, so that the threads finish together; but the starters lead, in case
        # time runs out.
        by_size = sorted(new, key=lambda layout: -layout.work if known else 0)
        results = self._control.map(train, zip(by_size, self._rng.spawn(len(new)), strict=True))
        self._trained.update((trained.layout, trained) for trained in results if trained)
        self._trees.update((layout, child.genome) for layout, child in new.items())
        return [
            (child.genome, self._fitness(self._trained.get(layout)))
            for layout, child in zip(layouts, children, strict=True)
        ]

    def _finish(self) -> list[Trained]:
        """Train the fittest networks on the final rows, and the best of some other sizes."""
        ranked = sorted(self._trained.values(), key=self._fitness, reverse=True)
        efforts = dict.fromkeys(ranked[:_N_FINALISTS], self._settings.final_effort)
        others = [trained for trained in _unbeaten(ranked) if trained not in efforts]
        places = np.linspace(0, len(others) - 1, min(len(others), _N_ALTERNATIVES))
        efforts |= {others[round(at)]: 1 for at in places}
        tasks = zip(efforts, efforts.values(), self._rng.spawn(len(efforts)), strict=True)
        return self._control.map(lambda task: self._trainer.finish(*task), tasks)

    def _fitness(self, trained: Trained | None) -> float:
        return -trained.loss - self._price * trained.layout.n_weights if trained else -math.inf

    def _design(self, trained: Trained) -> Design:
        network = self._problem.network(trained.layout, trained.weights[0])
        tree = self._grammar.shorten(self._trees[trained.layout])
        return Design(network, spell(tree), trained.loss)


def _unbeaten(networks: list[Trained]) -> list[Trained]:
    """Keep each network whose loss is below that of all smaller ones, smallest first."""
    kept: list[Trained] = []
    for trained in sorted(networks, key=lambda trained: (trained.layout.n_weights, trained.loss)):
        if not kept or trained.loss < kept[-1].loss:
            kept.append(trained)
    return kept
