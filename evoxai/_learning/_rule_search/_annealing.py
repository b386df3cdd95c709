"""Mutating a child and improving it by annealed local moves."""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers
from evoxai._learning._category_penalty import READING_SHARE
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CATEGORY,
    COLUMN,
    EMPTY,
    EQUAL,
    FIXED,
    KNOT,
    TEST,
    TUNED,
    Cases,
    Variables,
    are_equal,
    copy_genome,
    count_conditions,
    have_same_knots,
)
from evoxai._learning._rule_search._moves import move
from evoxai._learning._rule_search._scoring import Workspace, weight_misleading, weight_right
from evoxai._learning._selection import (
    ALONE_SHARE,
    LEAST_PRECISION_ALONE,
    MISLEADING_COST,
    RULE_SHARE,
)

_FAULT_COST = 0.05  # A crossover can join rules that may not stand together; moves soon part them.


class Archive(NamedTuple):
    """The best genome met at each number of conditions, and its fitness before their price."""

    genomes: Integers
    scores: Floats


@inline
def _count_misnamings(genome: Integers, term: Integers, variables: Variables) -> int:
    """Count what leaves a tuned term without an honest name of its own.

    A column may have one `medium`, which holds at the median, and either one ramp, which always
    has such a name, or two: one for `low` and one for `high`.
    """
    column = term[COLUMN]
    grid, middle = variables.grids[column], variables.middles[column]
    low, peak, high = grid[term[KNOT]], grid[term[KNOT + 1]], grid[term[KNOT + 2]]
    is_medium, faults, has_lower, has_higher = term[TEST] == EQUAL, 0, False, False
    for rule in range(len(genome) - 1):
        for slot in range(1, genome.shape[1]):
            if genome[rule, slot, COLUMN] != column or genome[rule, slot, TEST] < 0:
                continue
            other = genome[rule, slot]
            if is_medium == (other[TEST] == EQUAL) and not have_same_knots(term, other):
                gap = grid[other[KNOT]] + grid[other[KNOT + 2]] - (low + high)
                faults += is_medium or gap == 0
                has_lower, has_higher = has_lower or gap < 0, has_higher or gap > 0
    if is_medium:
        return faults + ((low + peak) / 2 >= middle[1] or (peak + high) / 2 <= middle[1])
    half_way = (low + high) / 2
    is_misplaced = (has_higher and half_way > middle[2]) or (has_lower and half_way < middle[0])
    return faults + (is_misplaced or (has_lower and has_higher))


@inline
def measure(genome: Integers, variables: Variables) -> tuple[int, float, float, int, bool]:
    """Return the size, further cost in conditions, chance gain, faults, and whether it is fuzzy."""
    size, reading, chance, faults, is_fuzzy = 0, 0.0, 0.0, 0, False
    for rule in range(len(genome) - 1):
        reading += RULE_SHARE * (count_conditions(genome, rule) > 0)
        for slot in range(1, genome.shape[1]):
            condition = genome[rule, slot]
            column, test = condition[COLUMN], condition[TEST]
            size += column != EMPTY
            if column == EMPTY or test < 0:
                continue
            kind, costs = variables.kinds[column], variables.costs[column]
            is_fuzzy |= kind <= FIXED
            if kind == CATEGORY:
                n_named = 0
                while test:
                    n_named, test = n_named + 1, test & (test - 1)
                reading += READING_SHARE * (min(n_named, variables.sizes[column] - n_named) - 1)
                chance += costs[n_named]
            elif kind == TUNED:
                reading += costs[condition[KNOT]] + costs[condition[KNOT + 2]]
                faults += _count_misnamings(genome, condition, variables)
            elif kind != FIXED:
                reading += costs[condition[KNOT]]
                # With a higher value, a rule for the favoured class may only turn on, others off.
                sign = variables.signs[column]
                allowed = ABOVE if (sign > 0) == (genome[rule, 0, 0] == 1) else AT_MOST
                faults += sign != 0 and test != allowed
    return size, reading, chance, faults, is_fuzzy


@kernel
def improve(
    genome: Integers,
    variables: Variables,
    cases: Cases,
    workspace: Workspace,
    archive: Archive,
    n_mutations: int,
    n_moves: int,
    price: float,
    temperature: float,
    stream: Stream,
) -> float:
    """Mutate, then anneal to zero from ``temperature``. Leave the best genome; return its fitness.

    Fitness is the agreement less ``price`` per condition, less what lists gain by chance, and
    less what fuzzy rules mislead by when each is read alone.
    """
    current, trial = workspace.genomes[0], workspace.genomes[1]
    own, tried = workspace.scores[0], workspace.scores[1]
    answers = workspace.rows[3 if cases.plain_weight > 0 else 2]
    copy_genome(genome, current)
    best, fitness, own_faults = -np.inf, -np.inf, 0

    # Step -1 scores the genome as it is, which shows the moves its hard rows.
    for step in range(-1, n_moves + 1):
        copy_genome(current, trial)
        for _ in range(1 if step > 0 else n_mutations * (step + 1)):
            move(trial, variables, cases, answers, stream)
        if step > 0 and are_equal(trial, current):
            continue
        if step == 0 and n_mutations:  # A mutation stays, even if it harms.
            best = fitness = -np.inf
        size, reading, chance, faults, is_fuzzy = measure(trial, variables)
        needed = fitness + temperature * (1 - step / (n_moves + 1)) * np.log(1 - uniform(stream))
        if faults > own_faults and fitness > -np.inf:
            continue
        cost, right, score = price * (size + reading) + _FAULT_COST * faults, 0.0, -np.inf
        for stage in range(len(own)):
            right += weight_right(trial, variables, cases, workspace, stage)
            tried[stage] = right / cases.stage_weights[stage]
            expected = own[-1] + (tried[stage] - own[stage]) if stage < len(own) - 1 else tried[-1]
            score = expected - cost - chance * np.sqrt(max(1 - expected, 0.0))
            if stage < len(own) - 1 and score < needed - cases.stage_margins[stage]:
                score = -np.inf
                break
        may_archive = not faults and size < len(archive.scores)
        record = archive.scores[size] - price * size if may_archive else np.inf
        if is_fuzzy and cases.plain_weight > 0 and score > -np.inf and score >= min(needed, record):
            least = min(LEAST_PRECISION_ALONE, ALONE_SHARE * tried[-1])
            shortfall = weight_misleading(trial, cases, workspace, least)
            score -= MISLEADING_COST * shortfall / cases.stage_weights[-1]
        if score > record:
            archive.scores[size] = score + price * size
            copy_genome(trial, archive.genomes[size])
        if score >= needed:
            fitness, own_faults = score, faults
            copy_genome(trial, current)
            for stage in range(len(own)):
                own[stage] = tried[stage]
            if fitness >= best and not faults:
                best = fitness
                copy_genome(trial, genome)
    return best
