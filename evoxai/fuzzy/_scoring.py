"""Scoring a genome with byte-sized memberships, where a rule is a byte-wise minimum."""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.fastmath import ZERO, larger, smaller
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Integers
from evoxai.fuzzy._genome import (
    CATEGORY,
    COLUMN,
    EMPTY,
    IS_MISSING,
    KNOT,
    MAX_NAMED_CATEGORIES,
    N_FIELDS,
    TERM,
    Problem,
)
from evoxai.rules._conditions import HIGH, LOW, MEDIUM, NOT_LOW

_FULL = np.float32(255)
_ROUND_UP = np.float32(0.999)  # A rule that fires at all must not round to 0.


class Workspace(NamedTuple):
    """Buffers of one task.

    Each slot of the genome remembers two conditions' memberships, so that trying a move and taking
    it back computes only what the move changed.
    """

    memberships: Integers  # [entry, row]; slot s owns entries 2s and 2s + 1
    conditions: Integers  # [entry, field]
    last_used: Integers  # [slot]: an entry
    strength: Integers
    best: Integers
    predictions: Integers
    current: Integers  # genomes, for annealing
    trial: Integers


def new_workspace(genome: Integers, n_rows: int) -> Workspace:
    """Allocate buffers for genomes of this shape."""
    n_slots = genome.shape[0] * genome.shape[1]
    return Workspace(
        aligned_zeros((2 * n_slots, n_rows), np.uint8),
        np.full((2 * n_slots, N_FIELDS), EMPTY),
        2 * np.arange(n_slots),
        *aligned_zeros((3, n_rows), np.uint8),
        *np.empty((2, *genome.shape), np.int64),
    )


@kernel
def fill_membership(problem: Problem, condition: Integers, out: Integers) -> None:
    """Compute one condition's membership on every row, from 0 to 255."""
    column, term = condition[COLUMN], condition[TERM]
    cells = problem.values[column]
    if term < 0:
        for row in range(len(out)):
            out[row] = 255 if np.isnan(cells[row]) == (term == IS_MISSING) else 0
    elif problem.kinds[column] == CATEGORY:
        for row in range(len(out)):
            bit = np.int32(smaller(cells[row], np.float32(MAX_NAMED_CATEGORIES)))
            out[row] = 255 if (term >> bit) & 1 else 0
    else:
        low = problem.grids[column, condition[KNOT]]
        medium = problem.grids[column, condition[KNOT + 1]]
        high = problem.grids[column, condition[KNOT + 2]]
        zero_at = medium if term in (LOW, HIGH) else low if term <= NOT_LOW else high
        one_at = low if term == LOW else high if term == HIGH else medium
        slope = _FULL / (one_at - zero_at)
        # Only the medium term has a second ramp; the others repeat their first.
        other_zero_at = high if term == MEDIUM else zero_at
        other_slope = _FULL / (one_at - other_zero_at)
        for row in range(len(out)):
            cell = cells[row]
            degree = smaller((cell - zero_at) * slope, (cell - other_zero_at) * other_slope)
            out[row] = np.int32(smaller(larger(degree, ZERO), _FULL) + _ROUND_UP)


@inline
def _holds(conditions: Integers, entry: int, genome: Integers, rule: int, slot: int) -> bool:
    same = True
    for field in range(N_FIELDS):
        same &= conditions[entry, field] == genome[rule, slot, field]
    return same


@kernel
def agreement(genome: Integers, problem: Problem, workspace: Workspace) -> float:
    """Return the weighted share of rows that a genome gets right, and leave its predictions."""
    memberships, conditions, last_used, strength, best, predictions, _, _ = workspace
    n_rows, n_slots = len(best), genome.shape[1]
    default = np.uint8(genome[-1, 0, 0])
    for row in range(n_rows):
        best[row] = 0
    for row in range(n_rows):
        predictions[row] = default

    for rule in range(len(genome) - 1):
        count, first, last = 0, strength, strength
        for slot in range(1, n_slots):
            if genome[rule, slot, COLUMN] == EMPTY:
                continue
            entry = last_used[rule * n_slots + slot]
            if not _holds(conditions, entry, genome, rule, slot):
                entry ^= 1
                last_used[rule * n_slots + slot] = entry
                if not _holds(conditions, entry, genome, rule, slot):
                    for field in range(N_FIELDS):
                        conditions[entry, field] = genome[rule, slot, field]
                    fill_membership(problem, conditions[entry], memberships[entry])
            count += 1
            # The final pass takes the minimum of two rows; any others are folded into the first.
            if count == 1:
                first = memberships[entry]
            elif count == 3:
                for row in range(n_rows):
                    strength[row] = min(first[row], last[row])
                first = strength
            elif count > 3:
                for row in range(n_rows):
                    strength[row] = min(strength[row], last[row])
            last = memberships[entry]
        if count:
            label = np.uint8(genome[rule, 0, 0])
            for row in range(n_rows):
                fired, rival, answer = min(first[row], last[row]), best[row], predictions[row]
                # Stored on every row, because AVX2 has no conditional store for bytes.
                predictions[row] = label if fired > rival else answer
                best[row] = max(rival, fired)

    labels, weights, right = problem.labels, problem.weights, np.int32(0)
    for row in range(n_rows):
        right = np.int32(right + weights[row] * (predictions[row] == labels[row]))
    return right / problem.total_weight
