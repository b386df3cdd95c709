"""Small random changes to a genome. None can break the order of the knots."""

import numpy as np

from evoxai._core.draws import Stream, below, uniform
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Flag, Integers
from evoxai._learning._rule_search._cases import Cases
from evoxai._learning._rule_search._examples import (
    FEW_TRIES,
    MANY_TRIES,
    NO_ROW,
    draw_counterexample,
    draw_example,
    draw_hard_row,
)
from evoxai._learning._rule_search._genome import (
    DEFAULT_RULE,
    EMPTY,
    FIRST_SLOT,
    HEAD,
    LABEL,
    VARIABLE,
    is_active,
)
from evoxai._learning._rule_search._new_conditions import borrow_knots, draw_test, drop_clashes
from evoxai._learning._rule_search._space import Space
from evoxai._learning._rule_search._tuning import tune_condition
from evoxai._learning._variable import Kind

(
    _TUNE_CONDITION,
    _REPLACE_CONDITION,
    _ADD_CONDITION,
    _DROP_CONDITION,
    _SWAP_RULES,
    _CHANGE_DEFAULT,
    _DROP_RULE,
    _REPLACE_RULE,
    _ADD_RULE,
) = range(9)
# Half of all mutations tune a condition, since a new one rarely pays before it is tuned.
_SHARES = {
    _TUNE_CONDITION: 0.50,
    _REPLACE_CONDITION: 0.13,
    _ADD_CONDITION: 0.13,
    _DROP_CONDITION: 0.05,
    _SWAP_RULES: 0.02,
    _CHANGE_DEFAULT: 0.02,
    _DROP_RULE: 0.01,
    _REPLACE_RULE: 0.02,
    _ADD_RULE: 0.12,
}
_SHARES_WITHOUT_GROWTH = {_TUNE_CONDITION: 0.90, _DROP_CONDITION: 0.07, _CHANGE_DEFAULT: 0.03}


def _lottery(shares: dict[int, float]) -> Integers:
    """Return a hundred tickets, each with the number of a mutation."""
    n_tickets = [round(100 * share) for share in shares.values()]
    return np.repeat(list(shares), n_tickets)


_LOTTERY = _lottery(_SHARES)
_LOTTERY_WITHOUT_GROWTH = _lottery(_SHARES_WITHOUT_GROWTH)
_YES = np.bool_(True)
_NO = np.bool_(False)


@kernel
def mutate(genome: Integers, space: Space, cases: Cases, answers: Integers, stream: Stream) -> None:
    """Make one random change. ``answers`` show which rows are hard."""
    rule = _pick_rule(genome, _YES, stream)
    slot = _pick_slot(genome[rule], _YES, stream)
    mutation = _draw_mutation(is_active(genome[rule]), space.may_grow, stream)
    if mutation == _TUNE_CONDITION:
        tune_condition(genome, rule, slot, space, stream)
        return

    if mutation < _CHANGE_DEFAULT:  # It keeps the rule's class.
        example = draw_example(cases.labels, genome[rule, HEAD, LABEL], stream)
    else:
        example = draw_hard_row(cases.labels, answers, stream)
    n_new_conditions = 0
    if mutation == _REPLACE_CONDITION:
        n_new_conditions = 1
    elif mutation == _ADD_CONDITION:
        slot = _pick_slot(genome[rule], _NO, stream)
        n_new_conditions = 1
    elif mutation == _DROP_CONDITION:
        genome[rule, slot, VARIABLE] = EMPTY
    elif mutation == _SWAP_RULES:
        _swap_rules(genome[rule], genome[below(stream, len(genome) - 1)])
    elif mutation == _CHANGE_DEFAULT:
        genome[DEFAULT_RULE, HEAD, LABEL] = cases.labels[example]
    else:
        if mutation == _ADD_RULE:
            rule = _pick_rule(genome, _NO, stream)
        _drop_rule(genome[rule])
        genome[rule, HEAD, LABEL] = cases.labels[example]
        if mutation != _DROP_RULE:
            slot = genome.shape[1] - 1
            n_new_conditions = 1 + below(stream, genome.shape[1] - FIRST_SLOT)
    _write_conditions(genome, rule, slot, n_new_conditions, example, space, cases, stream)


@inline
def _draw_mutation(has_rules: bool, may_grow: bool, stream: Stream) -> int:
    if not has_rules:
        return _ADD_RULE if may_grow else _CHANGE_DEFAULT
    ticket = int(100 * uniform(stream))
    return _LOTTERY[ticket] if may_grow else _LOTTERY_WITHOUT_GROWTH[ticket]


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
    n_slots = len(rule) - FIRST_SLOT
    start = below(stream, n_slots)
    for offset in range(n_slots):
        slot = FIRST_SLOT + (start + offset) % n_slots
        if (rule[slot, VARIABLE] != EMPTY) == filled:
            return slot
    return FIRST_SLOT + start


@inline
def _swap_rules(first: Integers, second: Integers) -> None:
    for index in range(first.size):
        kept = first.flat[index]
        first.flat[index] = second.flat[index]
        second.flat[index] = kept


@inline
def _drop_rule(rule: Integers) -> None:
    for slot in range(FIRST_SLOT, len(rule)):
        rule[slot, VARIABLE] = EMPTY


@inline
def _write_conditions(
    genome: Integers,
    rule: int,
    slot: int,
    n_conditions: int,
    example: int,
    space: Space,
    cases: Cases,
    stream: Stream,
) -> None:
    """Write conditions, the first in ``slot``. Each keeps an example in, and a counterexample out.

    After the first, one is written only if counterexamples are still easy to find.
    """
    for n_written in range(n_conditions):
        genome[rule, slot, VARIABLE] = EMPTY
        n_tries = FEW_TRIES if n_written else MANY_TRIES
        counterexample = draw_counterexample(genome[rule], space, cases, n_tries, stream)
        if counterexample == NO_ROW and n_written:
            return
        variable = 0
        for _ in range(FEW_TRIES):
            variable = space.draws[below(stream, len(space.draws))]
            if cases.cells[variable, example] != cases.cells[variable, counterexample]:
                break
        condition = genome[rule, slot]
        condition[VARIABLE] = variable
        cells = cases.cells[variable]
        draw_test(condition, space, cells[example], cells[counterexample], stream)
        drop_clashes(genome[rule], slot, space.kinds[variable])
        if space.kinds[variable] == Kind.RAMPS:
            borrow_knots(genome, rule, condition, stream)
        slot = _pick_slot(genome[rule], _NO, stream)
