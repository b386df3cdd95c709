"""Improving a genome by simulated annealing (Kirkpatrick, Gelatt and Vecchi, 1983).

A walk may pass the size limit, at a toll that rises while it stays beyond and falls while it does
not. So it keeps adding the best condition that it can find, and dropping the weakest: Glover's
strategic oscillation. Only genomes within the limit are results.
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers
from evoxai._learning._misleading import least_precision
from evoxai._learning._rule_search._audit import count_unsupported, misleading_cost
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._fitting import fit_condition
from evoxai._learning._rule_search._genome import are_equal, copy_genome
from evoxai._learning._rule_search._inspection import inspect
from evoxai._learning._rule_search._mutations import NO_SLOT, mutate
from evoxai._learning._rule_search._scoring import Workspace, weight_right
from evoxai._learning._rule_search._space import Space
from evoxai._learning._rule_search._wishes import Wishes, collect_wishes

_FAULT_COST = 0.05  # Crossover can join rules that may not stand together; mutations part them.
_FIRST_TOLL = 0.3  # of the error per condition: about what the weakest condition adds
_LEAST_TOLL = 1e-6
_TOLL_RATE = 0.01  # per step
_OSCILLATING_PART = 0.8  # of a walk; after it the toll only rises, so that the walk ends within


class Goal(NamedTuple):
    """What a condition must add to the agreement, and the most conditions in all."""

    penalty: float
    limit: int


class Archive(NamedTuple):
    """The best genome met at each number of conditions, and its fitness before their penalty."""

    genomes: Integers
    scores: Floats


class Walk(NamedTuple):
    """The genomes of an annealing run, and their agreement up to each stage."""

    best: Integers
    current: Integers
    trial: Integers
    current_agreements: Floats
    trial_agreements: Floats


@kernel
def anneal(
    walk: Walk,
    space: Space,
    cases: Cases,
    workspace: Workspace,
    wishes: Wishes,
    answers: Integers,
    archive: Archive,
    n_steps: int,
    goal: Goal,
    first_temperature: float,
    stream: Stream,
) -> tuple[float, int]:
    """Score the current genome, then try a mutant in each step while cooling to zero.

    Return the best fitness, and how many genomes were scored.
    """
    trial = walk.trial
    best_fitness = -np.inf
    current_fitness = -np.inf
    current_faults = 0
    current_size = 0
    wanted_precision = 0.0
    toll = 0.0
    n_scored = 0
    for step in range(n_steps + 1):
        progress = step / (n_steps + 1)
        toll = _next_toll(toll, current_size - goal.limit, progress)
        copy_genome(walk.current, trial)
        if step > 0:
            rule, slot = mutate(trial, space, cases, answers, stream)
            if slot != NO_SLOT:
                n_wishes = collect_wishes(
                    trial, rule, wanted_precision, space, cases, wishes, stream
                )
                cost = goal.penalty + (toll if current_size >= goal.limit else 0.0)
                fit_condition(trial[rule], slot, space, cases.bins, wishes, n_wishes, cost, stream)
            if are_equal(trial, walk.current):
                continue
        size, reading, chance, n_faults, is_fuzzy = inspect(trial, space)
        if step > 0 and n_faults > current_faults:
            continue

        # Drawing Metropolis's threshold first lets the race stop once it is out of reach.
        needed = current_fitness + first_temperature * (1 - progress) * np.log(1 - uniform(stream))
        needed += toll * (max(size, goal.limit) - max(current_size, goal.limit))
        cost = goal.penalty * (size + reading) + _FAULT_COST * n_faults
        n_scored += 1
        right = 0.0
        agreement = 0.0
        fitness = -np.inf
        is_behind = False
        for stage in range(len(cases.stage_ends)):
            right += weight_right(trial, space, cases, workspace, stage)
            agreement = _estimate_agreement(walk, stage, right / cases.stage_weights[stage])
            fitness = agreement - cost - chance * np.sqrt(max(1 - agreement, 0.0))
            is_last = stage == len(cases.stage_ends) - 1
            if not is_last and fitness < needed - cases.stage_margins[stage]:
                is_behind = True
                break
        record = _record(archive, size, goal.penalty)
        if is_behind or fitness < min(needed, record):
            continue

        # These two checks are slow, so they come last, and support only counts for a result.
        may_mislead = is_fuzzy and cases.plain_weight > 0
        if may_mislead:
            fitness -= misleading_cost(trial, cases, workspace, agreement)
        is_best = size <= goal.limit and fitness >= best_fitness
        if len(cases.real_rows) and (is_best or fitness > record or current_faults):
            n_unsupported = count_unsupported(trial, cases, workspace.cache)
            fitness -= _FAULT_COST * n_unsupported
            n_faults += n_unsupported
        if n_faults == 0 and fitness > record:
            archive.scores[size] = fitness + goal.penalty * size
            copy_genome(trial, archive.genomes[size])
        if n_faults == 0 and is_best:
            best_fitness = fitness
            copy_genome(trial, walk.best)
        if fitness < needed or (step > 0 and n_faults > current_faults):
            continue

        if current_size < goal.limit:
            toll = max(_FIRST_TOLL * (1 - agreement) / goal.limit, _LEAST_TOLL)
        if may_mislead:
            wanted_precision = least_precision(agreement)
        current_fitness = fitness
        current_faults = n_faults
        current_size = size
        copy_genome(trial, walk.current)
        for stage in range(len(cases.stage_ends)):
            walk.current_agreements[stage] = walk.trial_agreements[stage]
    return best_fitness, n_scored


@inline
def _next_toll(toll: float, excess: int, progress: float) -> float:
    if excess > 0:
        return toll * (1 + _TOLL_RATE * excess)
    if excess == 0 and progress < _OSCILLATING_PART:
        return max(toll / (1 + _TOLL_RATE), _LEAST_TOLL)
    return toll


@inline
def _estimate_agreement(walk: Walk, stage: int, agreement_so_far: float) -> float:
    """Note the trial's agreement so far, and suppose that it keeps its lead over the current."""
    walk.trial_agreements[stage] = agreement_so_far
    current = walk.current_agreements
    return agreement_so_far + (current[-1] - current[stage])


@inline
def _record(archive: Archive, size: int, penalty: float) -> float:
    """Return the fitness to reach at a size. Beyond the limit, none is good enough."""
    if size >= len(archive.scores):
        return np.inf
    return archive.scores[size] - penalty * size
