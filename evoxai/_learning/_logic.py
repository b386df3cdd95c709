"""Reasoning about crisp rules: what implies what, their order, and round thresholds."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._tables import TrainingSet, roundest
from evoxai.rules._model import (
    Condition,
    Missing,
    OneOf,
    Rule,
    Rules,
    Threshold,
    memberships_on,
    strength,
)

_TINY = 1e-12


def implies(premise: Condition, conclusion: Condition) -> bool:
    """Tell whether one condition surely holds wherever another does."""
    if premise.column != conclusion.column:
        return False
    match premise, conclusion:
        case Threshold(operator=own, value=a), Threshold(value=b) if conclusion.operator == own:
            return a >= b if ">" in own else a <= b if "<" in own else a == b
        case OneOf(codes=some, negated=False), OneOf(codes=more, negated=False):
            return set(some) <= set(more)
        case Threshold() | OneOf(), Missing(missing=False):
            return True
    return premise == conclusion


def merge_by_column(conditions: Iterable[Condition]) -> tuple[Condition, ...] | None:
    """Join the conditions on each column into one. Return ``None`` if that cannot be done."""
    merged: dict[int, Condition] = {}
    for condition in conditions:
        other = merged.setdefault(condition.column, condition)
        if isinstance(condition, OneOf) and isinstance(other, OneOf):
            codes = tuple(code for code in other.codes if code in condition.codes)
            if not codes:
                return None
            merged[condition.column] = replace(other, codes=codes)
        elif implies(condition, other):
            merged[condition.column] = condition
        elif not implies(other, condition):
            return None
    return tuple(merged.values())


def drop_subsumed(rules: Iterable[Rule]) -> Rules:
    """Drop each rule that fires only where another rule for its class does too."""
    kept: list[Rule] = []
    for rule in rules:
        if not any(_covers(other, rule) for other in kept):
            kept = [*(other for other in kept if not _covers(rule, other)), rule]
    return tuple(kept)


def order_by_precision(rules: Rules, data: TrainingSet) -> Rules:
    """Put the most precise rule first, so that it settles rows that several classes match."""
    membership = memberships_on(data.values)

    def error_rate(rule: Rule) -> float:
        matched = strength(rule, membership) * data.weights
        return matched[data.labels != rule.label].sum() / max(matched.sum(), _TINY)

    return tuple(sorted(rules, key=error_rate))


def cut_down(rules: Rules, data: TrainingSet, price: float, most_conditions: int) -> Rules:
    """Shrink a great many long rules in one quick pass.

    Each keeps the few conditions that shut out the most rows of other classes, and stays if it
    then pays on the rows that earlier rules left.
    """
    weights, kept = data.weights / data.weights.sum(), []
    is_default = data.labels == data.class_totals.argmax()
    for rule in rules:
        is_own = data.labels == rule.label
        gains = weights * np.where(is_own, 1, -1)
        tests = np.array([c.membership(data.values[c.column]) > 0 for c in rule.conditions])
        holds: Booleans = np.ones(len(data), bool)
        chosen: list[int] = []
        while len(chosen) < most_conditions:
            improvements = tests @ (gains * holds) - gains[holds].sum()
            if improvements.max() <= price:
                break
            chosen.append(int(improvements.argmax()))
            holds &= tests[chosen[-1]]
        if chosen and weights[holds] @ (1.0 * is_own - is_default)[holds] > price * len(chosen):
            kept.append(replace(rule, conditions=tuple(rule.conditions[at] for at in chosen)))
            weights = weights * ~holds
    return tuple(kept)


def round_thresholds(rules: Rules, data: TrainingSet) -> Rules:
    """Give each ``>`` and ``<=`` a short number between the same two training values."""

    def rounded(c: Condition) -> Condition:
        is_cut = isinstance(c, Threshold) and c.operator in (">", "<=")
        return _round(c, data.values[c.column]) if is_cut else c  # type: ignore[arg-type]

    return tuple(replace(rule, conditions=tuple(map(rounded, rule.conditions))) for rule in rules)


def _round(condition: Threshold, cells: Floats) -> Threshold:
    below, above = cells[cells <= condition.value], cells[cells > condition.value]
    if not (len(below) and len(above)):
        return condition
    low, high = below.max(keepdims=True), above.min(keepdims=True)
    margin = high / 4 - low / 4  # The middle of the gap is safest for new rows.
    is_whole = margin == 1 / 4 and low % 1 == 0
    value = low if is_whole else roundest(low + margin, high - margin)
    return replace(condition, value=float(value[0]))


def _covers(general: Rule, specific: Rule) -> bool:
    return general.label == specific.label and all(
        any(implies(own, wanted) for own in specific.conditions) for wanted in general.conditions
    )
