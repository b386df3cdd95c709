"""Reasons that fit a letter: each names one column and one direction, in fixed words.

``Reasons.summary`` and the SQL export both rank these, so they are data and not code.

Each rule has two weights on a row: one for having *held*, and one for having been *missed*. Both
are positive where that speaks for the row's answer. A :class:`Ground` passes one of them on to a
column. A reason is the grounds of one column in one direction, and weighs their sum. It is given
if that exceeds ``TIE``, in the words of its first ground with a positive weight.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from evoxai._tables import Column, Schema
from evoxai.rules._model import (
    Condition,
    Missing,
    OneOf,
    ReadableModel,
    Term,
    Threshold,
    format_category,
    format_name,
)

DECIDING_WEIGHT = 1000.0  # of a winning rule, so that its columns precede those of missed rules
TIE = 1e-9  # Weights closer than this are equal; the earlier reason then leads.

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
_HIGH, _LOW, _MISSING, _OTHER = "high", "low", "missing", "other"
_DIRECTIONS = {">": _HIGH, ">=": _HIGH, "<": _LOW, "<=": _LOW, "=": _OTHER, "!=": _OTHER}
# The end of a ramp is no threshold, and must not read as one.
_GRADED = {_HIGH: " (the higher, the more it counts)", _LOW: " (the lower, the more it counts)"}


class Ground(NamedTuple):
    """A fact about a cell that made a rule hold, or be missed.

    Where the crisp condition ``when`` is true, it has that rule's weight. Unless it ``may_oppose``
    its reason, a negative weight counts as 0.
    """

    rule: int
    is_held: bool
    when: Condition
    text: str
    may_oppose: bool


LetterReason: TypeAlias = tuple[Ground, ...]


def letter_reasons(model: ReadableModel) -> list[LetterReason]:
    """List every reason that the rules can give."""
    groups = defaultdict(list)
    for position, rule in enumerate(model.rules):
        effect = ""
        if model.task.is_regression:
            effect = f", which {'raises' if rule.points > 0 else 'lowers'} the answer"
        on_ramps = {condition.column for condition in rule.conditions if condition.is_fuzzy}
        for is_held, fact in dict.fromkeys(_facts(model, rule.conditions)):
            direction = _direction(fact)
            # A cell misses most rules on categories, and that says nothing in its favour.
            may_oppose = is_held or direction != _OTHER
            text = _statement(fact, model.schema.columns[fact.column])
            if model.adds_points and direction in _GRADED and fact.column in on_ramps:
                text += _GRADED[direction]
            text += effect
            ground = Ground(position, is_held, fact, text, may_oppose)
            groups[fact.column, direction, effect].append(ground)
    return [tuple(sorted(grounds, key=_precedence)) for grounds in groups.values()]


def _facts(
    model: ReadableModel, conditions: tuple[Condition, ...]
) -> Iterator[tuple[bool, Condition]]:
    """Yield what is true of a row on which a rule holds, and what may be where it is missed."""
    # A lone ramp withholds points all along. Of several conditions, only a failed one is to blame.
    is_missed_in_part = model.adds_points and len(conditions) == 1
    for condition in conditions:
        for fact in _holding(condition, fully=False):
            yield True, _by_name(fact, model.schema)
        if model.task.is_regression:
            continue
        needs = _holding(condition, fully=is_missed_in_part)
        if model.adds_points and not is_missed_in_part:
            needs = condition.plain(model.schema)
        for need in needs:
            yield False, _by_name(_negated(need), model.schema)
        if not isinstance(condition, Missing):
            yield False, Missing(condition.column)


def _holding(condition: Condition, fully: bool) -> tuple[Condition, ...]:
    """Return crisp conditions that are all true where a condition holds: fully, or at all."""
    if not isinstance(condition, Term):
        return (condition,)
    thresholds = []
    for ramp in condition.ramps:
        beyond = ">" if ramp.is_rising else "<"
        if fully:
            thresholds.append(Threshold(condition.column, f"{beyond}=", ramp.one_at))
        else:
            thresholds.append(Threshold(condition.column, beyond, ramp.zero_at))
    return tuple(thresholds)


def _negated(condition: Condition) -> Condition:
    match condition:
        case Threshold():
            return replace(condition, operator=_OPPOSITE[condition.operator])
        case OneOf():
            return replace(condition, negated=not condition.negated)
        case Missing():
            return replace(condition, missing=not condition.missing)
    raise TypeError(f"{condition} is not crisp.")


def _by_name(fact: Condition, schema: Schema) -> Condition:
    """Of a column with two values, name the one that the cell has, not the one that it lacks."""
    has_two_values = schema.complete and len(schema.columns[fact.column].categories or ()) == 2
    if has_two_values and isinstance(fact, OneOf) and fact.negated and len(fact.codes) == 1:
        return OneOf(fact.column, (1 - fact.codes[0],))
    return fact


def _direction(fact: Condition) -> str:
    match fact:
        case Threshold():
            return _DIRECTIONS[fact.operator]
        case Missing(missing=True):
            return _MISSING
    return _OTHER


def _statement(fact: Condition, column: Column) -> str:
    name = format_name(column.name)
    match fact:
        case Missing(missing=True):
            return f"{name} is missing"
        case OneOf():
            values = [format_category(value) for value in column.decode(fact.codes)]
            if not fact.negated:
                return f"{name} is {' or '.join(values)}"
            if len(values) == 1:
                return f"{name} is not {values[0]}"
            return f"{name} is neither {' nor '.join(values)}"
    return f"{name} is {fact.note_if_met(column)}"


def _precedence(ground: Ground) -> tuple[bool, float]:
    """Sort a rule that holds before one that is missed, and then the strictest number first."""
    strictness = 0.0
    if isinstance(ground.when, Threshold):
        strictness = ground.when.value
    if _direction(ground.when) == _LOW:
        strictness = -strictness
    return not ground.is_held, -strictness
