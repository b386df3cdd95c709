"""The genetic search for rule bases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.draws import Stream, new_stream
from evoxai._core.types import Integers
from evoxai.evolution._kernels import EXPECTED_CHANGES, cross
from evoxai.evolution._loop import Child, Generation, evolve
from evoxai.evolution._operators import GENOME_OPERATORS
from evoxai.fuzzy._annealing import Archive, improve
from evoxai.fuzzy._genome import EMPTY, N_FIELDS, Problem
from evoxai.fuzzy._scoring import new_workspace

_MAX_MOVES_PER_CALL = 10_000  # Short calls let the search stop promptly.
# Lower and higher prices, as multiples of the real one, fill in the rest of the front.
_FRONT_PRICES = (0.05, 0.15, 0.4, 0.7, 2.0, 4.0, 10.0, 30.0)


@dataclass(frozen=True)
class RuleSearchSettings:
    """The size caps, the price of a condition, where annealing starts, and the budget."""

    max_rules: int
    max_conditions: int
    price: float
    temperature: float
    population_size: int
    generations: int
    local_moves: int


class _Candidate(NamedTuple):
    genome: Integers
    n_mutations: int = 0


class _Task(NamedTuple):
    candidate: _Candidate
    price: float
    n_moves: int
    stream: Stream


class RuleSearch:
    """A self-configuring GA whose genes are rules, and whose children improve by local moves."""

    operators = GENOME_OPERATORS

    def __init__(
        self,
        problem: Problem,
        settings: RuleSearchSettings,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        self._problem = problem
        self._settings = settings
        self._rng = rng
        self._control = control
        self._stream = new_stream(rng)
        self._shape = (settings.max_rules + 1, settings.max_conditions + 1, N_FIELDS)
        self._best_by_size: dict[int, tuple[float, Integers]] = {}

    def run(self) -> tuple[list[Integers], pd.DataFrame]:
        """Return the best genome found at each size, and the history."""
        settings = self._settings
        self._control.expect(settings.generations)
        result = evolve(
            self, settings.population_size, settings.generations, self._rng, self._control
        )
        n_moves = settings.local_moves
        self._improve_all(
            [
                _Task(result.best, settings.price * factor, n_moves, new_stream(self._rng))
                for factor in _FRONT_PRICES
            ]
        )
        finalists, record = [], -np.inf
        for _, (score, genome) in sorted(self._best_by_size.items()):
            if score > record:
                finalists.append(genome)
                record = score
        return finalists, result.history

    def create(self) -> _Candidate:
        """Start from a default rule; the mutations add rules for rows that it gets wrong."""
        genome = np.full(self._shape, EMPTY)
        genome[:, 0, 0] = self._rng.choice(self._problem.labels)
        return _Candidate(genome, n_mutations=2 * self._settings.max_rules)

    def breed(self, generation: Generation[_Candidate], chosen: Integers) -> Child[_Candidate]:
        """Take each rule from a parent. Mutation happens in the kernel, which knows hard rows."""
        selection, crossover, mutation = chosen
        donors = np.empty(self._shape[0], np.int64)
        cross(selection, crossover, generation.fitness, generation.wheels, self._stream, donors)
        genome = np.array(
            [generation.members[d].genome[rule] for rule, d in enumerate(donors.tolist())]
        )
        return Child(_Candidate(genome, self._rng.poisson(EXPECTED_CHANGES[mutation])))

    def score(self, children: list[Child[_Candidate]]) -> list[tuple[_Candidate, float]]:
        """Mutate and improve each child."""
        price, n_moves = self._settings.price, self._settings.local_moves
        tasks = [_Task(child.genome, price, n_moves, new_stream(self._rng)) for child in children]
        return self._improve_all(tasks)

    def _improve_all(self, tasks: list[_Task]) -> list[tuple[_Candidate, float]]:
        must_run = None if self._best_by_size else tasks[0]
        results = self._control.map(lambda task: self._improve(task, task is must_run), tasks)
        for _, _, archive in results:  # Merged in order, so that threads cannot change a tie.
            for size in np.flatnonzero(archive.scores > -np.inf).tolist():
                if (
                    size not in self._best_by_size
                    or archive.scores[size] > self._best_by_size[size][0]
                ):
                    self._best_by_size[size] = archive.scores[size], archive.genomes[size].copy()
        return [(_Candidate(genome), fitness) for genome, fitness, _ in results]

    def _improve(self, task: _Task, must_run: bool) -> tuple[Integers, float, Archive]:
        genome, n_mutations = task.candidate.genome.copy(), task.candidate.n_mutations
        n_sizes = self._settings.max_rules * self._settings.max_conditions + 1
        archive = Archive(np.empty((n_sizes, *self._shape), np.int64), np.full(n_sizes, -np.inf))
        buffers = (self._problem, new_workspace(genome, len(self._problem.labels)), archive)
        fitness = -np.inf
        for done in range(0, max(task.n_moves, 1), _MAX_MOVES_PER_CALL):
            if (done or not must_run) and self._control.should_stop():
                break
            n_moves = min(task.n_moves - done, _MAX_MOVES_PER_CALL)
            fitness = improve(
                genome,
                *buffers,
                n_mutations,
                n_moves,
                task.price,
                self._settings.temperature,
                task.stream,
            )
            n_mutations = 0
        return genome, fitness, archive
