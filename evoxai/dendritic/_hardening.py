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
    rules = []
    for neuron in pruned.neurons:
        for w, q, connected in zip(neuron.w, neuron.q, neuron.connected, strict=True):
            conditions = [
                _condition(pruned.inputs.features[at], w[at] > 0, q[at] / w[at], pruned.schema)
                for at in np.flatnonzero(connected)
            ]
            for variant in _with_gaps(conditions, pruned.inputs.features):
                if merged := merge_by_column(variant):
                    rules.append(Rule(merged, neuron.label))
    return drop_subsumed(rules)


def _condition(feature: Feature, is_direct: bool, level: float, schema: Schema) -> Condition:
    if feature.kind == "missing":
        return Missing(feature.column, bool(is_direct))
    if feature.kind == "number":
        return Threshold(feature.column, ">" if is_direct else "<=", feature.in_units(level))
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
