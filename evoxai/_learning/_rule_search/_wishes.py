"""Which rows want a condition to hold in some slot, and which want it to fail."""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._cases import ROW_BLOCK, Cases
from evoxai._learning._rule_search._genome import (
    DEFAULT_RULE,
    EMPTY,
    FIRST_SLOT,
    HEAD,
    LABEL,
    VARIABLE,
    is_active,
)
from evoxai._learning._rule_search._memberships import FULL, HALF, fill_membership
from evoxai._learning._rule_search._space import Space

_MOST_ROWS = 3072  # Other stretches, and the tuning of knots, make up for a rough fit.
_MOST_PULL = 0.8  # beside the 1 of a right answer
_PULLED_SHARE = 0.67  # of the fits; the precision may already be high enough
_DEGREES, _STRENGTH, _OPEN_STRENGTH, _IF_TRUE, _IF_FALSE = range(5)


class Wishes(NamedTuple):
    """Rows that care about a slot, and the agreement that each gains if its condition holds."""

    rows: Integers
    gains: Floats
    histogram: Floats  # of the gains, by one variable's bins
    buffers: Integers  # [buffer, row]


def new_wishes(space: Space, cases: Cases) -> Wishes:
    """Allocate the memory."""
    n_rows = min(len(cases.labels), _MOST_ROWS)
    return Wishes(
        rows=np.empty(n_rows, np.uint32),
        gains=np.empty(n_rows),
        histogram=np.empty(space.sizes.max() + 2),
        buffers=aligned_zeros((5, n_rows), np.uint8),
    )


@inline
def collect_wishes(
    genome: Integers,
    open_rule: int,
    least_precision: float,
    space: Space,
    cases: Cases,
    wishes: Wishes,
    stream: Stream,
) -> int:
    """List the wishes for one more condition in a rule, on a random stretch of rows. Count them.

    With ``least_precision``, each row on which the rule holds also pulls it toward that precision,
    by a random amount, whichever rule decides the row.
    """
    n_rows = len(wishes.rows)
    start = ROW_BLOCK * below(stream, (len(cases.labels) - n_rows) // ROW_BLOCK + 1)
    degrees = wishes.buffers[_DEGREES]
    if_true = wishes.buffers[_IF_TRUE]
    if_false = wishes.buffers[_IF_FALSE]
    _fill(if_true, np.uint8(genome[DEFAULT_RULE, HEAD, LABEL]))
    _fill(if_false, np.uint8(genome[DEFAULT_RULE, HEAD, LABEL]))

    for rule in range(len(genome) - 2, -1, -1):  # Backwards, so that an earlier rule overwrites.
        if rule != open_rule and not is_active(genome[rule]):
            continue
        strength = wishes.buffers[_OPEN_STRENGTH if rule == open_rule else _STRENGTH]
        _fill(strength, np.uint8(FULL))
        for slot in range(FIRST_SLOT, genome.shape[1]):
            variable = genome[rule, slot, VARIABLE]
            if variable == EMPTY:
                continue
            cells = cases.cells[variable, start : start + n_rows]
            kind = space.kinds[variable]
            fill_membership(genome[rule, slot], kind, space.grids[variable], cells, degrees)
            for row in range(n_rows):
                strength[row] = min(strength[row], degrees[row])
        label = np.uint8(genome[rule, HEAD, LABEL])
        _answer(strength, label, if_true)
        if rule != open_rule:
            _answer(strength, label, if_false)

    pull = 0.0
    if least_precision > 0 and uniform(stream) < _PULLED_SHARE:
        pull = _MOST_PULL * uniform(stream)
    own_label = genome[open_rule, HEAD, LABEL]
    strength = wishes.buffers[_OPEN_STRENGTH]
    share = len(cases.labels) / n_rows / cases.stage_weights[-1]
    n_wishes = 0
    for row in range(n_rows):
        if strength[row] < HALF:
            continue
        label = cases.labels[start + row]
        gain = -pull * least_precision
        if label == own_label:
            gain += pull
        if label == if_true[row]:
            gain += 1
        if label == if_false[row]:
            gain -= 1
        if gain != 0:
            wishes.rows[n_wishes] = start + row
            wishes.gains[n_wishes] = gain * share * cases.weights[start + row]
            n_wishes += 1
    return n_wishes


@inline
def _fill(buffer: Integers, value: np.uint8) -> None:
    for row in range(len(buffer)):
        buffer[row] = value


@inline
def _answer(strength: Integers, label: np.uint8, answers: Integers) -> None:
    """Give a rule the rows on which it holds, without a conditional store, which bytes lack."""
    for row in range(len(answers)):
        mask = np.uint8(FULL if strength[row] >= HALF else 0)
        answers[row] = (label & mask) | (answers[row] & ~mask)
