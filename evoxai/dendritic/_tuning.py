"""The last pass over crisp rules: their order, their thresholds and their size."""

from dataclasses import replace

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.dendritic._hardening import drop_subsumed
from evoxai.dendritic._neuron import DendriticModel
from evoxai.rules._conditions import Threshold
from evoxai.rules._inference import Rule, memberships_on, winners
from evoxai.rules._selection import Judge, Rules
from evoxai.tables._rounding import roundest
from evoxai.tables._training import TrainingSet

_SLACK = 1e-9
_IMITATION_ROWS, _SWAP, _LABEL_SHARE = 3_000, 0.2, 0.1


def imitation_rows(
    neuron: DendriticModel, data: TrainingSet, rng: np.random.Generator
) -> TrainingSet:
    """Return what the trees should agree with: mostly the neuron, and a little the labels.

    The neuron answers on copies of the rows in which some cells come from other rows, so that the
    thresholds follow it between the training rows too.
    """
    n_copies = max(1, _IMITATION_ROWS // len(data))
    donors = rng.integers(len(data), size=(len(data.values), n_copies * len(data)))
    is_swapped = rng.random(donors.shape) < _SWAP
    values = np.where(
        is_swapped, np.take_along_axis(data.values, donors, 1), np.tile(data.values, n_copies)
    )
    weights = np.tile(data.weights, n_copies) * (1 - _LABEL_SHARE) / n_copies
    return replace(
        data,
        values=np.hstack([data.values, values]),
        labels=np.append(data.labels, neuron._probabilities(values).argmax(axis=1)),
        weights=np.append(data.weights * _LABEL_SHARE, weights),
    )


def tune(rules: Rules, judge: Judge) -> Rules:
    """Move thresholds and remove what does not pay, twice over."""
    for _ in range(2):
        rules = place_thresholds(rules, judge.data, judge.finish(rules)[0]._default)
        rules = judge.prune(drop_subsumed(rules))
    return rules


def order_by_precision(rules: Rules, data: TrainingSet) -> Rules:
    """Put the most precise rule first, so that it settles rows that several classes claim."""
    membership = memberships_on(data.values)

    def error_rate(rule: Rule) -> float:
        claimed = rule.strength(membership) * data.weights
        return claimed[data.labels != rule.label].sum() / max(claimed.sum(), _SLACK)

    return tuple(sorted(rules, key=error_rate))


def place_thresholds(rules: Rules, data: TrainingSet, default: int | None) -> Rules:
    """Round each threshold between two training values.

    Given the ``default`` class, first move it to where the rules agree most with the labels.
    """
    placed = list(rules)
    for at, rule in enumerate(rules):
        for slot, condition in enumerate(rule.conditions):
            if isinstance(condition, Threshold):
                cells, conditions = data.values[condition.column], placed[at].conditions
                if default is not None:
                    condition = _move(condition, cells, _gains(placed, at, slot, data, default))
                conditions = (*conditions[:slot], _round(condition, cells), *conditions[slot + 1 :])
                placed[at] = replace(rule, conditions=conditions)
    return tuple(placed)


def _gains(rules: list[Rule], at: int, slot: int, data: TrainingSet, default: int) -> Floats:
    """Return what each row adds to the agreement if one condition holds on it rather than fails."""
    labels = np.array([*(rule.label for rule in rules), default])
    membership, tested = memberships_on(data.values), rules[at].conditions[slot]

    def is_right(degree: float) -> Booleans:
        forced = replace(tested)  # A copy, because another rule may hold an equal condition.
        conditions = tuple(forced if c is tested else c for c in rules[at].conditions)
        trial = [*rules[:at], replace(rules[at], conditions=conditions), *rules[at + 1 :]]
        winner = winners(
            trial, lambda c: np.full(len(data), degree) if c is forced else membership(c), len(data)
        )
        return labels[winner] == data.labels

    return data.weights * is_right(1.0) - data.weights * is_right(0.0)


def _move(condition: Threshold, cells: Floats, gains: Floats) -> Threshold:
    """Take the best threshold; among equals, the one nearest to the neuron's own."""
    present = ~np.isnan(cells)
    values, group = np.unique(cells[present], return_inverse=True)
    if len(values) < 2:
        return condition
    up_to = np.cumsum(np.bincount(group, gains[present]))[:-1]
    merit = -up_to if condition.above else up_to
    best = np.flatnonzero(merit >= merit.max() - _SLACK * np.abs(gains).max())
    own = np.searchsorted(values, condition.value, side="right") - 1
    return replace(condition, value=float(values[best[np.abs(best - own).argmin()]]))


def _round(condition: Threshold, cells: Floats) -> Threshold:
    below, above = cells[cells <= condition.value], cells[cells > condition.value]
    if not (len(below) and len(above)):
        return condition
    low, high = below.max(keepdims=True), above.min(keepdims=True)
    margin = (high - low) / 4  # The middle of the gap is safest for new rows.
    is_whole = high - low == 1 and low % 1 == 0
    return replace(
        condition, value=float((low if is_whole else roundest(low + margin, high - margin))[0])
    )
