"""Drawing, tuning and trying single conditions. Their knots always stay in order."""

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline
from evoxai._core.types import Integers
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CATEGORY,
    COLUMN,
    CUTS,
    EMPTY,
    EQUAL,
    FIXED,
    IS_MISSING,
    IS_PRESENT,
    KNOT,
    LEVELS,
    MAX_NAMED_CATEGORIES,
    N_FIELDS,
    TEST,
    TUNED,
    Variables,
    have_same_knots,
)


@inline
def _step(stream: Stream, most: int) -> int:
    """Draw a distance from 1 to ``most``; short ones are far likelier."""
    return int(most ** uniform(stream))


@inline
def holds_plainly(condition: Integers, variables: Variables, cell: float) -> bool:
    """Tell whether a condition is at least half true of one cell."""
    column, test = condition[COLUMN], condition[TEST]
    if test < 0 or cell != cell:
        return test == (IS_MISSING if cell != cell else IS_PRESENT)
    if variables.kinds[column] == CATEGORY:
        return test >> int(cell) & 1 == 1
    lower, upper = condition[KNOT] + (test == ABOVE) - 0.5, condition[KNOT] + 0.5
    if variables.kinds[column] < CUTS:
        low, high = (
            variables.grids[column, condition[KNOT]],
            variables.grids[column, condition[KNOT + 2]],
        )
        peak = variables.grids[column, condition[KNOT + 1]]
        lower, upper = (low + (peak if test == EQUAL else high)) / 2, (high + peak) / 2
    return (test == AT_MOST or cell >= lower) and (test == ABOVE or cell <= upper)


@inline
def _set_knots(condition: Integers, low: int, peak: int, high: int, size: int) -> None:
    """Put a term's knots in order within the grid. A ramp's middle knot is not used."""
    width = 1 + (condition[TEST] == EQUAL)
    condition[KNOT] = low = min(max(low, 0), size - 1 - width)
    condition[KNOT + 2] = high = max(min(high, size - 1), low + width)
    condition[KNOT + 1] = min(max(peak, low + 1), high - 1) if width > 1 else low


@inline
def draw_test(
    condition: Integers, variables: Variables, cell: float, rival: float, stream: Stream
) -> None:
    """Give a condition a test, and knots, that tend to hold for ``cell`` and not for ``rival``."""
    column = condition[COLUMN]
    size, kind = variables.sizes[column], variables.kinds[column]
    rising = cell > rival if cell != rival and rival == rival else uniform(stream) < 0.5
    is_wide = variables.may_negate and uniform(stream) < 0.5
    point = rival + (cell - rival) * uniform(stream) if rival == rival else cell
    edge, beyond = 0, size  # The test turns true about here, between the two cells.
    while edge < beyond:
        middle = (edge + beyond) // 2
        is_below = variables.grids[column, middle] < point
        edge, beyond = middle + 1 if is_below else edge, beyond if is_below else middle
    condition[TEST] = ABOVE if rising else AT_MOST
    condition[KNOT], condition[KNOT + 1], condition[KNOT + 2] = (
        min(max(edge - 1, 0), size - 1),
        0,
        0,
    )

    if cell != cell:
        condition[TEST] = IS_MISSING
    elif size == 0 or (rival != rival and uniform(stream) < 0.5):
        condition[TEST] = IS_PRESENT
    elif kind == CATEGORY:
        own = 1 << (int(cell) if cell < size else below(stream, size))
        all_but_rival = ((1 << size) - 1) & ~(1 << int(rival if rival >= 0 else 0))
        is_wide &= size < MAX_NAMED_CATEGORIES and cell != rival == rival
        condition[TEST], condition[KNOT] = all_but_rival if is_wide else own, 0
    elif kind == LEVELS and 0 < cell < size and uniform(stream) < 0.3:
        condition[TEST], condition[KNOT] = EQUAL, int(cell)
    elif kind < CUTS:
        if uniform(stream) < (0.3 if kind == FIXED else 0.08):
            condition[TEST] = EQUAL
        reach = _step(stream, size // 2 + 1)
        low, peak, high = edge - reach, edge, edge - 1 + reach
        if kind == FIXED:
            low = int(rising != is_wide and condition[TEST] != EQUAL)
            high = low + 1
        elif condition[TEST] == EQUAL:
            low, peak, high = size // 2 - 2 * reach, (edge + size // 2) // 2, size // 2 + 2 * reach
        _set_knots(condition, low, peak, high, size)


@inline
def fit_in(genome: Integers, rule: int, slot: int, kind: int, stream: Stream) -> None:
    """Drop what a rule already says of a new condition's column, and perhaps reuse a ramp.

    "Low AND not low" can score well, but reads as nonsense. Only two opposite cuts may stay.
    """
    new, n_seen = genome[rule, slot], 1
    for other_rule in range(len(genome) - 1):
        for other_slot in range(1, genome.shape[1]):
            other = genome[other_rule, other_slot]
            if other[COLUMN] != new[COLUMN] or (other_rule == rule and other_slot == slot):
                continue
            is_alike = min(new[TEST], other[TEST]) >= 0 and (new[TEST] - other[TEST]) % 2 == 0
            if other_rule == rule:
                is_range = CUTS <= kind <= LEVELS and is_alike and new[TEST] != other[TEST]
                other[COLUMN] = other[COLUMN] if is_range else EMPTY
            elif kind == TUNED and is_alike:
                n_seen += 1
                if uniform(stream) * n_seen < 1:
                    for field in range(KNOT, N_FIELDS):
                        new[field] = other[field]


@inline
def tune_condition(
    genome: Integers, rule: int, slot: int, variables: Variables, stream: Stream
) -> None:
    """Move a condition's knots, change its term, or add or drop a category."""
    condition = genome[rule, slot]
    size, kind = variables.sizes[condition[COLUMN]], variables.kinds[condition[COLUMN]]
    test = condition[TEST]
    shift = _step(stream, size // 3 + 1) * (1 if uniform(stream) < 0.5 else -1)
    if test < 0:
        condition[TEST] = IS_MISSING + IS_PRESENT - test
    elif kind == CATEGORY:
        toggled = test ^ (1 << below(stream, size))
        condition[TEST] = toggled if 0 < toggled < (1 << size) - 1 else test
    elif kind >= CUTS:
        condition[KNOT] = min(max(condition[KNOT] + shift, 0), size - 1)
    elif kind == FIXED:
        condition[TEST] = test = below(stream, 3)
        low = int(test != EQUAL and (uniform(stream) < 0.5 if variables.may_negate else test > 0))
        _set_knots(condition, low, 1, low + 1, size)
    else:  # One end moves, or both slide, or both spread about the half-way point.
        which, is_shared = below(stream, 4), uniform(stream) < 0.8
        low = condition[KNOT] + shift * (which != 1)
        peak = condition[KNOT + 1] + shift * (which == 2)
        high = condition[KNOT + 2] + (-shift if which == 3 else shift * (which != 0))
        for other_rule in range(len(genome) - 1):
            for other_slot in range(1, genome.shape[1]):
                other = genome[other_rule, other_slot]
                is_twin = other[COLUMN] == condition[COLUMN] and other_rule != rule
                if is_shared and is_twin and other[TEST] >= 0 and have_same_knots(condition, other):
                    _set_knots(other, low, peak, high, size)
        _set_knots(condition, low, peak, high, size)
