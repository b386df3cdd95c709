"""Checks that each line of a genome stands up when read plainly.

The genome must have been scored on all stages, so that its memberships are in the cache.
"""

import numpy as np

from evoxai._core.jit import inline
from evoxai._core.types import Integers
from evoxai._learning._limits import DEFAULT_SUPPORT
from evoxai._learning._misleading import MISLEADING_COST, least_precision
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._genome import (
    EMPTY,
    FIRST_SLOT,
    HEAD,
    LABEL,
    VARIABLE,
    are_equal,
    copy_genome,
    is_active,
)
from evoxai._learning._rule_search._memberships import FULL, HALF, MembershipCache
from evoxai._learning._rule_search._scoring import STRENGTH, Workspace

_COVERED, _RIGHT = range(2)  # the fields of `Workspace.weights_alone`


@inline
def misleading_cost(
    genome: Integers, cases: Cases, workspace: Workspace, agreement: float
) -> float:
    """Return the cost of rules that are too often wrong when each is read alone."""
    shortfall = 0.0
    for rule in range(len(genome) - 1):
        if not is_active(genome[rule]):
            continue
        if not are_equal(genome[rule], workspace.weighed_rules[rule]):
            copy_genome(genome[rule], workspace.weighed_rules[rule])
            strength = workspace.buffers[STRENGTH]
            _fill_strength(genome, rule, workspace.cache, strength)
            label = np.uint8(genome[rule, HEAD, LABEL])
            _weigh(strength, label, cases.labels, cases.weights, workspace.weights_alone[rule])
        covered = workspace.weights_alone[rule, _COVERED]
        right = workspace.weights_alone[rule, _RIGHT]
        shortfall += max(least_precision(agreement) * covered - right, 0.0)
    return MISLEADING_COST * shortfall / cases.stage_weights[-1]


@inline
def _fill_strength(genome: Integers, rule: int, cache: MembershipCache, out: Integers) -> None:
    for row in range(len(out)):
        out[row] = FULL
    for slot in range(FIRST_SLOT, genome.shape[1]):
        if genome[rule, slot, VARIABLE] != EMPTY:
            degrees = cache.degrees[cache.last_used[rule, slot]]
            for row in range(len(out)):
                out[row] = min(out[row], degrees[row])


@inline
def _weigh(
    strength: Integers, label: np.uint8, labels: Integers, weights: Integers, out: Integers
) -> None:
    covered = np.int32(0)
    right = np.int32(0)
    for row in range(len(strength)):
        weight = weights[row]
        weight = np.int32(weight if strength[row] >= HALF else 0)
        covered = np.int32(covered + weight)
        right = np.int32(right + (weight if labels[row] == label else 0))
    out[_COVERED] = covered
    out[_RIGHT] = right


@inline
def count_unsupported(genome: Integers, cases: Cases, cache: MembershipCache) -> int:
    """Count the rules that decide too few real rows, or give none another answer than without."""
    default_rule = len(genome) - 1
    n_unsupported = 0
    for rule in range(len(genome)):
        is_default = rule == default_rule
        if not is_default and not is_active(genome[rule]):
            continue
        label = genome[rule, HEAD, LABEL]
        lacking = cases.least_support[label]
        if is_default:
            lacking = min(lacking, DEFAULT_SUPPORT)
        matters = is_default
        index = 0
        while index < len(cases.real_rows) and (lacking > 0 or not matters):
            row = cases.real_rows[index]
            if _holds(genome, rule, cache, row):
                rival = _first_other_rule(genome, rule, cache, row)
                if rival >= rule:
                    lacking -= cases.real_counts[index]
                    matters = matters or genome[rival, HEAD, LABEL] != label
            index += 1
        if lacking > 0 or not matters:
            n_unsupported += 1
    return n_unsupported


@inline
def _first_other_rule(genome: Integers, rule: int, cache: MembershipCache, row: int) -> int:
    """Return the rule that would decide a row if one were gone. The default rule always holds."""
    for other in range(len(genome) - 1):
        if other != rule and is_active(genome[other]) and _holds(genome, other, cache, row):
            return other
    return len(genome) - 1


@inline
def _holds(genome: Integers, rule: int, cache: MembershipCache, row: int) -> bool:
    for slot in range(FIRST_SLOT, genome.shape[1]):
        is_filled = genome[rule, slot, VARIABLE] != EMPTY
        if is_filled and cache.degrees[cache.last_used[rule, slot], row] < HALF:
            return False
    return True
