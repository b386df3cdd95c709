"""How far a condition holds on each row, as a byte, and a cache of that for a genome's slots."""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.fastmath import ZERO, larger, smaller
from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CUT,
    EMPTY,
    EQUAL,
    HIGH,
    IS_MISSING,
    LOW,
    MAX_NAMED_CATEGORIES,
    N_FIELDS,
    PEAK,
    TEST,
    is_term,
    tests_presence,
)
from evoxai._learning._variable import Kind

FULL = 255
HALF = np.uint8(128)
_ROUND_UP = np.float32(0.999)  # A rule that fires at all must not round to 0.
_FAR = np.float32(1e9)


class MembershipCache(NamedTuple):
    """Two entries for each slot, so that a rejected mutant leaves its parent's entry whole."""

    degrees: Integers  # [entry, row]
    conditions: Integers  # [entry, field]
    n_computed: Integers  # [entry]: how many of its first rows
    last_used: Integers  # [rule, slot]: one of two entries that differ in their last bit


def new_cache(genome: Integers, n_rows: int) -> MembershipCache:
    """Allocate a cache for genomes of this shape."""
    n_rules, n_slots, _ = genome.shape
    n_entries = 2 * n_rules * n_slots
    return MembershipCache(
        degrees=aligned_zeros((n_entries, n_rows), np.uint8),
        conditions=np.full((n_entries, N_FIELDS), EMPTY),
        n_computed=np.zeros(n_entries, np.int64),
        last_used=np.arange(0, n_entries, 2).reshape(n_rules, n_slots),
    )


@inline
def find_entry(cache: MembershipCache, condition: Integers, rule: int, slot: int) -> int:
    """Return the entry that holds a slot's condition, giving it the older one if neither does."""
    entry = cache.last_used[rule, slot]
    if _are_same(cache.conditions[entry], condition):
        return entry
    entry ^= 1
    cache.last_used[rule, slot] = entry
    if not _are_same(cache.conditions[entry], condition):
        for field in range(N_FIELDS):
            cache.conditions[entry, field] = condition[field]
        cache.n_computed[entry] = 0
    return entry


@inline
def _are_same(first: Integers, second: Integers) -> bool:
    same = True
    for field in range(N_FIELDS):
        same &= first[field] == second[field]
    return same


@inline
def fill_membership(
    condition: Integers, kind: int, grid: Floats, cells: Floats, out: Integers
) -> None:
    """Compute a condition's membership on some cells, from 0 to ``FULL``."""
    test = condition[TEST]
    if tests_presence(test):
        for row in range(len(out)):
            out[row] = FULL if np.isnan(cells[row]) == (test == IS_MISSING) else 0
    elif kind == Kind.CATEGORIES:
        for row in range(len(out)):
            bit = np.int32(smaller(cells[row], np.float32(MAX_NAMED_CATEGORIES)))
            out[row] = FULL if (test >> bit) & 1 else 0
    elif is_term(condition):
        _fill_term(condition, grid, cells, out)
    else:
        _fill_step(test, np.float32(grid[condition[CUT]]), cells, out)


@inline
def _fill_step(test: int, cut: np.float32, cells: Floats, out: Integers) -> None:
    if test == AT_MOST:
        above = -_FAR
        at_most = cut
    elif test == ABOVE:
        above = cut
        at_most = _FAR
    else:  # Only ranks are tested for equality.
        above = cut - np.float32(1)
        at_most = cut
    for row in range(len(out)):
        out[row] = FULL if (cells[row] > above) & (cells[row] <= at_most) else 0


@inline
def _fill_term(term: Integers, grid: Floats, cells: Floats, out: Integers) -> None:
    """Take the lower of two straight lines. They differ only for `medium`."""
    first_zero = np.float32(grid[term[LOW]])
    second_zero = np.float32(grid[term[HIGH]])
    if term[TEST] == EQUAL:
        one_at = np.float32(grid[term[PEAK]])
    elif term[TEST] == ABOVE:
        one_at = second_zero
        second_zero = first_zero
    else:
        one_at = first_zero
        first_zero = second_zero
    full = np.float32(FULL)
    first_slope = full / (one_at - first_zero)
    second_slope = full / (one_at - second_zero)
    for row in range(len(out)):
        cell = cells[row]
        degree = smaller((cell - first_zero) * first_slope, (cell - second_zero) * second_slope)
        out[row] = np.int32(smaller(larger(degree, ZERO), full) + _ROUND_UP)
