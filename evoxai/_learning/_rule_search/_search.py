"""The genetic search for rule bases."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.draws import Stream, new_stream
from evoxai._core.types import Integers
from evoxai._learning._rule_search._annealing import Archive, improve
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._genome import COLUMN, EMPTY
from evoxai._learning._rule_search._scoring import new_workspace
from evoxai._learning._rule_search._variables import Vocabulary
from evoxai._learning._selection import Selector
from evoxai.evolution._engine import (
    EXPECTED_CHANGES,
    GENOME_OPERATORS,
    Child,
    Generation,
    cross,
    evolve,
)
from evoxai.rules._model import Rules, size

_MAX_MOVES_PER_CALL = 10_000  # Short calls let the search stop promptly.
_MAX_ARCHIVED_SIZE = 500  # Each task holds a genome for every size, and nobody reads more.
# Lower and higher prices, as multiples of the real one, fill in the rest of the front.
_FRONT_PRICES = (0.05, 0.15, 0.4, 0.7, 2.0, 4.0, 10.0, 30.0)
# A few children a generation can rank only a few operators.
_ENOUGH_TO_RANK_ALL = 30
_FEW_OPERATORS = (("rank", "tournament_3"), ("none", "two_point", "uniform_2"))
_MOST_GENERATIONS = 12  # Few classes stall sooner, and with many, twice as long gained no fidelity.
_PATIENCE, _LEAST_GAIN = 3, 0.1  # generations, and the share of a condition's price
_CHILD_TEMPERATURE = 0.3  # of a founder's; any hotter, and a child melts what it has inherited
_TUNING_MOVES = 150  # per condition


@dataclass(frozen=True)
class RuleSearchSettings:
    """The size caps, the price of a condition, where annealing starts, and the budget."""

    max_rules: int
    max_conditions: int
    price: float
    temperature: float
    population_size: int
    generations: int | None  # None ends the search when it has stopped gaining.
    local_moves: int


class _Candidate(NamedTuple):
    genome: Integers
    n_mutations: int = 0
    heat: float = _CHILD_TEMPERATURE


class _Task(NamedTuple):
    candidate: _Candidate
    price: float
    stream: Stream


class RuleSearch:
    """A self-configuring GA whose genes are rules, and whose children improve by local moves."""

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
        self._starts = [start] * (settings.population_size // 2) if start else []
        self._best_by_size: dict[int, tuple[float, Integers]] = {}

    def run(self) -> tuple[list[Rules], pd.DataFrame]:
        """Return the best rules found at each size, and the history."""
        settings = self._settings
        generations = settings.generations or _MOST_GENERATIONS
        self._control.expect(generations)
        is_small = settings.population_size < _ENOUGH_TO_RANK_ALL
        result = evolve(
            self,
            settings.population_size,
            generations,
            self._rng,
            self._control,
            self.operators.start(*_FEW_OPERATORS if is_small else ()),
            patience=None if settings.generations else _PATIENCE,
            least_gain=_LEAST_GAIN * settings.price,
        )
        prices = (settings.price * factor for factor in _FRONT_PRICES)
        self._improve_all([_Task(result.best, price, new_stream(self._rng)) for price in prices])
        finalists, record = [result.best.genome] if result.fitness > -np.inf else [], -np.inf
        for _, (score, genome) in sorted(self._best_by_size.items()):
            if score > record:
                finalists.append(genome)
                record = score
        return list(dict.fromkeys(map(self._encoding.decode, finalists))), result.history

    def create(self) -> _Candidate:
        """Take the starting rules, or a default rule to which mutations add rules for hard rows."""
        settings, start = self._settings, self._starts.pop() if self._starts else ()
        default = self._rng.choice(self._encoding.cases.labels)
        genome = self._encoding.encode(start, default, settings.max_rules, settings.max_conditions)
        return _Candidate(genome) if start else _Candidate(genome, 2 * settings.max_rules, 1.0)

    def breed(self, generation: Generation[_Candidate], chosen: Integers) -> Child[_Candidate]:
        """Take each rule from a parent. Mutation happens in the kernel, which knows hard rows."""
        selection, crossover, mutation = chosen
        donors = np.empty(self._settings.max_rules + 1, np.int64)
        cross(selection, crossover, generation.fitness, generation.wheels, self._stream, donors)
        genome = np.array(
            [generation.members[d].genome[rule] for rule, d in enumerate(donors.tolist())]
        )
        if self._settings.local_moves:
            genome = self._graft(generation.members[donors[-1]].genome, genome)
        return Child(_Candidate(genome, self._rng.poisson(EXPECTED_CHANGES[mutation])))

    def score(self, children: list[Child[_Candidate]]) -> list[tuple[_Candidate, float]]:
        """Mutate and improve each child."""
        price = self._settings.price
        return self._improve_all([_Task(c.genome, price, new_stream(self._rng)) for c in children])

    def _graft(self, parent: Integers, crossed: Integers) -> Integers:
        """Add the crossover's new rules to a parent's own, and leave the moves to thin them out.

        Rules work as a team, so putting one in another's place nearly always harms.
        """
        own, offered = ([r for r in g[:-1].tolist() if _is_on(r)] for g in (parent, crossed))
        for rule in (rule for rule in offered if rule not in own):
            if len(own) == self._settings.max_rules:
                own.pop(self._rng.integers(len(own)))
            own.insert(self._rng.integers(len(own) + 1), rule)
        child = parent.copy()
        child[:-1, 1:] = EMPTY
        child[: len(own)] = np.reshape(own, (-1, *child.shape[1:]))
        return child

    def _improve_all(self, tasks: list[_Task]) -> list[tuple[_Candidate, float]]:
        must_run = None if self._best_by_size else tasks[0]
        results = self._control.map(lambda task: self._improve(task, task is must_run), tasks)
        for _, _, archive in results:  # Merged in order, so that threads cannot change a tie.
            for at in np.flatnonzero(archive.scores > -np.inf).tolist():
                if at not in self._best_by_size or archive.scores[at] > self._best_by_size[at][0]:
                    self._best_by_size[at] = archive.scores[at], archive.genomes[at].copy()
        return [(_Candidate(genome), fitness) for genome, fitness, _ in results]

    def _improve(self, task: _Task, must_run: bool) -> tuple[Integers, float, Archive]:
        settings, (genome, n_mutations, heat) = self._settings, task.candidate
        genome, fitness = genome.copy(), -np.inf
        n_sizes = min(settings.max_rules * settings.max_conditions, _MAX_ARCHIVED_SIZE) + 1
        archive = _new_archive(genome, n_sizes)
        variables, cases = self._encoding.variables, self._encoding.cases
        arrays = (genome, variables, cases, new_workspace(genome, cases), archive)
        for done in range(0, max(settings.local_moves, 1), _MAX_MOVES_PER_CALL):
            if (done or not must_run) and self._control.should_stop():
                break
            n_moves = min(settings.local_moves - done, _MAX_MOVES_PER_CALL)
            effort = (0 if done else n_mutations, n_moves)
            temperature = heat * settings.temperature
            fitness = improve(*arrays, *effort, task.price, temperature, task.stream)
        return genome, fitness, archive


def tune(rules: Rules, selector: Selector, rng: np.random.Generator) -> Rules:
    """Move crisp rules' thresholds and drop what does not pay, adding no condition."""
    encoding = Encoding(selector.data, Vocabulary("crisp"), 1.0, rng, rules, may_grow=False)
    if not encoding.columns:
        return ()
    longest = max(len(rule.conditions) for rule in rules)
    genome = encoding.encode(rules, selector.finish(rules).default, len(rules), longest)
    cases, n_moves = encoding.cases, _TUNING_MOVES * size(rules)
    arrays = (genome, encoding.variables, cases, new_workspace(genome, cases))
    # A condition gets its best threshold before it has to pay in full.
    for price in (0.1 * selector.price, selector.price):
        improve(*arrays, _new_archive(genome, 0), 0, n_moves, price, 0.0, new_stream(rng))
    return encoding.decode(genome)


def _is_on(rule: list[list[int]]) -> bool:
    return any(slot[COLUMN] != EMPTY for slot in rule[1:])


def _new_archive(genome: Integers, n_sizes: int) -> Archive:
    return Archive(np.empty((n_sizes, *genome.shape), np.int64), np.full(n_sizes, -np.inf))
