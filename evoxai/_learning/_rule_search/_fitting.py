"""Fitting the best condition to one slot, with the rest of the genome held fixed.

Only rows whose answer hangs on the slot matter, and each wants it to hold or not. A histogram of
those wishes gives a variable's best test at once. Carreira-Perpinan and Tavallali (2018) optimise
a tree's nodes in this way ("Alternating optimization of decision trees").
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, uniform
from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    EMPTY,
    FIRST_SLOT,
    IS_MISSING,
    IS_PRESENT,
    VARIABLE,
    set_step,
    tests_presence,
)
from evoxai._learning._rule_search._new_conditions import drop_clashes, soften
from evoxai._learning._rule_search._space import Space
from evoxai._learning._rule_search._wishes import Wishes
from evoxai._learning._variable import Kind

_NO_CUT = -1
_RAMP_SHARE = 0.7  # of the cuts fitted to a fuzzy variable; the others stay steps


class _Choice(NamedTuple):
    """A test and its gain. With ``lower_cut``, it is the upper end of a range."""

    gain: float
    test: int
    cut: int
    lower_cut: int


@inline
def fit_condition(
    rule: Integers,
    slot: int,
    space: Space,
    bins: Integers,
    wishes: Wishes,
    n_wishes: int,
    penalty: float,
    stream: Stream,
) -> None:
    """Write the best test on some of the variables, or a range if that pays its ``penalty``."""
    condition = rule[slot]
    spare_slot = _find_empty_slot(rule, slot)
    range_cost = np.inf if spare_slot == EMPTY else penalty
    best = _Choice(-np.inf, AT_MOST, 0, _NO_CUT)
    for variable in range(len(space.kinds)):
        kind = space.kinds[variable]
        if uniform(stream) >= space.chances[variable] or kind == Kind.FIXED_TERMS:
            continue
        histogram = wishes.histogram[: space.sizes[variable] + 2]
        _add_up(bins[variable], wishes.rows[:n_wishes], wishes.gains, histogram)
        if kind == Kind.CATEGORIES:
            choice = _best_categories(histogram)
        else:
            choice = _best_cut(histogram, range_cost)
        if histogram[-1] > max(choice.gain, 0):
            choice = _Choice(histogram[-1], IS_MISSING, 0, _NO_CUT)
        if choice.gain > best.gain:
            best = choice
            condition[VARIABLE] = variable

    variable = condition[VARIABLE]
    if variable == EMPTY:
        return
    set_step(condition, best.test, best.cut)
    if best.lower_cut != _NO_CUT:
        rule[spare_slot, VARIABLE] = variable
        set_step(rule[spare_slot], ABOVE, best.lower_cut)
        drop_clashes(rule, spare_slot, space.kinds[variable])
    elif (
        space.kinds[variable] == Kind.RAMPS
        and not tests_presence(best.test)
        and uniform(stream) < _RAMP_SHARE
    ):
        soften(condition, space.sizes[variable], stream)
    drop_clashes(rule, slot, space.kinds[variable])


@inline
def _find_empty_slot(rule: Integers, taken: int) -> int:
    for slot in range(FIRST_SLOT, len(rule)):
        if slot != taken and rule[slot, VARIABLE] == EMPTY:
            return slot
    return EMPTY


@inline
def _add_up(bins: Integers, rows: Integers, gains: Floats, histogram: Floats) -> None:
    for position in range(len(histogram)):
        histogram[position] = 0
    for index in range(len(rows)):
        histogram[bins[rows[index]]] += gains[index]


@inline
def _best_categories(histogram: Floats) -> _Choice:
    """Name each category that gains. The last two bins are the unnamed and the missing."""
    n_named = len(histogram) - 2
    mask = 0
    gain = 0.0
    for category in range(n_named):
        if histogram[category] > 0:
            mask |= 1 << category
            gain += histogram[category]
    if mask == 0 or mask == (1 << n_named) - 1:
        return _Choice(-np.inf, AT_MOST, 0, _NO_CUT)
    return _Choice(gain, mask, 0, _NO_CUT)


@inline
def _best_cut(histogram: Floats, range_cost: float) -> _Choice:
    """Try both sides of each cut, and the best range that ends at it. The last bin is missing."""
    filled = 0.0
    for position in range(len(histogram) - 1):
        filled += histogram[position]
    best = _Choice(-np.inf, AT_MOST, 0, _NO_CUT)
    if histogram[-1] < 0:
        best = _Choice(filled, IS_PRESENT, 0, _NO_CUT)
    at_most = 0.0
    lowest = np.inf
    lowest_cut = _NO_CUT
    for cut in range(len(histogram) - 2):
        at_most += histogram[cut]
        if at_most > best.gain:
            best = _Choice(at_most, AT_MOST, cut, _NO_CUT)
        if filled - at_most > best.gain:
            best = _Choice(filled - at_most, ABOVE, cut, _NO_CUT)
        if at_most - lowest - range_cost > best.gain:
            best = _Choice(at_most - lowest - range_cost, AT_MOST, cut, lowest_cut)
        if at_most < lowest:
            lowest = at_most
            lowest_cut = cut
    return best
