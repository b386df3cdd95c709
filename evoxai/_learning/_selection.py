"""From a search's finalists to one rule base: exact scores, pruning and the choice of size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning._category_penalty import category_penalty
from evoxai._tables import TrainingSet
from evoxai.rules import RuleBase
from evoxai.rules._model import Membership, Rules, favouring, memberships_on, size, winners

_ROUNDING = 1e-12
_CACHED_CELLS = 2**24
LARGE_CLASS = 0.1  # A class with this share of the rows must not be given up for size:
LEAST_RECALL = 0.5  # the rules must catch this much of it or, if no larger ones do by far,
_OF_THE_BEST = 0.8  # this part of what those catch. On labels, which are noisy, half as much.
# A fuzzy rule's line starts with IF, so it must be right more often than not when read alone. On a
# task so hard that all rules together are not, it must reach this share of their agreement.
LEAST_PRECISION_ALONE, ALONE_SHARE = 0.55, 0.7
MISLEADING_COST = 4  # per row by which it falls short: more than the rule could gain on them
RULE_SHARE = 0.1  # of a condition, for each rule: enough to prefer fewer lines of the same size


@dataclass(frozen=True)
class Selector:
    """Scores rules on every row, in float64.

    ``price`` is the cost of a condition, and ``plain_weight`` the part of the agreement that is
    the plain reading's.
    """

    data: TrainingSet
    price: float = 0.0
    plain_weight: float = 0.0

    def agreement(self, rules: Rules) -> float:
        """Return the weighted share of rows that the rules, with their best default, get right."""
        tally = self._blended_tally(rules)
        right = tally[range(len(rules)), [rule.label for rule in rules]].sum() + tally[-1].max()
        return float(right / tally.sum())

    def merit(self, rules: Rules) -> float:
        """Return the agreement less the price of the rules' size."""
        agreement = self.agreement(rules)
        conditions = (condition for rule in rules for condition in rule.conditions)
        lists = category_penalty(conditions, self.data, self.price, 1 - agreement)
        merit = agreement - (
            self.price * (size(rules) + RULE_SHARE * len(rules)) + lists if self.price else 0
        )
        is_fuzzy = any(rule.plain() != rule for rule in rules)
        return (
            merit - self._misleading(rules, agreement) if is_fuzzy and self.plain_weight else merit
        )

    def finish(self, rules: Rules, default: int | None = None) -> RuleBase:
        """Add the probabilities and, unless given, the best default."""
        data = self.data
        if default is None:
            left_over = self._blended_tally(rules)[-1]
            default = int((left_over if left_over.any() else data.class_totals).argmax())
        # One average row, spread over the classes, keeps a small rule from claiming certainty.
        shares = self._tally(rules) + data.weights.sum() / data.sample_size / len(data.classes)
        shares /= shares.sum(axis=1, keepdims=True)
        labels = [*(rule.label for rule in rules), default]
        return RuleBase(data.classes, data.schema, rules, default, favouring(labels, shares))

    def shrink(self, rules: Rules) -> Iterator[tuple[Rules, bool]]:
        """Remove the condition or rule that is missed least, again and again, down to none.

        Each step says whether the removal paid.
        """
        current = self.merit(rules)
        while rules:
            best, rules = max(((self.merit(r), r) for r in _removals(rules)), key=lambda p: p[0])
            yield rules, best >= current - _ROUNDING
            current = best

    def prune(self, rules: Rules) -> Rules:
        """Remove each condition and rule that does not pay."""
        wanted = np.minimum(self._recalls(rules), self._least_recalls(np.ones(1)))
        for smaller, paid in self.shrink(rules):
            if not paid or (self._recalls(smaller) < wanted).any():
                break
            rules = smaller
        return rules

    def choose(self, finalists: Iterable[Rules]) -> Rules:
        """Return the best value for its size, among those that give up on no large class."""
        merits = {rules: self.merit(rules) for rules in sorted([(), *finalists], key=size)}
        # Labels may be noise, which rules that are worse value than none at all have only fitted.
        credible = [r for r in merits if self.data.is_imitation or merits[r] >= merits[()]]
        wanted = self._least_recalls(np.max([self._recalls(r) for r in credible], axis=0))
        return max(credible, key=lambda r: (-(self._recalls(r) < wanted).sum(), merits[r]))

    def _misleading(self, rules: Rules, agreement: float) -> float:
        """Return the cost of rules that are too often wrong when each is read alone."""
        least, shortfall = min(LEAST_PRECISION_ALONE, ALONE_SHARE * agreement), 0.0
        for rule in rules:
            holds = self._tally((rule.plain(),))[0]
            shortfall += max(least * holds.sum() - holds[rule.label], 0)
        return MISLEADING_COST * shortfall / self.data.weights.sum()

    def _recalls(self, rules: Rules) -> Floats:
        tally = self._tally(rules)
        labels = [*(rule.label for rule in rules), int(tally[-1].argmax())]
        caught = np.bincount(labels, tally[range(len(tally)), labels], len(self.data.classes))
        return caught / np.maximum(self.data.class_totals, _ROUNDING)

    def _least_recalls(self, best: Floats) -> Floats:
        counts = np.bincount(self.data.labels, self.data.real_counts, len(self.data.classes))
        wanted = np.minimum(LEAST_RECALL, _OF_THE_BEST * best) / (2 - self.data.is_imitation)
        return wanted * (counts >= LARGE_CLASS * counts.sum())

    @cached_property
    def _membership(self) -> Membership:
        return lru_cache(_CACHED_CELLS // len(self.data))(memberships_on(self.data.values))

    def _blended_tally(self, rules: Rules) -> Floats:
        tally, plain = self._tally(rules), tuple(rule.plain() for rule in rules)
        if not self.plain_weight or plain == rules:
            return tally
        return tally + self.plain_weight * (self._tally(plain) - tally)

    def _tally(self, rules: Rules) -> Floats:
        """Weigh the classes of the rows that each rule, and then the default rule, decides."""
        if rules not in self._tallies:
            data, n_classes = self.data, len(self.data.classes)
            cells = winners(rules, self._membership, len(data)) * n_classes + data.labels
            tally = np.bincount(cells, data.weights, (len(rules) + 1) * n_classes)
            self._tallies[rules] = tally.reshape(-1, n_classes).astype(float)
        return self._tallies[rules]

    @cached_property
    def _tallies(self) -> dict[Rules, Floats]:
        return {}


def _removals(rules: Rules) -> Iterator[Rules]:
    for at, rule in enumerate(rules):
        yield rules[:at] + rules[at + 1 :]
        for gap in range(len(rule.conditions) if len(rule.conditions) > 1 else 0):
            shorter = replace(rule, conditions=rule.conditions[:gap] + rule.conditions[gap + 1 :])
            yield (*rules[:at], shorter, *rules[at + 1 :])
