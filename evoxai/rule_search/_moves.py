"""Small random changes to a genome. None can break a size cap or the order of the knots."""

import numpy as np

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Flag, Integers, Whole
from evoxai.rule_search._genome import (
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
    Cases,
    Variables,
    count_conditions,
    have_same_knots,
)

_TRIES = 64
# Where each kind of move ends on a scale from 0 to 1. Half of all moves tune a condition, since a
# new one rarely pays before it is tuned; the rest write a new rule.
_TUNE, _REPLACE, _ADD, _DROP, _SWAP, _DEFAULT, _DROP_RULE, _REPLACE_RULE = (
    0.50, 0.63, 0.76, 0.81, 0.83, 0.85, 0.86, 0.88,
)  # fmt: skip


@inline
def _step(stream: Stream, most: int) -> int:
    """Draw a distance from 1 to ``most``; short ones are far likelier."""
    return int(most ** uniform(stream))


@inline
def _find_row(labels: Integers, answers: Integers, label: Whole, own: Flag, stream: Stream) -> int:
    """Draw a row of class ``label`` or, unless ``own``, a row wrongly given that class.

    With ``label`` EMPTY, draw a hard row: any that the rules get wrong.
    """
    row = 0
    for _ in range(_TRIES):
        row = below(stream, len(labels))
        if label == EMPTY:
            found = answers[row] != labels[row]
        else:
            found = labels[row] == label if own else answers[row] == label != labels[row]
        if found:
            break
    return row


@inline
def _set_knots(condition: Integers, low: int, peak: int, high: int, size: int) -> None:
    """Put a term's knots in order within the grid. A ramp's middle knot is not used."""
    width = 1 + (condition[TEST] == EQUAL)
    condition[KNOT] = low = min(max(low, 0), size - 1 - width)
    condition[KNOT + 2] = high = max(min(high, size - 1), low + width)
    condition[KNOT + 1] = min(max(peak, low + 1), high - 1) if width > 1 else low


@inline
def _draw_test(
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
def _fit_in(genome: Integers, rule: int, slot: int, kind: int, stream: Stream) -> None:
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
def _tune(genome: Integers, rule: int, slot: int, variables: Variables, stream: Stream) -> None:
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


@inline
def _pick_slot(genome: Integers, rule: int, filled: Flag, stream: Stream) -> int:
    """Draw one of a rule's filled or empty slots; any slot if there is no such one."""
    n_slots = genome.shape[1] - 1
    start = below(stream, n_slots)
    for offset in range(n_slots):
        slot = 1 + (start + offset) % n_slots
        if (genome[rule, slot, COLUMN] != EMPTY) == filled:
            return slot
    return 1 + start


@inline
def _pick_rule(genome: Integers, active: Flag, stream: Stream) -> int:
    """Draw a rule that is switched on or off; any rule if there is no such one."""
    chosen, n_seen = below(stream, len(genome) - 1), 0
    for rule in range(len(genome) - 1):
        if (count_conditions(genome, rule) > 0) == active:
            n_seen += 1
            chosen = rule if uniform(stream) * n_seen < 1 else chosen
    return chosen


@kernel
def move(
    genome: Integers, variables: Variables, cases: Cases, answers: Integers, stream: Stream
) -> None:
    """Make one random change. ``answers`` show which rows are hard."""
    yes, no, any_class, labels = np.bool_(True), np.bool_(False), np.int64(EMPTY), cases.labels
    rule = _pick_rule(genome, yes, stream)
    slot = _pick_slot(genome, rule, yes, stream)
    draw = uniform(stream) if genome[rule, slot, COLUMN] != EMPTY else 1.0
    if not variables.may_grow:
        draw = _DEFAULT - 0.01 if draw > 0.97 else _ADD if draw > 0.9 else 0.0
    n_new, label = 0, genome[rule, 0, 0]
    is_whole_rule = draw >= _SWAP
    inside = (
        0
        if draw < _TUNE
        else _find_row(labels, answers, any_class if is_whole_rule else label, yes, stream)
    )

    if draw < _TUNE:
        _tune(genome, rule, slot, variables, stream)
    elif draw < _ADD:
        slot, n_new = slot if draw < _REPLACE else _pick_slot(genome, rule, no, stream), 1
    elif draw < _DROP:
        genome[rule, slot, COLUMN] = EMPTY
    elif draw < _SWAP:
        other = below(stream, len(genome) - 1)
        for slot in range(genome.shape[1]):
            for field in range(N_FIELDS):
                kept = genome[rule, slot, field]
                genome[rule, slot, field] = genome[other, slot, field]
                genome[other, slot, field] = kept
    elif draw < _DEFAULT:
        genome[-1, 0, 0] = labels[inside]
    else:  # Switch a rule off, or write one for a hard row in its place or in a free one.
        rule = rule if draw < _REPLACE_RULE else _pick_rule(genome, no, stream)
        for slot in range(1, genome.shape[1]):
            genome[rule, slot, COLUMN] = EMPTY
        genome[rule, 0, 0] = labels[inside]
        n_new = 0 if draw < _DROP_RULE else 1 + (uniform(stream) < 0.4)

    for _ in range(n_new):
        outside = _find_row(labels, answers, genome[rule, 0, 0], no, stream)
        column = genome[rule, slot, COLUMN] = variables.draws[below(stream, len(variables.draws))]
        cell, rival = cases.cells[column, inside], cases.cells[column, outside]
        _draw_test(genome[rule, slot], variables, cell, rival, stream)
        _fit_in(genome, rule, slot, variables.kinds[column], stream)
        slot = _pick_slot(genome, rule, no, stream)
