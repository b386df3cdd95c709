"""Improving a genome by simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983)."""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import kernel
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._genome import are_equal, copy_genome
from evoxai._learning._rule_search._inspection import inspect
from evoxai._learning._rule_search._mutations import mutate
from evoxai._learning._rule_search._scoring import (
    EXACT_ANSWERS,
    PLAIN_ANSWERS,
    Workspace,
    new_workspace,
    weight_misleading,
    weight_right,
)
from evoxai._learning._rule_search._space import Space
from evoxai._learning._selection import ALONE_SHARE, LEAST_PRECISION_ALONE, MISLEADING_COST

_FAULT_COST = 0.05  # Crossover can join rules that may not stand together; mutations part them.


class Archive(NamedTuple):
    """The best genome met at each number of conditions, and its fitness before their penalty."""

    genomes: Integers
    scores: Floats


class _Walk(NamedTuple):
    """The genomes of an annealing run, and their agreement up to each stage."""

    best: Integers
    current: Integers
    trial: Integers
    current_agreements: Floats
    trial_agreements: Floats


class Annealer:
    """Improves one genome. ``best`` and ``archive`` hold what it has found."""

    def __init__(self, genome: Integers, space: Space, cases: Cases, n_archived: int) -> None:
        self.best = genome.copy()
        self.archive = Archive(
            genomes=np.empty((n_archived, *genome.shape), np.int64),
            scores=np.full(n_archived, -np.inf),
        )
        self._space = space
        self._cases = cases
        self._workspace = new_workspace(genome, cases)
        self._answers = self._workspace.buffers[EXACT_ANSWERS]
        if cases.plain_weight > 0:
            self._answers = self._workspace.buffers[PLAIN_ANSWERS]

    def improve(
        self, n_mutations: int, n_steps: int, penalty: float, temperature: float, stream: Stream
    ) -> float:
        """Mutate the best genome, even if that harms it, and anneal. Return the best fitness.

        Fitness is the agreement less ``penalty`` per condition, less what lists of categories gain
        by chance, and less what fuzzy rules mislead by when each is read alone.
        """
        n_stages = len(self._cases.stage_ends)
        current = self.best.copy()
        walk = _Walk(self.best, current, current.copy(), np.zeros(n_stages), np.zeros(n_stages))
        arrays = (walk, self._space, self._cases, self._workspace, self._answers, self.archive)
        _anneal(*arrays, 0, penalty, temperature, stream)  # This shows mutations the hard rows.
        for _ in range(n_mutations):
            mutate(current, self._space, self._cases, self._answers, stream)
        return _anneal(*arrays, n_steps, penalty, temperature, stream)


@kernel
def _anneal(
    walk: _Walk,
    space: Space,
    cases: Cases,
    workspace: Workspace,
    answers: Integers,
    archive: Archive,
    n_steps: int,
    penalty: float,
    first_temperature: float,
    stream: Stream,
) -> float:
    """Score the current genome, then try a mutant in each step while cooling to zero."""
    best_fitness = -np.inf
    current_fitness = -np.inf
    current_faults = 0
    last_stage = len(cases.stage_ends) - 1
    for step in range(n_steps + 1):
        copy_genome(walk.current, walk.trial)
        if step > 0:
            mutate(walk.trial, space, cases, answers, stream)
            if are_equal(walk.trial, walk.current):
                continue
        # Drawing Metropolis's threshold first lets the scoring stop once it is out of reach.
        temperature = first_temperature * (1 - step / (n_steps + 1))
        needed = current_fitness + temperature * np.log(1 - uniform(stream))
        size, reading, chance, n_faults, is_fuzzy = inspect(walk.trial, space)
        if step > 0 and n_faults > current_faults:
            continue

        cost = penalty * (size + reading) + _FAULT_COST * n_faults
        right = 0.0
        fitness = -np.inf
        for stage in range(last_stage + 1):
            right += weight_right(walk.trial, space, cases, workspace, stage)
            agreement = right / cases.stage_weights[stage]
            walk.trial_agreements[stage] = agreement
            if stage < last_stage:
                lead = agreement - walk.current_agreements[stage]
                agreement = walk.current_agreements[last_stage] + lead
            fitness = agreement - cost - chance * np.sqrt(max(1 - agreement, 0.0))
            if stage < last_stage and fitness < needed - cases.stage_margins[stage]:
                fitness = -np.inf
                break
        if fitness == -np.inf:
            continue

        record = np.inf
        if n_faults == 0 and size < len(archive.scores):
            record = archive.scores[size] - penalty * size
        if is_fuzzy and cases.plain_weight > 0 and fitness >= min(needed, record):
            least = min(LEAST_PRECISION_ALONE, ALONE_SHARE * walk.trial_agreements[last_stage])
            shortfall = weight_misleading(walk.trial, cases, workspace, least)
            fitness -= MISLEADING_COST * shortfall / cases.stage_weights[last_stage]
        if fitness > record:
            archive.scores[size] = fitness + penalty * size
            copy_genome(walk.trial, archive.genomes[size])
        if fitness < needed:
            continue

        current_fitness = fitness
        current_faults = n_faults
        copy_genome(walk.trial, walk.current)
        for stage in range(last_stage + 1):
            walk.current_agreements[stage] = walk.trial_agreements[stage]
        if fitness >= best_fitness and n_faults == 0:
            best_fitness = fitness
            copy_genome(walk.trial, walk.best)
    return best_fitness
