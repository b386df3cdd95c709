"""Small random changes to a genome. None can break a size cap or the order of the knots."""

import numpy as np

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Flag, Integers, Whole
from evoxai.fuzzy._genome import (
    CATEGORY,
    COLUMN,
    EMPTY,
    IS_MISSING,
    IS_PRESENT,
    KNOT,
    MAX_NAMED_CATEGORIES,
    N_FIELDS,
    TERM,
    TUNED,
    Problem,
    count_conditions,
    share_knots,
)
from evoxai.rules._conditions import HIGH, LOW, MEDIUM, NOT_HIGH, NOT_LOW

_TRIES = 64


@inline
def _step(stream: Stream, most: int) -> int:
    """Draw a distance from 1 to ``most``; short ones are far likelier."""
    return int(most ** uniform(stream))


@kernel
def _find_row(
    problem: Problem, predictions: Integers, label: Whole, own: Flag, stream: Stream
) -> int:
    """Draw a row of class ``label`` or, unless ``own``, a row wrongly given that class.

    With ``label`` EMPTY, draw a hard row: any that the rules get wrong.
    """
    labels, row = problem.labels, 0
    for _ in range(_TRIES):
        row = below(stream, len(labels))
        if label == EMPTY:
            found = predictions[row] != labels[row]
        else:
            found = labels[row] == label if own else predictions[row] == label != labels[row]
        if found:
            break
    return row


@kernel
def _set_condition(
    genome: Integers,
    rule: int,
    slot: int,
    problem: Problem,
    inside: int,
    outside: int,
    stream: Stream,
) -> None:
    """Write a random condition that tends to hold on row ``inside`` and not on row ``outside``."""
    column = problem.lottery[below(stream, len(problem.lottery))]
    genome[rule, slot, COLUMN] = EMPTY
    twin_rule, twin_slot = EMPTY, EMPTY
    for other_rule in range(len(genome) - 1):
        for other_slot in range(1, genome.shape[1]):
            if genome[other_rule, other_slot, COLUMN] == column:
                twin_rule, twin_slot = other_rule, other_slot
                if other_rule == rule:  # "Low AND not low" can score well, but reads as nonsense.
                    genome[rule, other_slot, COLUMN] = EMPTY
    cell, rival = problem.values[column, inside], problem.values[column, outside]
    size, kind, condition = problem.grid_sizes[column], problem.kinds[column], genome[rule, slot]
    rising = cell > rival if cell != rival else uniform(stream) < 0.5
    is_wide = problem.n_terms > 3 and uniform(stream) < 0.5

    condition[COLUMN], condition[KNOT], condition[KNOT + 1], condition[KNOT + 2] = column, 0, 1, 2
    if twin_rule != EMPTY:
        for field in range(KNOT, N_FIELDS):
            condition[field] = genome[twin_rule, twin_slot, field]
    elif kind == TUNED:
        # The term starts to hold somewhere between the two rows.
        edge, point = 0, rival + (cell - rival) * uniform(stream) ** 2
        for position in range(size):
            edge += problem.grids[column, position] < point
        edge -= rising
        middle = edge + is_wide * (1 if rising else -1) * _step(stream, size)
        middle = min(max(middle, 1), size - 2)
        low = edge if is_wide and rising else middle - _step(stream, size)
        high = edge if is_wide and not rising else middle + _step(stream, size)
        condition[KNOT] = min(max(low, 0), middle - 1)
        condition[KNOT + 1] = middle
        condition[KNOT + 2] = max(min(high, size - 1), middle + 1)

    if np.isnan(cell):
        condition[TERM] = IS_MISSING
    elif size == 0 or (np.isnan(rival) and uniform(stream) < 0.5):
        condition[TERM] = IS_PRESENT
    elif kind == CATEGORY:
        own = 1 << (int(cell) if cell < size else below(stream, size))
        all_but_rival = ((1 << size) - 1) & ~(1 << int(rival if rival >= 0 else 0))
        condition[TERM] = own | all_but_rival if is_wide and size < MAX_NAMED_CATEGORIES else own
    elif uniform(stream) < 0.3 / (problem.n_terms - 2):
        condition[TERM] = MEDIUM
    else:
        condition[TERM] = (NOT_LOW if is_wide else HIGH) if rising else NOT_HIGH if is_wide else LOW


@kernel
def _adjust(genome: Integers, rule: int, slot: int, problem: Problem, stream: Stream) -> None:
    """Tune a condition: move its knots, change its term, or add or drop a category."""
    condition = genome[rule, slot]
    size, kind = problem.grid_sizes[condition[COLUMN]], problem.kinds[condition[COLUMN]]
    if condition[TERM] < 0:
        condition[TERM] = IS_MISSING + IS_PRESENT - condition[TERM]
    elif kind == CATEGORY:
        condition[TERM] = condition[TERM] ^ (1 << below(stream, size)) or condition[TERM]
    elif kind != TUNED or uniform(stream) < 0.12:
        condition[TERM] = below(stream, problem.n_terms)
    else:
        shift = _step(stream, size // 3 + 1) * (1 if uniform(stream) < 0.5 else -1)
        first = below(stream, 3)
        last = first if uniform(stream) < 0.65 else below(stream, 3)
        first, last = min(first, last), max(first, last)
        least = condition[KNOT + first - 1] + 1 if first > 0 else 0
        most = condition[KNOT + last + 1] - 1 if last < 2 else size - 1
        shift = min(max(shift, least - condition[KNOT + first]), most - condition[KNOT + last])
        for knot in range(first, last + 1):
            condition[KNOT + knot] += shift
        share_knots(genome, rule, slot)


@kernel
def _pick_slot(genome: Integers, rule: int, filled: Flag, stream: Stream) -> int:
    """Draw one of a rule's filled or empty slots; any slot if there is no such one."""
    n_slots = genome.shape[1] - 1
    start = below(stream, n_slots)
    for offset in range(n_slots):
        slot = 1 + (start + offset) % n_slots
        if (genome[rule, slot, COLUMN] != EMPTY) == filled:
            return slot
    return 1 + start


@kernel
def _pick_rule(genome: Integers, active: Flag, stream: Stream) -> int:
    """Draw a rule that is switched on or off; any rule if there is no such one."""
    chosen, n_seen = below(stream, len(genome) - 1), 0
    for rule in range(len(genome) - 1):
        if (count_conditions(genome, rule) > 0) == active:
            n_seen += 1
            chosen = rule if uniform(stream) * n_seen < 1 else chosen
    return chosen


@kernel
def move(genome: Integers, problem: Problem, predictions: Integers, stream: Stream) -> None:
    """Make one random change. ``predictions`` show which rows are hard."""
    yes, no, any_class = np.bool_(True), np.bool_(False), np.int64(EMPTY)
    rule = _pick_rule(genome, yes, stream)
    slot = _pick_slot(genome, rule, yes, stream)
    draw = uniform(stream) if genome[rule, slot, COLUMN] != EMPTY else 0.99
    n_new, inside = 0, 0

    if draw < 0.50:
        _adjust(genome, rule, slot, problem, stream)
    elif draw < 0.76:  # Replace a condition, or add one.
        slot = slot if draw < 0.63 else _pick_slot(genome, rule, no, stream)
        n_new, inside = 1, _find_row(problem, predictions, genome[rule, 0, 0], yes, stream)
    elif draw < 0.81:
        genome[rule, slot, COLUMN] = EMPTY
    elif draw < 0.83:  # Swap two rules, which changes who wins a tie.
        other = below(stream, len(genome) - 1)
        for slot in range(genome.shape[1]):
            for field in range(N_FIELDS):
                kept = genome[rule, slot, field]
                genome[rule, slot, field] = genome[other, slot, field]
                genome[other, slot, field] = kept
    elif draw < 0.85:
        genome[-1, 0, 0] = problem.labels[_find_row(problem, predictions, any_class, yes, stream)]
    else:  # Switch a rule off, or write one for a hard row in its place or in a free one.
        rule = rule if draw < 0.88 else _pick_rule(genome, no, stream)
        for slot in range(1, genome.shape[1]):
            genome[rule, slot, COLUMN] = EMPTY
        inside = _find_row(problem, predictions, any_class, yes, stream)
        genome[rule, 0, 0] = problem.labels[inside]
        n_new = 0 if draw < 0.86 else 1 + (uniform(stream) < 0.4)

    for _ in range(n_new):
        outside = _find_row(problem, predictions, genome[rule, 0, 0], no, stream)
        _set_condition(genome, rule, slot, problem, inside, outside, stream)
        slot = _pick_slot(genome, rule, no, stream)
