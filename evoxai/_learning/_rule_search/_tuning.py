"""Small changes to a condition that keep its variable."""

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline
from evoxai._core.types import Integers
from evoxai._learning._rule_search._genome import (
    ABOVE,
    CUT,
    EQUAL,
    FIRST_SLOT,
    HIGH,
    IS_MISSING,
    IS_PRESENT,
    LOW,
    PEAK,
    TEST,
    VARIABLE,
    clip,
    have_same_knots,
    set_knots,
    set_step,
    tests_presence,
)
from evoxai._learning._rule_search._space import Space
from evoxai._learning._variable import Kind

_MOVE_LOW, _MOVE_HIGH, _SLIDE, _NARROW = range(4)
_N_KNOT_MOVES = 4
_SHARED_MOVES = 0.8  # of a term's moves, which the same term in other rules follows


@inline
def draw_distance(stream: Stream, most: int) -> int:
    """Draw a distance from 1 to ``most``; short ones are far likelier."""
    return int(most ** uniform(stream))


@inline
def tune_condition(genome: Integers, rule: int, slot: int, space: Space, stream: Stream) -> None:
    """Move a condition's knots, change its term, or add or drop a category."""
    condition = genome[rule, slot]
    kind = space.kinds[condition[VARIABLE]]
    size = space.sizes[condition[VARIABLE]]
    shift = draw_distance(stream, size // 3 + 1)
    if uniform(stream) >= 0.5:
        shift = -shift

    if condition[TEST] == IS_MISSING:
        condition[TEST] = IS_PRESENT
    elif condition[TEST] == IS_PRESENT:
        condition[TEST] = IS_MISSING
    elif kind == Kind.CATEGORIES:
        _toggle_category(condition, size, stream)
    elif kind == Kind.FIXED_TERMS:
        _change_term(condition, space.may_negate, stream)
    elif kind == Kind.RAMPS:
        _move_knots(genome, rule, condition, shift, size, stream)
    else:
        set_step(condition, condition[TEST], clip(condition[CUT] + shift, 0, size - 1))


@inline
def _toggle_category(condition: Integers, size: int, stream: Stream) -> None:
    mask = condition[TEST] ^ (1 << below(stream, size))
    all_categories = (1 << size) - 1
    if 0 < mask < all_categories:
        condition[TEST] = mask


@inline
def _change_term(term: Integers, may_negate: bool, stream: Stream) -> None:
    """Draw another term of three fixed knots. A ramp joins the lower two or the upper two."""
    term[TEST] = below(stream, 3)
    is_upper = term[TEST] == ABOVE
    if may_negate and term[TEST] != EQUAL:
        is_upper = uniform(stream) < 0.5
    low = int(is_upper)
    set_knots(term, low, 1, low + 1, 3)


@inline
def _move_knots(
    genome: Integers, own_rule: int, term: Integers, shift: int, size: int, stream: Stream
) -> None:
    """Move one end of a term, slide it, or narrow it; a negative shift widens it.

    A ramp that narrows to nothing is a step, and a step can widen into a ramp.
    """
    low = term[LOW]
    peak = term[PEAK]
    high = term[HIGH]
    move = below(stream, _N_KNOT_MOVES)
    if move == _MOVE_LOW:
        low += shift
    elif move == _MOVE_HIGH:
        high += shift
    elif move == _SLIDE:
        low += shift
        peak += shift
        high += shift
    elif move == _NARROW:
        low += shift
        high -= shift

    if uniform(stream) < _SHARED_MOVES:
        for rule in range(len(genome) - 1):
            for slot in range(FIRST_SLOT, genome.shape[1]):
                other = genome[rule, slot]
                if rule == own_rule or other[VARIABLE] != term[VARIABLE]:
                    continue
                if not tests_presence(other[TEST]) and have_same_knots(term, other):
                    set_knots(other, low, peak, high, size)
    set_knots(term, low, peak, high, size)
