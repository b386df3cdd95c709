"""Scoring a genome with byte-sized memberships, where a rule is a byte-wise minimum."""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Integers
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._genome import (
    DEFAULT_RULE,
    EMPTY,
    FIRST_SLOT,
    HEAD,
    LABEL,
    VARIABLE,
)
from evoxai._learning._rule_search._memberships import (
    HALF,
    MembershipCache,
    fill_membership,
    find_entry,
    new_cache,
)
from evoxai._learning._rule_search._space import Space

# The rows of `Workspace.buffers`: the strength of one rule and of the strongest, and the answers.
STRENGTH, BEST_STRENGTH, EXACT_ANSWERS, PLAIN_ANSWERS = range(4)


class Workspace(NamedTuple):
    """The memory for scoring genomes of one shape."""

    cache: MembershipCache
    buffers: Integers  # [buffer, row]
    weighed_rules: Integers  # a genome of the rules that `weights_alone` was computed for
    weights_alone: Integers  # [rule, 2]: of the rows on which it holds, and on which it is right


def new_workspace(genome: Integers, cases: Cases) -> Workspace:
    """Allocate the memory."""
    n_rows = len(cases.labels)
    return Workspace(
        cache=new_cache(genome, n_rows),
        buffers=aligned_zeros((4, n_rows), np.uint8),
        weighed_rules=np.full_like(genome, EMPTY),
        weights_alone=np.zeros((len(genome), 2), np.int64),
    )


@kernel
def weight_right(
    genome: Integers, space: Space, cases: Cases, workspace: Workspace, stage: int
) -> float:
    """Return the weight of a stage's rows that a genome gets right, and leave its answers.

    The earlier stages must have been scored for this genome.
    """
    start = cases.stage_ends[stage - 1] if stage else 0
    stop = cases.stage_ends[stage]
    cache = workspace.cache
    strength = workspace.buffers[STRENGTH, start:stop]
    best = workspace.buffers[BEST_STRENGTH, start:stop]
    exact = workspace.buffers[EXACT_ANSWERS, start:stop]
    plain = workspace.buffers[PLAIN_ANSWERS, start:stop]
    default = np.uint8(genome[DEFAULT_RULE, HEAD, LABEL])
    for row in range(len(best)):
        best[row] = 1  # the least strength that beats the default rule
        exact[row] = default
        plain[row] = default

    for rule in range(len(genome) - 2, -1, -1):  # Backwards, so that an earlier rule overwrites.
        # A rule's strength is the minimum of these two, which saves short rules a pass.
        earlier = strength
        latest = strength
        n_conditions = 0
        for slot in range(FIRST_SLOT, genome.shape[1]):
            condition = genome[rule, slot]
            variable = condition[VARIABLE]
            if variable == EMPTY:
                continue
            if n_conditions > 1:
                _fold(earlier, latest, strength, n_conditions > 2)
                earlier = strength
            entry = find_entry(cache, condition, rule, slot)
            latest = cache.degrees[entry, start:stop]
            if cache.n_computed[entry] < stop:
                cache.n_computed[entry] = stop
                cells = cases.cells[variable, start:stop]
                kind = space.kinds[variable]
                fill_membership(condition, kind, space.grids[variable], cells, latest)
            if n_conditions == 0:
                earlier = latest
            n_conditions += 1
        label = np.uint8(genome[rule, HEAD, LABEL])
        if n_conditions and cases.plain_weight < 1:
            _answer_both_ways(earlier, latest, label, best, exact, plain)
        elif n_conditions:
            _answer_plainly(earlier, latest, label, plain)

    labels = cases.labels[start:stop]
    weights = cases.weights[start:stop]
    right = np.int32(0)
    plainly_right = np.int32(0)
    for row in range(len(labels)):
        weight = weights[row]
        right = np.int32(right + (weight if exact[row] == labels[row] else 0))
        plainly_right = np.int32(plainly_right + (weight if plain[row] == labels[row] else 0))
    return right + cases.plain_weight * (plainly_right - right)


@inline
def _fold(earlier: Integers, latest: Integers, out: Integers, is_in_place: bool) -> None:
    """Take the minimum. A loop is not vectorised if it reads ``out`` under another name."""
    for row in range(len(out)):
        out[row] = min(out[row] if is_in_place else earlier[row], latest[row])


@inline
def _answer_plainly(first: Integers, second: Integers, label: np.uint8, plain: Integers) -> None:
    """Give a rule the rows on which it is at least half true.

    Every row is stored, because AVX2 has no conditional store for bytes.
    """
    for row in range(len(plain)):
        answer = plain[row]
        plain[row] = label if min(first[row], second[row]) >= HALF else answer


@inline
def _answer_both_ways(
    first: Integers,
    second: Integers,
    label: np.uint8,
    best: Integers,
    exact: Integers,
    plain: Integers,
) -> None:
    """In the same pass, give a rule the rows on which it is the strongest so far."""
    for row in range(len(plain)):
        strength = min(first[row], second[row])
        rival = best[row]
        exact_answer = exact[row]
        plain_answer = plain[row]
        exact[row] = label if strength >= rival else exact_answer
        plain[row] = label if strength >= HALF else plain_answer
        best[row] = max(rival, strength)
