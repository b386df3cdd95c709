"""Scoring a genome with byte-sized memberships, where a rule is a byte-wise minimum."""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.fastmath import ZERO, larger, smaller
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CATEGORY,
    COLUMN,
    CUTS,
    EMPTY,
    EQUAL,
    IS_MISSING,
    KNOT,
    MAX_NAMED_CATEGORIES,
    N_FIELDS,
    TEST,
    Cases,
    Variables,
)

_FULL, _HALF = np.float32(255), np.uint8(128)
_ROUND_UP = np.float32(0.999)  # A rule that fires at all must not round to 0.
_FAR = np.float32(1e9)


class Workspace(NamedTuple):
    """Buffers of one task.

    Each slot of the genome remembers two conditions' memberships, so that trying a move and taking
    it back computes only what the move changed.
    """

    memberships: Integers  # [entry, row]; slot s owns entries 2s and 2s + 1
    conditions: Integers  # [entry, field], and last the row up to which the entry is computed
    last_used: Integers  # [slot]: an entry
    rows: Integers  # [4, row]: strength, best strength, and the answers, exact and read plainly
    genomes: Integers  # the current one and the trial, for annealing
    scores: Floats  # [2, stage]: their agreement up to each stage


def new_workspace(genome: Integers, cases: Cases) -> Workspace:
    """Allocate buffers for genomes of this shape."""
    n_slots, n_rows = genome.shape[0] * genome.shape[1], len(cases.labels)
    return Workspace(
        aligned_zeros((2 * n_slots, n_rows), np.uint8),
        np.full((2 * n_slots, N_FIELDS + 1), EMPTY),
        2 * np.arange(n_slots),
        aligned_zeros((4, n_rows), np.uint8),
        np.empty((2, *genome.shape), np.int64),
        np.zeros((2, len(cases.stage_ends))),
    )


@inline
def fill_membership(
    variables: Variables, condition: Integers, cells: Floats, out: Integers
) -> None:
    """Compute one condition's membership on some cells, from 0 to 255."""
    column, test, knot = condition[COLUMN], condition[TEST], condition[KNOT]
    if test < 0:
        for row in range(len(out)):
            out[row] = 255 if np.isnan(cells[row]) == (test == IS_MISSING) else 0
    elif variables.kinds[column] == CATEGORY:
        for row in range(len(out)):
            bit = np.int32(smaller(cells[row], np.float32(MAX_NAMED_CATEGORIES)))
            out[row] = 255 if (test >> bit) & 1 else 0
    elif variables.kinds[column] >= CUTS:
        least = -_FAR if test == AT_MOST else np.float32(knot + (test == ABOVE))
        most = _FAR if test == ABOVE else np.float32(knot)
        for row in range(len(out)):
            out[row] = 255 if (cells[row] >= least) & (cells[row] <= most) else 0
    else:
        low = np.float32(variables.grids[column, knot])
        peak = np.float32(variables.grids[column, condition[KNOT + 1]])
        high = np.float32(variables.grids[column, condition[KNOT + 2]])
        zero_at = high if test == AT_MOST else low
        one_at = low if test == AT_MOST else high if test == ABOVE else peak
        slope = _FULL / (one_at - zero_at)
        # Only the medium term has a second ramp; the others repeat their first.
        other_zero_at = high if test == EQUAL else zero_at
        other_slope = _FULL / (one_at - other_zero_at)
        for row in range(len(out)):
            cell = cells[row]
            degree = smaller((cell - zero_at) * slope, (cell - other_zero_at) * other_slope)
            out[row] = np.int32(smaller(larger(degree, ZERO), _FULL) + _ROUND_UP)


@inline
def _find_entry(workspace: Workspace, condition: Integers, place: int) -> int:
    """Return the entry that holds a slot's condition, giving it the older one if neither does."""
    conditions, entry = workspace.conditions, workspace.last_used[place] ^ 1
    is_same = False
    for _ in range(2):
        if not is_same:
            entry, is_same = entry ^ 1, True
            for field in range(N_FIELDS):
                is_same &= conditions[entry, field] == condition[field]
    if not is_same:
        for field in range(N_FIELDS):
            conditions[entry, field] = condition[field]
        conditions[entry, N_FIELDS] = 0
    workspace.last_used[place] = entry
    return entry


@kernel
def weight_right(
    genome: Integers, variables: Variables, cases: Cases, workspace: Workspace, stage: int
) -> float:
    """Return the weight of a stage's rows that a genome gets right, and leave its answers.

    The earlier stages must have been scored for this genome.
    """
    start, stop = cases.stage_ends[stage - 1] if stage else 0, cases.stage_ends[stage]
    strength, best = workspace.rows[0, start:stop], workspace.rows[1, start:stop]
    exact, plain = workspace.rows[2, start:stop], workspace.rows[3, start:stop]
    n_rows, n_slots, default = len(best), genome.shape[1], np.uint8(genome[-1, 0, 0])
    for row in range(n_rows):
        best[row], exact[row], plain[row] = 1, default, default

    for rule in range(len(genome) - 2, -1, -1):  # Backwards, so that an earlier rule overwrites.
        count, first, last = 0, strength, strength
        for slot in range(1, n_slots):
            condition = genome[rule, slot]
            if condition[COLUMN] == EMPTY:
                continue
            # The final passes take the minimum of two rows; any others are folded into the first.
            if count > 1:
                for row in range(n_rows):
                    strength[row] = min(strength[row] if count > 2 else first[row], last[row])
                first = strength
            entry = _find_entry(workspace, condition, rule * n_slots + slot)
            last = workspace.memberships[entry, start:stop]
            if workspace.conditions[entry, N_FIELDS] < stop:
                workspace.conditions[entry, N_FIELDS] = stop
                cells = cases.cells[condition[COLUMN], start:stop]
                fill_membership(variables, condition, cells, last)
            first, count = first if count else last, count + 1
        label = np.uint8(genome[rule, 0, 0])
        # Answers are stored on every row, because AVX2 has no conditional store for bytes.
        if count and cases.plain_weight < 1:
            for row in range(n_rows):
                fired, rival = min(first[row], last[row]), best[row]
                answer, plain_answer = exact[row], plain[row]
                exact[row] = label if fired >= rival else answer
                plain[row] = label if fired >= _HALF else plain_answer
                best[row] = max(rival, fired)
        elif count:
            for row in range(n_rows):
                answer = plain[row]
                plain[row] = label if min(first[row], last[row]) >= _HALF else answer

    labels, weights = cases.labels[start:stop], cases.weights[start:stop]
    right, plainly_right = np.int32(0), np.int32(0)
    for row in range(n_rows):
        right = np.int32(right + weights[row] * (exact[row] == labels[row]))
        plainly_right = np.int32(plainly_right + weights[row] * (plain[row] == labels[row]))
    return right + cases.plain_weight * (plainly_right - right)


@inline
def weight_misleading(genome: Integers, cases: Cases, workspace: Workspace, least: float) -> float:
    """Return the weight by which rules, each read alone, fall short of the ``least`` precision.

    The genome must have been scored on all stages.
    """
    holds, n_slots, shortfall = workspace.rows[0], genome.shape[1], 0.0
    labels, weights = cases.labels, cases.weights
    for rule in range(len(genome) - 1):
        count, label = 0, np.uint8(genome[rule, 0, 0])
        for slot in range(1, n_slots):
            if genome[rule, slot, COLUMN] != EMPTY:
                own = workspace.memberships[workspace.last_used[rule * n_slots + slot]]
                floor, count = np.uint8(0 if count else 255), count + 1
                for row in range(len(holds)):
                    holds[row] = min(max(holds[row], floor), own[row])
        total, right = np.int32(0), np.int32(0)
        for row in range(len(holds) if count else 0):
            weight = np.int32(weights[row] * (holds[row] >= _HALF))
            total, right = (
                np.int32(total + weight),
                np.int32(right + weight * (labels[row] == label)),
            )
        shortfall += max(least * total - right, 0.0)
    return shortfall
