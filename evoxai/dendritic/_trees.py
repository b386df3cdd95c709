"""From a pruned neuron to its final trees, and the smaller ones of their front."""

from dataclasses import dataclass, replace

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._learning import (
    WIDE_SPREAD,
    Selector,
    are_supported,
    beats_chance,
    cut_down,
    least_support,
    make_queries,
    order_by_precision,
    round_thresholds,
    scaled_penalty,
    spread_origins,
)
from evoxai._learning._rule_search import tune
from evoxai._tables import TrainingSet
from evoxai.dendritic._hardening import harden
from evoxai.dendritic._neuron import DendriticModel
from evoxai.dendritic._rarity import is_of_rare_class
from evoxai.rules import Front, RuleBase
from evoxai.rules._model import Rules, memberships_on, size

_MAX_ROWS = 8_000
_MAX_HURRIED_ROWS = 1_000  # When time is up, fewer must do.
_IMITATION_ROWS = 8_000  # enough to place a threshold between the real rows
_LABEL_SHARE = 0.1  # Among thresholds that follow the neuron equally well, the labels decide.
_RARE_LABEL_SHARE = 0.7  # A neuron draws a rare class too narrowly, so the labels can outvote it.
# size_penalty is in units of loss, and a condition's penalty in agreement. With more classes, a
# condition concerns fewer of the rows.
_BINARY_AGREEMENT_PER_LOSS = 1.4
_MULTICLASS_AGREEMENT_PER_LOSS = 0.8
_MAX_SIZE_TO_SHRINK = 60  # Shrinking takes time cubic in the size.
_HURRIED_CONDITIONS = 4  # per rule


@dataclass(frozen=True)
class TreeLimits:
    """An estimator's settings for the size of the trees."""

    size_penalty: float
    max_total_conditions: int | None = None
    min_support: float | None = None

    def is_too_large(self, rules: Rules) -> bool:
        """Tell whether rules have more conditions than the stated size."""
        return self.max_total_conditions is not None and size(rules) > self.max_total_conditions


def published_trees(pruned: DendriticModel, data: TrainingSet, limits: TreeLimits) -> RuleBase:
    """Harden the branches as they are."""
    rules = round_thresholds(order_by_precision(harden(pruned), data), data)
    default = None
    if data.task.is_binary:
        # The paper's ELSE is the first class, unless a branch has no synapse and always fires.
        has_synapse = pruned.neurons[0].connected.any(axis=1)
        default = 0 if has_synapse.all() else 1
    limited = _shrink_to_fit(rules, Selector(data), limits)
    if limits.min_support is not None:
        limited = _drop_thin_rules(limited, data, limits)
    if limited != rules:
        return Selector(data).finish(limited)
    return Selector(data).finish(rules, default)


def tuned_trees(
    pruned: DendriticModel,
    data: TrainingSet,
    limits: TreeLimits,
    rng: np.random.Generator,
    control: SearchControl,
) -> RuleBase:
    """Harden the branches, move their thresholds to follow the neuron, and drop what is idle."""
    sample = _sample(data, rng, control)
    rate = _BINARY_AGREEMENT_PER_LOSS if data.task.is_binary else _MULTICLASS_AGREEMENT_PER_LOSS
    penalty = scaled_penalty(limits.size_penalty * rate, sample)
    rules = order_by_precision(harden(pruned), sample)
    if control.should_stop():  # An unfinished neuron still has hundreds of idle synapses.
        rules = round_thresholds(cut_down(rules, sample, penalty, _HURRIED_CONDITIONS), sample)
        rules = _shrink_to_fit(rules, Selector(sample), limits)
        return Selector(sample).finish(_drop_thin_rules(rules, sample, limits))
    if rules:
        selector = Selector(_imitation_rows(pruned, sample, rng), penalty)
        rules = tune(_with_a_rival_default(rules, selector, rng), selector, rng)
        if limits.is_too_large(rules):
            rules = _shrink_to_fit(rules, selector, limits)
            rules = tune(rules, selector, rng) if rules else ()
        if size(rules) <= _MAX_SIZE_TO_SHRINK:
            rules = selector.prune(rules)
    rules = _drop_thin_rules(rules, data, limits)
    if limits.size_penalty and not beats_chance(rules, data):
        rules = ()
    return Selector(data).finish(rules)


def front_of(
    trees: RuleBase,
    neuron: DendriticModel,
    data: TrainingSet,
    rng: np.random.Generator,
    control: SearchControl,
) -> Front:
    """Shrink the trees step by step, and score each size against the neuron."""
    sample = _sample(data, rng, control)
    imitated = replace(sample, labels=neuron.probabilities(sample.values).argmax(axis=1))
    smaller: list[Rules] = [()]
    if not control.should_stop() and trees.n_conditions <= _MAX_SIZE_TO_SHRINK:
        smaller += [step for step, _ in Selector(imitated).shrink(trees.rules)]
    members = [trees, *map(Selector(sample).finish, smaller)]
    return Front.measure(members, sample if data.is_imitation else imitated)


def _with_a_rival_default(rules: Rules, selector: Selector, rng: np.random.Generator) -> Rules:
    """Widen rules that leave so many rows over that the default is their own class.

    Tuning would drop them all as idle. With the classes weighed alike, the default is another.
    """
    if {rule.label for rule in rules} != {selector.finish(rules).default}:
        return rules
    data = selector.data
    balanced = replace(data, weights=data.weights / data.class_totals[data.labels])
    return tune(rules, replace(selector, data=balanced), rng) or rules


def _shrink_to_fit(rules: Rules, selector: Selector, limits: TreeLimits) -> Rules:
    """Remove conditions until the stated size holds. Of a great many, whole rules go first."""
    while limits.is_too_large(rules) and size(rules) > _MAX_SIZE_TO_SHRINK:
        rules = _without_worst_rule(rules, selector)
    steps = selector.shrink(rules)
    while limits.is_too_large(rules):
        rules, _ = next(steps)
    return rules


def _drop_thin_rules(rules: Rules, data: TrainingSet, limits: TreeLimits) -> Rules:
    """Drop, from the last, each rule that decides too few real rows or changes no answer."""
    if limits.min_support == 0:
        return rules
    selector = Selector(data)
    least = least_support(limits.min_support, data)
    while rules:
        default = selector.finish(rules).default
        is_supported = are_supported(rules, default, data, memberships_on(data.values), least)
        if is_supported.all():
            break
        last = np.flatnonzero(~is_supported)[-1]
        rules = rules[:last] + rules[last + 1 :]
    return rules


def _without_worst_rule(rules: Rules, selector: Selector) -> Rules:
    fewer = [rules[:at] + rules[at + 1 :] for at in range(len(rules))]
    return max(fewer, key=selector.merit)


def _sample(data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> TrainingSet:
    if control.should_stop():
        return data.sample(_MAX_HURRIED_ROWS, rng)
    return data.sample(_MAX_ROWS, rng)


def _imitation_rows(
    neuron: DendriticModel, data: TrainingSet, rng: np.random.Generator
) -> TrainingSet:
    """Add made-up rows that the neuron labels, so that thresholds follow it between the rows."""
    origins = spread_origins(len(data), max(len(data), _IMITATION_ROWS), rng)
    values = make_queries(data.schema, data.values, origins, rng, WIDE_SPREAD)
    weights = data.weights[origins] * data.weights.sum() / data.weights[origins].sum()
    label_share = _RARE_LABEL_SHARE if is_of_rare_class(data).any() else _LABEL_SHARE
    return TrainingSet(
        data.schema,
        data.classes,
        values=np.hstack([data.values, values]),
        labels=np.append(data.labels, neuron.probabilities(values).argmax(axis=1)),
        weights=np.append(data.weights * label_share, weights * (1 - label_share)),
        counts=np.append(data.counts, np.ones(len(origins))),
        real_counts=np.append(data.real_counts, np.zeros(len(origins))),
    )
