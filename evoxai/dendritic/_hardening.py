"""From a pruned neuron to crisp rules: one for each branch."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evoxai.dendritic._neuron import DendriticModel
from evoxai.rules._conditions import Condition, Missing, OneOf, Threshold
from evoxai.rules._inference import Rule
from evoxai.rules._selection import Rules
from evoxai.tables._features import Feature
from evoxai.tables._schema import Schema


def harden(pruned: DendriticModel) -> Rules:
    """Turn each synapse into a step at ``q / w``, in its column's own units.

    A branch that would always fire has no conditions and gives no rule.
    """
    rules = []
    for neuron in pruned._neurons:
        for w, q, connected in zip(neuron.w, neuron.q, neuron.connected, strict=True):
            conditions = [
                _condition(pruned._inputs.features[at], w[at] > 0, q[at] / w[at], pruned._schema)
                for at in np.flatnonzero(connected)
            ]
            for variant in _with_gaps(conditions, pruned._inputs.features):
                if merged := _merge(variant):
                    rules.append(Rule(merged, neuron.label))
    return drop_subsumed(tuple(rules))


def drop_subsumed(rules: Rules) -> Rules:
    """Drop each rule that fires only where another rule for its class does too."""
    kept: list[Rule] = []
    for rule in rules:
        if not any(_covers(other, rule) for other in kept):
            kept = [*(other for other in kept if not _covers(rule, other)), rule]
    return tuple(kept)


def _condition(feature: Feature, is_direct: bool, level: float, schema: Schema) -> Condition:
    if feature.kind == "missing":
        return Missing(feature.column, bool(is_direct))
    if feature.kind == "number":
        return Threshold(feature.column, bool(is_direct), feature.in_units(level))
    codes = range(len(schema.columns[feature.column].categories or ()))
    return OneOf(feature.column, tuple(c for c in codes if (c == feature.value) == is_direct))


def _with_gaps(
    conditions: list[Condition], features: tuple[Feature, ...]
) -> Iterator[list[Condition]]:
    """Yield the branch, and a copy for each gap that the neuron lets through.

    The neuron reads a missing number as the column's median, whereas a threshold fails on it.
    """
    yield conditions
    with_gaps = {f.column for f in features if f.kind == "missing"}
    medians = {f.column: f.value for f in features if f.kind == "number" and f.column in with_gaps}
    for at, condition in enumerate(conditions):
        column = condition.column
        if column in medians and condition.membership(np.array([medians[column]]))[0]:
            yield [*conditions[:at], Missing(column), *conditions[at + 1 :]]


def _merge(conditions: list[Condition]) -> tuple[Condition, ...] | None:
    """Join a branch's conditions on each column. Return ``None`` if they cannot all hold."""
    merged: dict[int, Condition] = {}
    for condition in conditions:
        other = merged.setdefault(condition.column, condition)
        if isinstance(condition, OneOf) and isinstance(other, OneOf):
            codes = tuple(code for code in other.codes if code in condition.codes)
            if not codes:
                return None
            merged[condition.column] = replace(other, codes=codes)
        elif _implies(condition, other):
            merged[condition.column] = condition
        elif not _implies(other, condition):
            return None
    return tuple(merged.values())


def _covers(general: Rule, specific: Rule) -> bool:
    return general.label == specific.label and all(
        any(_implies(own, wanted) for own in specific.conditions) for wanted in general.conditions
    )


def _implies(premise: Condition, conclusion: Condition) -> bool:
    if premise.column != conclusion.column:
        return False
    match premise, conclusion:
        case Threshold(above=above, value=a), Threshold(value=b) if conclusion.above == above:
            return a >= b if above else a <= b
        case OneOf(codes=some), OneOf(codes=more):
            return set(some) <= set(more)
        case Threshold() | OneOf(), Missing(missing=False):
            return True
    return premise == conclusion
