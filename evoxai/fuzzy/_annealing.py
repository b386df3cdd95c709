"""Mutating a child and improving it by annealed local moves."""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import kernel
from evoxai._core.types import Floats, Integers
from evoxai.fuzzy._genome import CATEGORY, COLUMN, EMPTY, TERM, Problem, copy_genome, share_knots
from evoxai.fuzzy._moves import move
from evoxai.fuzzy._scoring import Workspace, agreement

_CATEGORY_COST = 0.05  # of a condition, for each category that it names after the first


class Archive(NamedTuple):
    """The best genome met at each number of conditions, and its agreement."""

    genomes: Integers
    scores: Floats


@kernel
def _measure(genome: Integers, problem: Problem) -> tuple[int, float]:
    """Return the number of conditions, and the extra cost of long lists of categories."""
    size, extra = 0, 0.0
    for rule in range(len(genome) - 1):
        for slot in range(1, genome.shape[1]):
            column, mask = genome[rule, slot, COLUMN], genome[rule, slot, TERM]
            size += column != EMPTY
            if column != EMPTY and mask > 0 and problem.kinds[column] == CATEGORY:
                while mask := mask & (mask - 1):
                    extra += _CATEGORY_COST
    return size, extra


@kernel
def improve(
    genome: Integers,
    problem: Problem,
    workspace: Workspace,
    archive: Archive,
    n_mutations: int,
    n_moves: int,
    price: float,
    temperature: float,
    stream: Stream,
) -> float:
    """Mutate, then anneal to zero from ``temperature``. Leave the best genome; return its fitness.

    Fitness is the agreement less ``price`` per condition.
    """
    for rule in range(len(genome) - 1):  # After a crossover, rules may disagree about knots.
        for slot in range(1, genome.shape[1]):
            if genome[rule, slot, COLUMN] != EMPTY:
                share_knots(genome, rule, slot)
    current, trial = workspace.current, workspace.trial
    copy_genome(genome, trial)
    agreement(trial, problem, workspace)
    best = fitness = -np.inf

    for step in range(n_moves + 1):
        for _ in range(1 if step else n_mutations):
            move(trial, problem, workspace.predictions, stream)
        size, extra = _measure(trial, problem)
        score = agreement(trial, problem, workspace) - price * extra
        if score > archive.scores[size]:
            archive.scores[size] = score
            copy_genome(trial, archive.genomes[size])
        score -= price * size
        heat = temperature * (1 - step / (n_moves + 1))
        if score >= fitness + heat * np.log(1 - uniform(stream)):
            fitness = score
            copy_genome(trial, current)
            if fitness >= best:
                best = fitness
                copy_genome(trial, genome)
        else:
            copy_genome(current, trial)
    return best
