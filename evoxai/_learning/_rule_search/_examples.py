"""Drawing the training rows that mutations build conditions from."""

import math

import numpy as np

from evoxai._core.draws import Stream, below
from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CUT,
    EMPTY,
    EQUAL,
    FIRST_SLOT,
    HEAD,
    HIGH,
    IS_MISSING,
    IS_PRESENT,
    LABEL,
    LOW,
    PEAK,
    TEST,
    VARIABLE,
    is_term,
    tests_presence,
)
from evoxai._learning._rule_search._space import Space
from evoxai._learning._variable import Kind

NO_ROW = -1
_N_TRIES = 64  # These almost surely find one row in 20.


@inline
def draw_example(labels: Integers, label: int, stream: Stream) -> int:
    """Draw a row of some class; any row if none turns up."""
    row = 0
    for _ in range(_N_TRIES):
        row = below(stream, len(labels))
        if labels[row] == label:
            break
    return row


@inline
def draw_hard_row(labels: Integers, answers: Integers, stream: Stream) -> int:
    """Draw a row that is answered wrongly; any row if none turns up."""
    row = 0
    for _ in range(_N_TRIES):
        row = below(stream, len(labels))
        if answers[row] != labels[row]:
            break
    return row


@inline
def draw_counterexample(rule: Integers, space: Space, cases: Cases, stream: Stream) -> int:
    """Draw a row of another class on which a rule holds; ``NO_ROW`` if none turns up."""
    for _ in range(_N_TRIES):
        row = below(stream, len(cases.labels))
        is_counterexample = cases.labels[row] != rule[HEAD, LABEL]
        for slot in range(FIRST_SLOT, len(rule)):
            variable = rule[slot, VARIABLE]
            if is_counterexample and variable != EMPTY:
                cell = cases.cells[variable, row]
                kind = space.kinds[variable]
                is_counterexample = _holds_plainly(rule[slot], kind, space.grids[variable], cell)
        if is_counterexample:
            return row
    return NO_ROW


@inline
def _holds_plainly(condition: Integers, kind: int, grid: Floats, cell: float) -> bool:
    """Tell whether a condition is at least half true of one cell."""
    test = condition[TEST]
    if math.isnan(cell):
        return test == IS_MISSING
    if tests_presence(test):
        return test == IS_PRESENT
    if kind == Kind.CATEGORIES:
        return test & (1 << int(cell)) != 0
    if not is_term(condition):
        cut = np.float32(grid[condition[CUT]])
        if test == EQUAL:
            return cell == cut
        return (cell > cut) == (test == ABOVE)

    low = grid[condition[LOW]]
    peak = grid[condition[PEAK]]
    high = grid[condition[HIGH]]
    if test == AT_MOST:
        return cell <= (low + high) / 2
    if test == ABOVE:
        return cell >= (low + high) / 2
    return (low + peak) / 2 <= cell <= (peak + high) / 2
