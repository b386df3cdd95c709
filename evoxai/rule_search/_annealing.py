"""Mutating a child and improving it by annealed local moves."""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers
from evoxai.rule_search._genome import (
    ABOVE,
    AT_MOST,
    CATEGORY,
    COLUMN,
    EMPTY,
    FIXED,
    KNOT,
    TEST,
    TUNED,
    Cases,
    Variables,
    copy_genome,
    share_knots,
)
from evoxai.rule_search._moves import move
from evoxai.rule_search._scoring import Workspace, weight_right
from evoxai.rules._category_price import READING_SHARE
from evoxai.rules._terms import HIGH, LOW, MEDIUM, NOT_HIGH, NOT_LOW

_LOWER = 1 << LOW | 1 << NOT_LOW | 1 << MEDIUM  # the shapes that use a column's lower ramp
_UPPER = 1 << HIGH | 1 << NOT_HIGH | 1 << MEDIUM


class Archive(NamedTuple):
    """The best genome met at each number of conditions, and its fitness before their price."""

    genomes: Integers
    scores: Floats


@inline
def _is_misnamed(genome: Integers, condition: Integers, variables: Variables) -> bool:
    """Tell whether a tuned column's terms have no honest names. A lone ramp always has one."""
    column, shapes = condition[COLUMN], 0
    for rule in range(len(genome) - 1):
        for slot in range(1, genome.shape[1]):
            if genome[rule, slot, COLUMN] == column and genome[rule, slot, TEST] >= 0:
                shapes |= 1 << genome[rule, slot, TEST]
    grid, middle = variables.grids[column], variables.middles[column]
    lower = (grid[condition[KNOT]] + grid[condition[KNOT + 1]]) / 2
    upper = (grid[condition[KNOT + 1]] + grid[condition[KNOT + 2]]) / 2
    if shapes & 1 << MEDIUM and (lower >= middle[1] or upper <= middle[1]):
        return True
    return (
        shapes & _LOWER != 0 and shapes & _UPPER != 0 and (lower > middle[2] or upper < middle[0])
    )


@inline
def measure(genome: Integers, variables: Variables) -> tuple[int, float, float]:
    """Return the number of conditions, the further cost of reading them, and their chance gain.

    The reading cost is counted in conditions, and is infinite if a condition is not allowed.
    """
    size, reading, chance = 0, 0.0, 0.0
    for rule in range(len(genome) - 1):
        for slot in range(1, genome.shape[1]):
            condition = genome[rule, slot]
            column, test = condition[COLUMN], condition[TEST]
            size += column != EMPTY
            if column == EMPTY or test < 0:
                continue
            kind, costs, sign = (
                variables.kinds[column],
                variables.costs[column],
                variables.signs[column],
            )
            if kind == CATEGORY:
                n_named = 0
                while test:
                    n_named, test = n_named + 1, test & (test - 1)
                reading += READING_SHARE * (min(n_named, variables.sizes[column] - n_named) - 1)
                chance += costs[n_named]
            elif kind == TUNED:
                outer = KNOT if 1 << test & _LOWER else KNOT + 2
                reading += costs[condition[KNOT + 1]] + costs[condition[outer]]
                reading += np.inf if _is_misnamed(genome, condition, variables) else 0.0
            elif kind != FIXED:
                # With a higher value, a rule for the favoured class may only turn on, others off.
                allowed = ABOVE if (sign > 0) == (genome[rule, 0, 0] == 1) else AT_MOST
                reading += np.inf if sign and test != allowed else costs[condition[KNOT]]
    return size, reading, chance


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

    Fitness is the agreement less ``price`` per condition, and less what lists gain by chance.
    """
    for rule in range(len(genome) - 1):  # After a crossover, rules may disagree about knots.
        for slot in range(1, genome.shape[1]):
            column = genome[rule, slot, COLUMN]
            if column != EMPTY and variables.kinds[column] == TUNED:
                share_knots(genome, rule, slot)
    current, trial = workspace.genomes[0], workspace.genomes[1]
    own, tried = workspace.scores[0], workspace.scores[1]
    answers = workspace.rows[3 if cases.plain_weight > 0 else 2]
    copy_genome(genome, current)
    best = fitness = -np.inf

    # Step -1 scores the genome as it is, which shows the moves its hard rows.
    for step in range(-1, n_moves + 1):
        copy_genome(current, trial)
        for _ in range(1 if step > 0 else n_mutations * (step + 1)):
            move(trial, variables, cases, answers, stream)
        if step == 0 and n_mutations:  # A mutation stays, even if it harms.
            best = fitness = -np.inf
        size, reading, chance = measure(trial, variables)
        if reading == np.inf:
            if fitness == -np.inf:  # Wander on until the genome is allowed.
                copy_genome(trial, current)
            continue
        needed = fitness + temperature * (1 - step / (n_moves + 1)) * np.log(1 - uniform(stream))
        cost, right, score = price * (size + reading), 0.0, -np.inf
        for stage in range(len(own)):
            right += weight_right(trial, variables, cases, workspace, stage)
            tried[stage] = right / cases.stage_weights[stage]
            expected = own[-1] + (tried[stage] - own[stage]) if stage < len(own) - 1 else tried[-1]
            score = expected - cost - chance * np.sqrt(max(1 - expected, 0.0))
            if stage < len(own) - 1 and score < needed - cases.stage_margins[stage]:
                score = -np.inf
                break
        if size < len(archive.scores) and score + price * size > archive.scores[size]:
            archive.scores[size] = score + price * size
            copy_genome(trial, archive.genomes[size])
        if score >= needed:
            fitness = score
            copy_genome(trial, current)
            for stage in range(len(own)):
                own[stage] = tried[stage]
            if fitness >= best:
                best = fitness
                copy_genome(trial, genome)
    return best
