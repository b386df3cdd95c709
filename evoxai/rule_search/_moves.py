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
    share_knots,
)
from evoxai.rules._terms import HIGH, LOW, MEDIUM, NOT_HIGH, NOT_LOW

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
def _draw_test(
    condition: Integers, variables: Variables, cell: float, rival: float, stream: Stream
) -> None:
    """Give a condition a test, and knots, that tend to hold for ``cell`` and not for ``rival``."""
    column = condition[COLUMN]
    size, kind = variables.sizes[column], variables.kinds[column]
    rising = cell > rival if cell != rival and rival == rival else uniform(stream) < 0.5
    is_wide = variables.n_shapes > 3 and uniform(stream) < 0.5
    point = rival + (cell - rival) * uniform(stream) ** 2 if rival == rival else cell
    edge = 0  # The test starts to hold about here, between the two cells.
    for position in range(size):
        edge += variables.grids[column, position] < point
    condition[KNOT], condition[KNOT + 1], condition[KNOT + 2] = 0, 1, 2
    if kind == TUNED:
        edge -= rising
        middle = edge + is_wide * (1 if rising else -1) * _step(stream, size)
        middle = min(max(middle, 1), size - 2)
        low = edge if is_wide and rising else middle - _step(stream, size)
        high = edge if is_wide and not rising else middle + _step(stream, size)
        condition[KNOT] = min(max(low, 0), middle - 1)
        condition[KNOT + 1] = middle
        condition[KNOT + 2] = max(min(high, size - 1), middle + 1)

    if cell != cell:
        condition[TEST] = IS_MISSING
    elif size == 0 or (rival != rival and uniform(stream) < 0.5):
        condition[TEST] = IS_PRESENT
    elif kind == CATEGORY:
        own = 1 << (int(cell) if cell < size else below(stream, size))
        all_but_rival = ((1 << size) - 1) & ~(1 << int(rival if rival >= 0 else 0))
        is_wide &= size < MAX_NAMED_CATEGORIES and cell != rival == rival
        condition[TEST] = all_but_rival if is_wide else own
    elif kind == LEVELS and 0 < cell < size and uniform(stream) < 0.3:
        condition[TEST], condition[KNOT] = EQUAL, int(cell)
    elif kind >= CUTS:
        condition[TEST] = ABOVE if rising else AT_MOST
        condition[KNOT] = min(max(edge - 1, 0), size - 1)
    elif uniform(stream) < 0.3 / (variables.n_shapes - 2):
        condition[TEST] = MEDIUM
    else:
        condition[TEST] = (NOT_LOW if is_wide else HIGH) if rising else NOT_HIGH if is_wide else LOW


@inline
def _fit_in(genome: Integers, rule: int, slot: int, kind: int) -> None:
    """Give a new term its column's knots, and drop what the rule already says of that column.

    "Low AND not low" can score well, but reads as nonsense. Only two opposite cuts may stay.
    """
    new = genome[rule, slot]
    for other_rule in range(len(genome) - 1):
        for other_slot in range(1, genome.shape[1]):
            other = genome[other_rule, other_slot]
            if other[COLUMN] != new[COLUMN] or (other_rule == rule and other_slot == slot):
                continue
            if kind == TUNED:
                for field in range(KNOT, N_FIELDS):
                    new[field] = other[field]
            is_range = CUTS <= kind <= LEVELS and new[TEST] * other[TEST] == 0
            if other_rule == rule and not (is_range and new[TEST] + other[TEST] == ABOVE):
                other[COLUMN] = EMPTY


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
    elif kind == FIXED or uniform(stream) < 0.12:
        condition[TEST] = below(stream, variables.n_shapes)
    else:  # Move one end of a ramp that the term uses, or both, and push the other knots aside.
        is_upper = uniform(stream) < 0.5 if test == MEDIUM else test in (HIGH, NOT_HIGH)
        which = below(stream, 4)
        first = is_upper + (which == 1)
        condition[KNOT + first] += shift
        if which > 1:  # Both ends slide together, or apart about the half-way point.
            condition[KNOT + first + 1] += shift if which == 2 else -shift
        condition[KNOT + first] = min(max(condition[KNOT + first], first), size - 3 + first)
        for knot in range(first + 1, 3):
            least = condition[KNOT + knot - 1] + 1
            condition[KNOT + knot] = min(max(condition[KNOT + knot], least), size - 3 + knot)
        for knot in range(first - 1, -1, -1):
            condition[KNOT + knot] = min(condition[KNOT + knot], condition[KNOT + knot + 1] - 1)
        share_knots(genome, rule, slot)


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
        _fit_in(genome, rule, slot, variables.kinds[column])
        slot = _pick_slot(genome, rule, no, stream)
