"""The genetic search for rule bases.

A genome is a whole rule base (the Pittsburgh approach; Smith, 1980), and each child is improved by
a local search (a memetic algorithm; Moscato, 1989).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.draws import Stream, new_stream
from evoxai._core.types import Integers
from evoxai._learning._rule_search._annealer import Annealer
from evoxai._learning._rule_search._annealing import Goal
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._genome import DEFAULT_RULE, EMPTY, FIRST_SLOT, active_rules
from evoxai.evolution._engine import (
    EXPECTED_CHANGES,
    GENOME_OPERATORS,
    Child,
    Generation,
    cross,
    evolve,
)
from evoxai.rules._model import Rules, size

_MAX_STEPS_PER_CALL = 10_000  # Short calls let the search stop promptly.
# Runs that aim at these multiples of the best genome's size fill in the rest of the front.
_FRONT_SIZES = np.array([0.15, 0.3, 0.5, 0.75, 1, 1.3, 1.7, 2.3])
_LEAST_FRONT_SIZE = 4  # A front goes on even if hardly any condition has paid.
_FRONT_PENALTY = 0.03  # of the search's own
# A few children a generation can rank only a few operators.
_ENOUGH_TO_RANK_ALL = 30
_FEW_OPERATORS = (("rank", "tournament_3"), ("none", "two_point", "uniform_2"))
_PATIENCE = 3  # generations without a gain
_LEAST_GAIN = 0.1  # of the temperature, which is about a condition's usual penalty


@dataclass(frozen=True)
class RuleSearchSettings:
    """The size caps, the penalty for a condition, where annealing starts, and the budget."""

    max_rules: int
    max_conditions: int
    goal: Goal
    temperature: float
    child_heat: float  # as a share of that temperature, which is a founder's
    population_size: int
    generations: int
    ends_when_idle: bool
    local_moves: int


class _Candidate(NamedTuple):
    genome: Integers
    n_mutations: int = 0
    is_founder: bool = False


class _Task(NamedTuple):
    candidate: _Candidate
    goal: Goal
    stream: Stream
    may_skip: bool


class _Record(NamedTuple):
    score: float
    genome: Integers


class RuleSearch:
    """A self-configuring GA whose genes are rules, and whose children are annealed."""

    operators = GENOME_OPERATORS

    def __init__(
        self,
        encoding: Encoding,
        settings: RuleSearchSettings,
        rng: np.random.Generator,
        control: SearchControl,
        start: Rules = (),
    ) -> None:
        self._encoding = encoding
        self._settings = settings
        self._rng = rng
        self._control = control
        self._stream = new_stream(rng)
        self._starts = [start] * (settings.population_size // 2)
        self.n_evaluations = 0
        self._best_by_size: dict[int, _Record] = {}

    def run(self) -> tuple[list[Rules], pd.DataFrame]:
        """Return the best rules found at each size, and the history."""
        settings = self._settings
        self._control.expect(settings.generations)
        probabilities = self.operators.start()
        if settings.population_size < _ENOUGH_TO_RANK_ALL:
            probabilities = self.operators.start(*_FEW_OPERATORS)
        result = evolve(
            self,
            settings.population_size,
            settings.generations,
            self._rng,
            self._control,
            probabilities,
            patience=_PATIENCE if settings.ends_when_idle else None,
            least_gain=_LEAST_GAIN * settings.temperature,
        )
        goals = self._other_goals(size(self._encoding.decode(result.best.genome)))
        self._improve_all([result.best] * len(goals), goals)
        genomes = self._front()
        if result.fitness > -np.inf:
            genomes.insert(0, result.best.genome)
        finalists = [self._encoding.decode(genome) for genome in genomes]
        return list(dict.fromkeys(finalists)), result.history

    def create(self) -> _Candidate:
        """Take the starting rules, or a default rule to which mutations add rules for hard rows."""
        settings = self._settings
        start = self._starts.pop() if self._starts else ()
        default = self._rng.choice(self._encoding.cases.labels)
        genome = self._encoding.encode(start, default, settings.max_rules, settings.max_conditions)
        if start:
            return _Candidate(genome)
        return _Candidate(genome, n_mutations=2 * settings.max_rules, is_founder=True)

    def breed(self, generation: Generation[_Candidate], chosen: Integers) -> Child[_Candidate]:
        """Take each rule from a parent. Mutation comes later, when the hard rows are known."""
        selection, crossover, mutation = chosen
        donors = np.empty(self._settings.max_rules + 1, np.int64)
        cross(selection, crossover, generation.fitness, generation.wheels, self._stream, donors)
        parents = [generation.members[donor].genome for donor in donors.tolist()]
        genome = np.array([parent[rule] for rule, parent in enumerate(parents)])
        if self._settings.local_moves:
            genome = self._graft(parents[DEFAULT_RULE], genome)
        n_mutations = self._rng.poisson(EXPECTED_CHANGES[mutation])
        return Child(_Candidate(genome, n_mutations))

    def score(self, children: list[Child[_Candidate]]) -> list[tuple[_Candidate, float]]:
        """Mutate and improve each child."""
        candidates = [child.genome for child in children]
        return self._improve_all(candidates, [self._settings.goal] * len(candidates))

    def _other_goals(self, best_size: int) -> list[Goal]:
        goal = self._settings.goal
        limits = (
            np.ceil(_FRONT_SIZES * max(best_size, _LEAST_FRONT_SIZE))
            .astype(int)
            .clip(max=goal.limit)
        )
        return [Goal(_FRONT_PENALTY * goal.penalty, limit) for limit in np.unique(limits).tolist()]

    def _graft(self, parent: Integers, crossed: Integers) -> Integers:
        """Add the crossover's new rules to a parent's own, and leave annealing to thin them out.

        Rules work as a team, so putting one in another's place nearly always harms.
        """
        rules = active_rules(parent).tolist()
        for rule in active_rules(crossed).tolist():
            if rule in rules:
                continue
            if len(rules) == self._settings.max_rules:
                rules.pop(self._rng.integers(len(rules)))
            rules.insert(self._rng.integers(len(rules) + 1), rule)
        child = parent.copy()
        child[:, FIRST_SLOT:] = EMPTY
        for position, rule in enumerate(rules):
            child[position] = rule
        return child

    def _improve_all(
        self, candidates: list[_Candidate], goals: list[Goal]
    ) -> list[tuple[_Candidate, float]]:
        tasks: list[_Task] = []
        for candidate, goal in zip(candidates, goals, strict=True):
            may_skip = bool(self._best_by_size or tasks)  # However short the time, one must run.
            tasks.append(_Task(candidate, goal, new_stream(self._rng), may_skip))
        results = self._control.map(self._improve, tasks)
        for annealer, _ in results:  # In order, so that threads cannot change a tie.
            self._keep_records(annealer)
            self.n_evaluations += annealer.n_evaluations
        return [(_Candidate(annealer.best), fitness) for annealer, fitness in results]

    def _improve(self, task: _Task) -> tuple[Annealer, float]:
        settings = self._settings
        genome, n_mutations, is_founder = task.candidate
        annealer = Annealer(genome, self._encoding, task.goal)
        if task.may_skip and self._control.should_stop():
            return annealer, -np.inf
        temperature = settings.temperature
        if not is_founder:
            temperature *= settings.child_heat
        steps_left = settings.local_moves
        while True:
            n_steps = min(steps_left, _MAX_STEPS_PER_CALL)
            fitness = annealer.improve(n_mutations, n_steps, temperature, task.stream)
            n_mutations = 0
            steps_left -= n_steps
            if steps_left == 0 or self._control.should_stop():
                return annealer, fitness

    def _keep_records(self, annealer: Annealer) -> None:
        genomes, scores = annealer.archive
        for n_conditions in np.flatnonzero(scores > -np.inf).tolist():
            record = self._best_by_size.get(n_conditions)
            if record is None or scores[n_conditions] > record.score:
                genome = genomes[n_conditions].copy()
                self._best_by_size[n_conditions] = _Record(scores[n_conditions], genome)

    def _front(self) -> list[Integers]:
        """Return each size's best genome, if it beats all smaller ones."""
        genomes = []
        to_beat = -np.inf
        for n_conditions in sorted(self._best_by_size):
            record = self._best_by_size[n_conditions]
            if record.score > to_beat:
                genomes.append(record.genome)
                to_beat = record.score
        return genomes
