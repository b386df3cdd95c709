"""Reasoning about crisp rules: what implies what, their order, and round thresholds."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._learning._grids import cut_between
from evoxai._tables import TrainingSet
from evoxai.rules._model import (
    Condition,
    OneOf,
    Rule,
    Rules,
    Threshold,
    memberships_on,
    strength,
)

_TINY = 1e-12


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
        elif condition.implies(other):
            merged[condition.column] = condition
        elif not other.implies(condition):
            return None
    return tuple(merged.values())


def drop_subsumed(rules: Iterable[Rule]) -> Rules:
    """Drop each rule that fires only where another rule for its class does too."""
    kept: list[Rule] = []
    for rule in rules:
        if any(_subsumes(other, rule) for other in kept):
            continue
        kept = [other for other in kept if not _subsumes(rule, other)]
        kept.append(rule)
    return tuple(kept)


def _subsumes(general: Rule, specific: Rule) -> bool:
    if general.label != specific.label:
        return False
    for wanted in general.conditions:
        if not any(own.implies(wanted) for own in specific.conditions):
            return False
    return True


def order_by_precision(rules: Rules, data: TrainingSet) -> Rules:
    """Put the most precise rule first, so that it settles rows that several classes match."""
    membership = memberships_on(data.values)

    def error_rate(rule: Rule) -> float:
        matched = strength(rule, membership) * data.weights
        return matched[data.labels != rule.label].sum() / max(matched.sum(), _TINY)

    return tuple(sorted(rules, key=error_rate))


def cut_down(rules: Rules, data: TrainingSet, penalty: float, most_conditions: int) -> Rules:
    """Shrink a great many long rules in one quick pass.

    Each keeps the few conditions that shut out the most rows of other classes, and stays if it
    then pays on the rows that earlier rules left.
    """
    weights = data.weights / data.weights.sum()
    is_default = data.labels == data.class_totals.argmax()
    kept = []
    for rule in rules:
        is_own = data.labels == rule.label
        gains = np.where(is_own, weights, -weights)
        shorter, holds = _best_conditions(rule, data, gains, penalty, most_conditions)
        gain = weights[holds & is_own].sum() - weights[holds & is_default].sum()
        if shorter.conditions and gain > penalty * len(shorter.conditions):
            kept.append(shorter)
            weights[holds] = 0
    return tuple(kept)


def _best_conditions(
    rule: Rule, data: TrainingSet, gains: Floats, penalty: float, most_conditions: int
) -> tuple[Rule, Booleans]:
    """Choose among a rule's conditions greedily. Return the shorter rule, and where it holds."""
    membership = memberships_on(data.values)
    tests = np.array([membership(condition) > 0 for condition in rule.conditions])
    holds: Booleans = np.ones(len(data), bool)
    chosen: list[Condition] = []
    while len(chosen) < most_conditions:
        improvements = tests @ np.where(holds, gains, 0) - gains[holds].sum()
        best = int(improvements.argmax())
        if improvements[best] <= penalty:
            break
        chosen.append(rule.conditions[best])
        holds &= tests[best]
    return replace(rule, conditions=tuple(chosen)), holds


def round_thresholds(rules: Rules, data: TrainingSet) -> Rules:
    """Give each ``>`` and ``<=`` a short number between the same two training values."""
    rounded = []
    for rule in rules:
        conditions = tuple(_round(condition, data) for condition in rule.conditions)
        rounded.append(replace(rule, conditions=conditions))
    return tuple(rounded)


def _round(condition: Condition, data: TrainingSet) -> Condition:
    if not isinstance(condition, Threshold) or condition.operator not in (">", "<="):
        return condition
    cells = data.values[condition.column]
    below = cells[cells <= condition.value]
    above = cells[cells > condition.value]
    if len(below) == 0 or len(above) == 0:
        return condition
    low = below.max(keepdims=True)
    high = above.min(keepdims=True)
    if data.schema.columns[condition.column].is_whole and high == low + 1:
        return replace(condition, value=low.item())
    return replace(condition, value=cut_between(low, high).item())
