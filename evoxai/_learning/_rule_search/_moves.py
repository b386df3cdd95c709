"""Small random changes to a genome. None can break a size cap or the order of the knots."""

import numpy as np

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Flag, Integers
from evoxai._learning._rule_search._genes import draw_test, fit_in, holds_plainly, tune_condition
from evoxai._learning._rule_search._genome import (
    COLUMN,
    EMPTY,
    N_FIELDS,
    Cases,
    Variables,
    count_conditions,
)

# Draws in search of a row. Many find one in 20 almost surely; a rule's later conditions get few,
# since they should be added only if many rows intrude.
_TRIES, _FEW_TRIES = 64, 16
# Where each kind of move ends on a scale from 0 to 1. Half of all moves tune a condition, since a
# new one rarely pays before it is tuned; the rest write a new rule.
_TUNE, _REPLACE, _ADD, _DROP, _SWAP, _DEFAULT, _DROP_RULE, _REPLACE_RULE = (
    0.50, 0.63, 0.76, 0.81, 0.83, 0.85, 0.86, 0.88,
)  # fmt: skip


@inline
def _find_row(labels: Integers, answers: Integers, label: int, stream: Stream) -> int:
    """Draw a row of class ``label`` or, with EMPTY, a hard row: one that the rules get wrong."""
    row = 0
    for _ in range(_TRIES):
        row = below(stream, len(labels))
        if answers[row] != labels[row] if label == EMPTY else labels[row] == label:
            break
    return row


@inline
def _find_intruder(
    rule: Integers, variables: Variables, cases: Cases, n_tries: int, stream: Stream
) -> int:
    """Draw a row of another class on which a rule holds; EMPTY if none turns up."""
    for _ in range(n_tries):
        row = below(stream, len(cases.labels))
        is_intruder = cases.labels[row] != rule[0, 0]
        for slot in range(1, len(rule)):
            if is_intruder and rule[slot, COLUMN] != EMPTY:
                is_intruder = holds_plainly(
                    rule[slot], variables, cases.cells[rule[slot, COLUMN], row]
                )
        if is_intruder:
            return row
    return EMPTY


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
    yes, no, labels = np.bool_(True), np.bool_(False), cases.labels
    rule = _pick_rule(genome, yes, stream)
    slot = _pick_slot(genome, rule, yes, stream)
    draw = uniform(stream) if genome[rule, slot, COLUMN] != EMPTY else 1.0
    if not variables.may_grow:
        draw = _DEFAULT - 0.01 if draw > 0.97 else _ADD if draw > 0.9 else 0.0
    n_new, wanted = 0, EMPTY if draw >= _SWAP else genome[rule, 0, 0]
    inside = 0 if draw < _TUNE else _find_row(labels, answers, wanted, stream)

    if draw < _TUNE:
        tune_condition(genome, rule, slot, variables, stream)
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
        n_new = 0 if draw < _DROP_RULE else 1 + below(stream, genome.shape[1] - 1)

    # Each new condition keeps one row of the rule's class in, and shuts one of another class out.
    for done in range(n_new):
        genome[rule, slot, COLUMN] = EMPTY
        outside = _find_intruder(
            genome[rule], variables, cases, _FEW_TRIES if done else _TRIES, stream
        )
        if outside == EMPTY and done:
            break
        column = 0
        for _ in range(_FEW_TRIES):
            column = variables.draws[below(stream, len(variables.draws))]
            if cases.cells[column, inside] != cases.cells[column, outside]:
                break
        genome[rule, slot, COLUMN] = column
        cell, rival = cases.cells[column, inside], cases.cells[column, outside]
        draw_test(genome[rule, slot], variables, cell, rival, stream)
        fit_in(genome, rule, slot, variables.kinds[column], stream)
        slot = _pick_slot(genome, rule, no, stream)
