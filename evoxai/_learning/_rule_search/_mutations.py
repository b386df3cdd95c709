"""Small random changes to a genome. None can break the order of the knots."""

from typing import NamedTuple

import numpy as np

from evoxai._core.draws import Stream, below
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Flag, Integers
from evoxai._learning._rule_search import _lottery
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._examples import NO_ROW, draw_example, draw_hard_row
from evoxai._learning._rule_search._genome import (
    DEFAULT_RULE,
    EMPTY,
    FIRST_SLOT,
    HEAD,
    LABEL,
    VARIABLE,
    is_active,
)
from evoxai._learning._rule_search._new_conditions import draw_condition
from evoxai._learning._rule_search._space import Space
from evoxai._learning._rule_search._tuning import tune_condition

NO_SLOT = -1
_MOST_IN_A_FITTED_RULE = 3  # conditions at its birth; more would leave too few rows to fit
_YES = np.bool_(True)
_NO = np.bool_(False)


class Order(NamedTuple):
    """What a mutation still wants written in a rule.

    First come ``n_drawn`` conditions that hold on the row ``example``. Then, if ``is_fitted``, the
    best condition for an open slot.
    """

    rule: int
    n_drawn: int
    example: int
    is_fitted: bool


@kernel
def mutate(
    genome: Integers, space: Space, cases: Cases, answers: Integers, stream: Stream
) -> tuple[int, int]:
    """Make one random change. ``answers`` show which rows are hard.

    Return a rule and a slot that is to get a fitted condition, or else ``NO_SLOT``.
    """
    labels = cases.labels
    rule = _pick_rule(genome, _YES, stream)
    slot = _pick_slot(genome[rule], _YES, stream)
    mutation = space.lottery[below(stream, len(space.lottery))]
    if not is_active(genome[rule]) and mutation != _lottery.ADD_FITTED_RULE:
        mutation = _lottery.ADD_RULE if space.may_grow else _lottery.CHANGE_DEFAULT

    order = Order(rule, 0, NO_ROW, False)
    if mutation == _lottery.TUNE_CONDITION:
        tune_condition(genome, rule, slot, space, stream)
    elif mutation == _lottery.REPLACE_CONDITION:
        _drop_condition(genome[rule], slot)
        order = _add_condition(genome, rule, labels, stream)
    elif mutation == _lottery.ADD_CONDITION:
        order = _add_condition(genome, rule, labels, stream)
    elif mutation == _lottery.DROP_CONDITION:
        _drop_condition(genome[rule], slot)
    elif mutation == _lottery.MOVE_RULE:
        _move_rule(genome, rule, stream)
    elif mutation == _lottery.CHANGE_DEFAULT:
        _change_default(genome, labels, answers, stream)
    elif mutation == _lottery.DROP_RULE:
        _drop_rule(genome[rule])
    elif mutation == _lottery.REFIT_CONDITION:
        _drop_condition(genome[rule], slot)
        order = Order(rule, 0, NO_ROW, True)
    elif mutation == _lottery.ADD_FITTED_CONDITION:
        order = Order(rule, 0, NO_ROW, True)
    elif mutation == _lottery.REPLACE_RULE:
        order = _replace_rule(genome, rule, _NO, labels, answers, stream)
    elif mutation == _lottery.ADD_RULE:
        order = _replace_rule(genome, _make_room(genome, stream), _NO, labels, answers, stream)
    elif mutation == _lottery.ADD_FITTED_RULE:
        order = _replace_rule(genome, _make_room(genome, stream), _YES, labels, answers, stream)

    for _ in range(order.n_drawn):
        slot = _pick_slot(genome[order.rule], _NO, stream)
        if not draw_condition(genome, order.rule, slot, order.example, space, cases, stream):
            break
    if order.is_fitted:
        slot = _pick_slot(genome[order.rule], _NO, stream)
        _drop_condition(genome[order.rule], slot)  # If the rule is full, one makes way.
        return order.rule, slot
    return order.rule, NO_SLOT


@inline
def _add_condition(genome: Integers, rule: int, labels: Integers, stream: Stream) -> Order:
    example = draw_example(labels, genome[rule, HEAD, LABEL], stream)
    return Order(rule, 1, example, False)


@inline
def _drop_condition(rule: Integers, slot: int) -> None:
    rule[slot, VARIABLE] = EMPTY


@inline
def _move_rule(genome: Integers, rule: int, stream: Stream) -> int:
    """Move a rule to a random position, keeping the others in order. Return that position."""
    target = below(stream, len(genome) - 1)
    direction = 1 if target > rule else -1
    for position in range(rule, target, direction):
        first = genome[position]
        second = genome[position + direction]
        for index in range(first.size):
            kept = first.flat[index]
            first.flat[index] = second.flat[index]
            second.flat[index] = kept
    return target


@inline
def _change_default(genome: Integers, labels: Integers, answers: Integers, stream: Stream) -> None:
    genome[DEFAULT_RULE, HEAD, LABEL] = labels[draw_hard_row(labels, answers, stream)]


@inline
def _drop_rule(rule: Integers) -> None:
    for slot in range(FIRST_SLOT, len(rule)):
        rule[slot, VARIABLE] = EMPTY


@inline
def _make_room(genome: Integers, stream: Stream) -> int:
    """Move a rule that is switched off to a random position, and return that."""
    return _move_rule(genome, _pick_rule(genome, _NO, stream), stream)


@inline
def _replace_rule(
    genome: Integers,
    rule: int,
    is_fitted: Flag,
    labels: Integers,
    answers: Integers,
    stream: Stream,
) -> Order:
    """Start a rule for a hard row in the place of another, which may be switched off."""
    example = draw_hard_row(labels, answers, stream)
    _drop_rule(genome[rule])
    genome[rule, HEAD, LABEL] = labels[example]
    n_slots = genome.shape[1] - FIRST_SLOT
    if is_fitted:
        return Order(rule, below(stream, min(n_slots, _MOST_IN_A_FITTED_RULE)), example, True)
    return Order(rule, 1 + below(stream, n_slots), example, False)


@inline
def _pick_rule(genome: Integers, active: Flag, stream: Stream) -> int:
    """Draw a rule that is switched on, or off; any rule if there is no such one."""
    n_rules = len(genome) - 1
    chosen = below(stream, n_rules)
    n_choices = 0
    for rule in range(n_rules):
        if is_active(genome[rule]) == active:
            n_choices += 1
            if below(stream, n_choices) == 0:
                chosen = rule
    return chosen


@inline
def _pick_slot(rule: Integers, filled: Flag, stream: Stream) -> int:
    """Draw one of a rule's filled, or empty, slots; any slot if there is no such one."""
    chosen = FIRST_SLOT + below(stream, len(rule) - FIRST_SLOT)
    n_choices = 0
    for slot in range(FIRST_SLOT, len(rule)):
        if (rule[slot, VARIABLE] != EMPTY) == filled:
            n_choices += 1
            if below(stream, n_choices) == 0:
                chosen = slot
    return chosen
