"""Drawing a condition that tells two rows apart."""

import math

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._examples import NO_ROW, draw_counterexample
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CUT,
    EMPTY,
    EQUAL,
    FIRST_SLOT,
    HIGH,
    IS_MISSING,
    IS_PRESENT,
    LOW,
    MAX_NAMED_CATEGORIES,
    PEAK,
    TEST,
    VARIABLE,
    clip,
    is_term,
    set_knots,
    set_step,
)
from evoxai._learning._rule_search._space import Space
from evoxai._learning._rule_search._tuning import draw_distance
from evoxai._learning._variable import Kind

_VARIABLE_TRIES = 16  # in search of one on which two rows differ
_MIDDLE_SHARE = 0.3  # of the tests on levels or fixed terms, which ask for one in the middle
_TUNED_MEDIUM_SHARE = 0.08  # Tuned ramps can do most of what `medium` does.


@inline
def draw_condition(
    genome: Integers, rule: int, slot: int, example: int, space: Space, cases: Cases, stream: Stream
) -> bool:
    """Write a condition that keeps an example in, and a counterexample out, if one turns up."""
    condition = genome[rule, slot]
    condition[VARIABLE] = EMPTY
    counterexample = draw_counterexample(genome[rule], space, cases, stream)
    if counterexample == NO_ROW:
        return False
    variable = 0
    for _ in range(_VARIABLE_TRIES):
        variable = space.draws[below(stream, len(space.draws))]
        if cases.cells[variable, example] != cases.cells[variable, counterexample]:
            break
    condition[VARIABLE] = variable
    cells = cases.cells[variable]
    _draw_test(condition, space, cells[example], cells[counterexample], stream)
    if space.kinds[variable] == Kind.RAMPS and is_term(condition):
        _borrow_knots(genome, rule, condition, stream)
    drop_clashes(genome[rule], slot, space.kinds[variable])
    return True


@inline
def _draw_test(
    condition: Integers, space: Space, inside: float, outside: float, stream: Stream
) -> None:
    """Give a condition, whose variable is set, a test that holds ``inside`` but not ``outside``."""
    variable = condition[VARIABLE]
    kind = space.kinds[variable]
    size = space.sizes[variable]
    is_negated = space.may_negate and uniform(stream) < 0.5
    if math.isnan(inside):
        set_step(condition, IS_MISSING, 0)
    elif size == 0 or (math.isnan(outside) and uniform(stream) < 0.5):
        set_step(condition, IS_PRESENT, 0)
    elif kind == Kind.CATEGORIES:
        set_step(condition, _draw_categories(size, inside, outside, is_negated, stream), 0)
    elif kind == Kind.LEVELS and 0 < inside < size and uniform(stream) < _MIDDLE_SHARE:
        set_step(condition, EQUAL, int(inside))
    else:
        border = _draw_border(space.grids[variable], size, inside, outside, stream)
        set_step(condition, _draw_side(inside, outside, stream), clip(border - 1, 0, size - 1))
        if kind == Kind.FIXED_TERMS:
            _draw_fixed_term(condition, is_negated, stream)
        elif kind == Kind.RAMPS and uniform(stream) < _TUNED_MEDIUM_SHARE:
            _draw_medium(condition, size, stream)
        elif kind == Kind.RAMPS:
            soften(condition, size, stream)


@inline
def _draw_side(inside: float, outside: float, stream: Stream) -> int:
    if inside == outside or math.isnan(outside):
        is_above = uniform(stream) < 0.5
    else:
        is_above = inside > outside
    return ABOVE if is_above else AT_MOST


@inline
def _draw_border(grid: Floats, size: int, inside: float, outside: float, stream: Stream) -> int:
    """Draw a point between the two cells, and count the grid's numbers below it by bisection."""
    point = inside
    if not math.isnan(outside):
        point = outside + (inside - outside) * uniform(stream)
    least = 0
    most = size
    while least < most:
        middle = (least + most) // 2
        if grid[middle] < point:
            least = middle + 1
        else:
            most = middle
    return least


@inline
def _draw_categories(
    size: int, inside: float, outside: float, is_negated: bool, stream: Stream
) -> int:
    """Return the mask of the category inside or, if negated, of all but the one outside."""
    category = int(inside)
    if category >= size:  # It is too rare to be named.
        category = below(stream, size)
    names_all = size < MAX_NAMED_CATEGORIES
    if is_negated and names_all and inside != outside and not math.isnan(outside):
        all_categories = (1 << size) - 1
        return all_categories & ~(1 << int(outside))
    return 1 << category


@inline
def _draw_fixed_term(term: Integers, is_negated: bool, stream: Stream) -> None:
    if uniform(stream) < _MIDDLE_SHARE:
        term[TEST] = EQUAL
    is_high = term[TEST] == ABOVE and not is_negated
    is_not_high = term[TEST] == AT_MOST and is_negated
    low = 1 if is_high or is_not_high else 0
    set_knots(term, low, 1, low + 1, 3)


@inline
def _draw_medium(step: Integers, size: int, stream: Stream) -> None:
    """Turn a step into a `medium` about the median that leans towards its cut."""
    middle = size // 2
    reach = 2 * draw_distance(stream, middle + 1)
    step[TEST] = EQUAL
    set_knots(step, middle - reach, (step[CUT] + middle) // 2, middle + reach, size)


@inline
def soften(step: Integers, size: int, stream: Stream) -> None:
    """Turn a step into a ramp of random width across its cut."""
    reach = draw_distance(stream, size // 2 + 1)
    cut = step[CUT]
    set_knots(step, cut + 1 - reach, cut, cut + reach, size)


@inline
def drop_clashes(rule: Integers, new_slot: int, kind: int) -> None:
    """Drop what a rule already says of a new condition's variable, unless the two form a range.

    "Low AND not low" can score well, but reads as nonsense.
    """
    new = rule[new_slot]
    for slot in range(FIRST_SLOT, len(rule)):
        if slot == new_slot or rule[slot, VARIABLE] != new[VARIABLE]:
            continue
        lesser = min(new[TEST], rule[slot, TEST])
        greater = max(new[TEST], rule[slot, TEST])
        are_steps = kind != Kind.CATEGORIES and not is_term(new) and not is_term(rule[slot])
        is_range = are_steps and lesser == AT_MOST and greater == ABOVE
        if not is_range:
            rule[slot, VARIABLE] = EMPTY


@inline
def _borrow_knots(genome: Integers, own_rule: int, term: Integers, stream: Stream) -> None:
    """Perhaps take the knots of a like term in another rule, since a variable may have only few."""
    n_choices = 1  # Keeping its own knots is one.
    for rule in range(len(genome) - 1):
        for slot in range(FIRST_SLOT, genome.shape[1]):
            other = genome[rule, slot]
            if rule == own_rule or other[VARIABLE] != term[VARIABLE]:
                continue
            if is_term(other) and (term[TEST] == EQUAL) == (other[TEST] == EQUAL):
                n_choices += 1
                if below(stream, n_choices) == 0:
                    term[LOW] = other[LOW]
                    term[PEAK] = other[PEAK]
                    term[HIGH] = other[HIGH]
