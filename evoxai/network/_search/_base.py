"""What both network searches share: the run of the genetic program, and its outcome."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from deap.gp import PrimitiveTree

from evoxai._core.control import SearchControl
from evoxai._core.types import Integers
from evoxai._tables import TrainingSet
from evoxai.evolution import SearchState
from evoxai.evolution._engine import Child, Fitness, Generation, Operators, TreeBreeder, evolve
from evoxai.network._front import Design, NetworkFront
from evoxai.network._network import Network
from evoxai.network._search._matrix import Scaffold, WeightMatrix
from evoxai.network._search._problem import Method, Problem
from evoxai.network._search._settings import SearchSettings
from evoxai.network._search._starts import read_start

MAX_HIDDEN = 64  # A larger network would take a whole generation's time, and is left unscored.
_LEAST_GAIN = 0.002  # in loss: less than the held-out rows can tell from chance
_MAX_DEPTH = 5  # It has room for 32 leaves: every block of inputs, and several layers.


@dataclass(frozen=True, eq=False)
class Trained:
    """A network in its scaffold, with its objective on the training rows and its estimated loss."""

    scaffold: Scaffold
    network: WeightMatrix
    objective: float
    loss: float

    @property
    def n_weights(self) -> int:
        """The number of connections."""
        return self.network.n_weights


@dataclass(frozen=True, eq=False)
class Individual:
    """A tree and, once it is scored, its network. Until then it may await a named ``mutation``."""

    tree: PrimitiveTree
    trained: Trained | None = None
    mutation: str | None = None


class Budget(NamedTuple):
    """How long a search runs. It ends early after ``patience`` generations without a gain."""

    population_size: int
    generations: int
    patience: int | None = None


class Outcome(NamedTuple):
    """What a search found, and how."""

    chosen: Design
    front: NetworkFront
    population: list[Network]
    history: pd.DataFrame
    n_evaluations: int


class NetworkSearch:
    """A species for ``evolve``. A subclass says how networks are scored, and how they finish."""

    def __init__(
        self,
        data: TrainingSet,
        settings: SearchSettings,
        method: Method,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        self._settings = settings
        self._rng = rng
        self._control = control
        self._n_evaluations = 0
        self._problem = Problem(data, settings, method, rng)
        self._grammar = self._problem.grammar
        self._starts = [read_start(start, self._problem) for start in settings.starts]
        max_depth = max([_MAX_DEPTH, *(start.tree.height for start in self._starts)])
        self._breeder = TreeBreeder(self._grammar.primitives, max_depth, rng)

    @property
    def operators(self) -> Operators:
        """The names of the operators that ``breed`` knows."""
        return self._breeder.operators

    def create(self) -> Individual:
        """Return a member of the first generation."""
        raise NotImplementedError

    def breed(self, generation: Generation[Individual], chosen: Integers) -> Child[Individual]:
        """Make a child's tree, and find the parent that it takes after."""
        trees = [PrimitiveTree(member.tree) for member in generation.members]
        child = self._breeder.breed(replace(generation, members=trees), chosen)  # type: ignore
        position = next(at for at, tree in enumerate(trees) if tree is child.parent)
        return Child(Individual(child.genome), generation.members[position])

    def score(self, children: list[Child[Individual]]) -> Sequence[tuple[Individual, Fitness]]:
        """Train each child's network."""
        raise NotImplementedError

    def run(self) -> Outcome:
        """Evolve networks, finish those of the front, and choose among them."""
        budget = self._budget()
        program = self._settings.program
        probabilities = program.enlist(self._breeder, self._rng)
        self._control.expect(budget.generations + 1)
        result = evolve(
            self,
            budget.population_size,
            budget.generations,
            self._rng,
            self._control,
            probabilities,
            self_configure=program.self_configure,
            patience=budget.patience,
            least_gain=_LEAST_GAIN,
            callback=self._should_end,
        )
        front = unbeaten(self._finish())
        if not front:
            raise ValueError("No network of the search was within max_weights and had a score.")
        designs = tuple(map(self._design, front))
        chosen = designs[np.argmax([self._fitness(trained) for trained in front])]
        population = self._networks(result.population)
        return Outcome(
            chosen, NetworkFront(designs), population, result.history, self._n_evaluations
        )

    def _budget(self) -> Budget:
        """Return the usual budget, with the user's changes. Generations that are given all run."""
        budget = self._usual_budget()
        if self._settings.population_size is not None:
            budget = budget._replace(population_size=self._settings.population_size)
        if self._settings.generations is not None:
            budget = budget._replace(generations=self._settings.generations, patience=None)
        return budget

    def _usual_budget(self) -> Budget:
        raise NotImplementedError

    def _finish(self) -> list[Trained]:
        """Train the candidates for the front on the final rows."""
        raise NotImplementedError

    def _tree_text(self, trained: Trained) -> str:
        raise NotImplementedError

    def _should_end(self, state: SearchState[Individual]) -> bool:
        """Show a generation to the user's callback, with plain networks as its members."""
        if self._settings.callback is None:
            return False
        is_scored = [member.trained is not None for member in state.population]
        shown: SearchState[Any] = replace(
            state,
            best=next(iter(self._networks([state.best])), None),  # type: ignore[arg-type]
            population=self._networks(state.population),  # type: ignore[arg-type]
            population_fitness=state.population_fitness[is_scored],
            front=self._networks(state.front),  # type: ignore[arg-type]
            n_evaluations=self._n_evaluations,
        )
        if self._settings.callback(shown):
            self._control.record("callback")
            return True
        return False

    def _networks(self, members: Iterable[Individual]) -> list[Network]:
        scored = [member.trained for member in members if member.trained is not None]
        return [self._problem.plain_network(trained.network) for trained in scored]

    def _fitness(self, trained: Trained | None) -> float:
        """Weigh loss against size in one number."""
        if trained is None:
            return -math.inf
        return -trained.loss - self._problem.penalty * trained.n_weights

    def _design(self, trained: Trained) -> Design:
        network = self._problem.plain_network(trained.network)
        return Design(network, self._tree_text(trained), trained.loss)


def unbeaten(networks: Iterable[Trained]) -> list[Trained]:
    """Keep each network whose loss is below that of all smaller ones, smallest first."""
    kept = []
    least_loss = math.inf
    for trained in sorted(networks, key=lambda trained: (trained.n_weights, trained.loss)):
        if trained.loss < least_loss:
            kept.append(trained)
            least_loss = trained.loss
    return kept
