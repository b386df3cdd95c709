"""From a pruned neuron to crisp rules: one for each branch."""

from collections.abc import Iterator

import numpy as np

from evoxai._learning import drop_subsumed, merge_by_column
from evoxai._tables import Feature, Schema
from evoxai.dendritic._neuron import DendriticModel
from evoxai.rules._model import Condition, Missing, OneOf, Rule, Rules, Threshold


def harden(pruned: DendriticModel) -> Rules:
    """Turn each synapse into a step at ``q / w``, in its column's own units.

    A branch that would always fire has no conditions and gives no rule.
    """
    features = pruned.inputs.features
    rules = []
    for neuron in pruned.neurons:
        for w, q, connected in zip(neuron.w, neuron.q, neuron.connected, strict=True):
            conditions = [
                _condition(features[at], bool(w[at] > 0), q[at] / w[at], pruned.schema)
                for at in np.flatnonzero(connected)
            ]
            for variant in [conditions, *_for_missing_values(conditions, features)]:
                merged = merge_by_column(variant)
                if merged:
                    rules.append(Rule(merged, neuron.label))
    return drop_subsumed(rules)


def _condition(feature: Feature, is_direct: bool, level: float, schema: Schema) -> Condition:
    """Say where a synapse is open: above ``level`` if it is direct, and else up to it."""
    if feature.kind == "missing":
        return Missing(feature.column, is_direct)
    if feature.kind == "number":
        return Threshold(feature.column, ">" if is_direct else "<=", feature.in_units(level))
    if is_direct:
        return OneOf(feature.column, (int(feature.value),))
    codes = range(len(schema.columns[feature.column].categories or ()))
    return OneOf(feature.column, tuple(code for code in codes if code != feature.value))


def _for_missing_values(
    conditions: list[Condition], features: tuple[Feature, ...]
) -> Iterator[list[Condition]]:
    """Yield a copy of the branch for each missing value that the neuron lets through.

    The neuron reads a missing number as the column's median, whereas a threshold fails on it.
    """
    incomplete = {feature.column for feature in features if feature.kind == "missing"}
    medians = {feature.column: feature.value for feature in features if feature.kind == "number"}
    for at, condition in enumerate(conditions):
        column = condition.column
        if column not in incomplete or column not in medians:
            continue
        if condition.membership(np.array([medians[column]]))[0]:
            yield [*conditions[:at], Missing(column), *conditions[at + 1 :]]
