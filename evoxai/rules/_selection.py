"""From a search's finalists to one rule base: exact scores, pruning and the front."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from evoxai._core.types import Floats
from evoxai.rules._front import Front
from evoxai.rules._inference import Membership, Rule, memberships_on, size, winners
from evoxai.rules._rule_base import RuleBase
from evoxai.tables._training import TrainingSet

Rules: TypeAlias = tuple[Rule, ...]

_ROUNDING = 1e-12
# Chance starts to matter below this many rows: at no error, and per unit of error.
_SMALL_TABLE, _NOISY_TABLE = 1_000, 40_000


@dataclass(frozen=True)
class Judge:
    """Scores rules on every training row, in float64. ``price`` is the cost of a condition."""

    data: TrainingSet
    price: float = 0.0

    def agreement(self, rules: Rules, membership: Membership | None = None) -> float:
        """Return the weighted share of rows that the rules, with their best default, get right."""
        tally = self._tally(rules, membership)
        return _agreement(rules, int(tally[-1].argmax()), tally)

    def finish(self, rules: Rules, default: int | None = None) -> tuple[RuleBase, float]:
        """Add the probabilities and, unless given, the best default. Also return the agreement."""
        tally, totals = self._tally(rules), self.data.class_totals
        if default is None:
            default = int((tally[-1] if tally[-1].any() else totals).argmax())
        # One average row, spread over the classes, keeps a small rule from claiming certainty.
        shares = tally + totals.sum() / len(self.data) / len(totals)
        for row, label in zip(shares, [*(rule.label for rule in rules), default], strict=True):
            row[label] = row.max() * (1 + 1e-9)  # A rule's own class must be the likeliest.
        shares /= shares.sum(axis=1, keepdims=True)
        rule_base = RuleBase(self.data.classes, self.data.schema, rules, default, shares)
        return rule_base, _agreement(rules, default, tally)

    def shrink(self, rules: Rules) -> Iterator[tuple[Rules, bool]]:
        """Remove the condition or rule that is missed least, again and again, down to none.

        Each step says whether the removal paid.
        """
        membership = cache(memberships_on(self.data.values))

        def merit(candidate: Rules) -> float:
            return self.agreement(candidate, membership) - self.price * size(candidate)

        current = merit(rules)
        while rules:
            best, rules = max(((merit(r), r) for r in _removals(rules)), key=lambda pair: pair[0])
            yield rules, best >= current - _ROUNDING
            current = best

    def prune(self, rules: Rules) -> Rules:
        """Remove each condition and rule that does not pay."""
        for smaller, paid in self.shrink(rules):
            if not paid:
                break
            rules = smaller
        return rules

    def choose(self, finalists: Iterable[Rules], *, prune: bool = True) -> tuple[RuleBase, Front]:
        """Return the best value for its size among the finalists, and their front."""
        scored = [self.finish(rules) for rules in dict.fromkeys([(), *finalists])]
        scored.sort(key=lambda pair: pair[0].n_conditions)
        best, _ = max(scored, key=lambda pair: pair[1] - self.price * pair[0].n_conditions)
        if prune:
            scored.insert(0, self.finish(self.prune(best._rules)))
            best = scored[0][0]
        return best, Front._of(scored)

    def _tally(self, rules: Sequence[Rule], membership: Membership | None = None) -> Floats:
        """Weigh the classes of the rows that each rule, and then the default rule, decides."""
        data, n_classes = self.data, len(self.data.classes)
        winner = winners(rules, membership or memberships_on(data.values), len(data))
        cells = winner * n_classes + data.labels
        tally = np.bincount(cells, data.weights, (len(rules) + 1) * n_classes)
        return tally.reshape(-1, n_classes).astype(float)


def _agreement(rules: Rules, default: int, tally: Floats) -> float:
    labels = [*(rule.label for rule in rules), default]
    return float(tally[range(len(tally)), labels].sum() / tally.sum())


def _removals(rules: Rules) -> Iterator[Rules]:
    for at, rule in enumerate(rules):
        yield rules[:at] + rules[at + 1 :]
        for gap in range(len(rule.conditions) if len(rule.conditions) > 1 else 0):
            shorter = replace(rule, conditions=rule.conditions[:gap] + rule.conditions[gap + 1 :])
            yield (*rules[:at], shorter, *rules[at + 1 :])


def condition_price(size_penalty: float, data: TrainingSet, error: float = 0.0) -> float:
    """Return what a condition must add to the agreement.

    The penalty shrinks where one class dominates, or no rule for a rare class would pay. It grows
    with what a condition can gain by chance: more, the fewer the rows and the higher the ``error``
    that good rules still make.
    """
    chance = np.sqrt((_SMALL_TABLE + _NOISY_TABLE * error) / len(data))
    return float(size_penalty * np.sqrt(data.balance) * max(1, chance))
