"""What can be told of a genome without the rows: its size, its cost to read, and its faults."""

from typing import NamedTuple

from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers
from evoxai._learning._category_penalty import READING_SHARE
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CUT,
    EMPTY,
    EQUAL,
    FIRST_SLOT,
    HEAD,
    HIGH,
    LABEL,
    LOW,
    PEAK,
    TEST,
    VARIABLE,
    have_same_knots,
    is_active,
    is_term,
    tests_presence,
)
from evoxai._learning._rule_search._space import LEAST_FOR_HIGH, MEDIAN, MOST_FOR_LOW, Space
from evoxai._learning._selection import RULE_SHARE
from evoxai._learning._variable import Kind

_STEP_COST = 0.5  # of a condition, so that fuzzy rules use a lone step only where no term will do
_ROUNDING = 1e-5  # in scaled units; float32 errs by less


class Inspection(NamedTuple):
    """The facts about a genome that its fitness needs beside its agreement."""

    size: int
    reading: float  # the cost of its lines, digits and named categories, in conditions
    chance: float  # what its lists of categories gain by chance, per root of the error
    n_faults: int  # terms without an honest name, and conditions against a monotone constraint
    is_fuzzy: bool  # even by a step on a fuzzy variable, or steps would be a way to mislead


@inline
def inspect(genome: Integers, space: Space) -> Inspection:
    """Go through a genome's conditions."""
    size = 0
    reading = 0.0
    chance = 0.0
    n_faults = 0
    is_fuzzy = False
    for rule in range(len(genome) - 1):
        if not is_active(genome[rule]):
            continue
        reading += RULE_SHARE
        for slot in range(FIRST_SLOT, genome.shape[1]):
            condition = genome[rule, slot]
            variable = condition[VARIABLE]
            if variable == EMPTY:
                continue
            size += 1
            if tests_presence(condition[TEST]):
                continue
            kind = space.kinds[variable]
            costs = space.costs[variable]
            if kind == Kind.RAMPS or kind == Kind.FIXED_TERMS:
                is_fuzzy = True
            if kind == Kind.CATEGORIES:
                n_named = _count_bits(condition[TEST])
                n_printed = min(n_named, space.sizes[variable] - n_named)
                reading += READING_SHARE * (n_printed - 1)
                chance += costs[n_named]
            elif kind == Kind.RAMPS and is_term(condition):
                reading += costs[condition[LOW]] + costs[condition[HIGH]]
                grid = space.grids[variable]
                n_faults += _count_misnamings(genome, condition, grid, space.middles[variable])
                n_faults += _count_turns_at(condition, grid, space.fragile[variable])
                n_faults += _count_mentions(genome[rule], variable) - 1
            elif kind != Kind.FIXED_TERMS:
                reading += costs[condition[CUT]]
                if kind == Kind.RAMPS and _count_mentions(genome[rule], variable) == 1:
                    reading += _STEP_COST
                label = genome[rule, HEAD, LABEL]
                if not _is_monotone(condition[TEST], label, space.directions[variable]):
                    n_faults += 1
    return Inspection(size, reading, chance, n_faults, is_fuzzy)


@inline
def _count_bits(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1  # This clears the lowest bit.
        count += 1
    return count


@inline
def _count_turns_at(term: Integers, grid: Floats, values: Floats) -> int:
    """Count the values that lie just where a term is half true."""
    low = grid[term[LOW]]
    high = grid[term[HIGH]]
    first_turn = (low + high) / 2
    second_turn = first_turn
    if term[TEST] == EQUAL:
        first_turn = (low + grid[term[PEAK]]) / 2
        second_turn = (grid[term[PEAK]] + high) / 2
    count = 0
    for value in values:
        if abs(value - first_turn) < _ROUNDING or abs(value - second_turn) < _ROUNDING:
            count += 1
    return count


@inline
def _count_mentions(rule: Integers, variable: int) -> int:
    count = 0
    for slot in range(FIRST_SLOT, len(rule)):
        if rule[slot, VARIABLE] == variable:
            count += 1
    return count


@inline
def _is_monotone(test: int, label: int, direction: int) -> bool:
    """With a higher value, a rule for the favoured class may only turn on, and others only off."""
    if direction == 0:
        return True
    is_favoured = (direction > 0) == (label == 1)
    if is_favoured:
        return test == ABOVE
    return test == AT_MOST


@inline
def _count_misnamings(genome: Integers, term: Integers, grid: Floats, middles: Floats) -> int:
    """Count what leaves a tuned term without an honest name of its own.

    A variable may have one `medium`, which holds at the median, and either one ramp, which always
    has such a name, or two: one for `low` and one for `high`.
    """
    is_medium = term[TEST] == EQUAL
    low = grid[term[LOW]]
    high = grid[term[HIGH]]
    half_way = (low + high) / 2
    n_faults = 0
    has_lower = False
    has_higher = False
    for rule in range(len(genome) - 1):
        for slot in range(FIRST_SLOT, genome.shape[1]):
            if genome[rule, slot, VARIABLE] != term[VARIABLE]:
                continue
            other = genome[rule, slot]
            if not is_term(other) or is_medium != (other[TEST] == EQUAL):
                continue
            if have_same_knots(term, other):
                continue
            other_half_way = (grid[other[LOW]] + grid[other[HIGH]]) / 2
            if is_medium or abs(other_half_way - half_way) < _ROUNDING:
                n_faults += 1
            elif other_half_way < half_way:
                has_lower = True
            else:
                has_higher = True

    if is_medium:
        peak = grid[term[PEAK]]
        is_honest = (low + peak) / 2 < middles[MEDIAN] < (peak + high) / 2
    elif has_lower:
        is_honest = not has_higher and half_way >= middles[LEAST_FOR_HIGH]
    else:
        is_honest = not has_higher or half_way <= middles[MOST_FOR_LOW]
    if not is_honest:
        n_faults += 1
    return n_faults
