"""The part that each rule plays in each answer, in numbers. All have the shape (rules, rows)."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Booleans, Floats, Integers
from evoxai.rules._model import AddingRules, CompetingRules, ReadableModel
from evoxai.rules._reasons._grounds import DECIDING_WEIGHT
from evoxai.rules._text import ScorecardText

NO_RULE = -1
# The role that a competing rule plays for a row, in the order of the reasons.
DECIDES, AGREES, MISSED, OVERRULED = range(4)


class Weighing:
    """Which rules are reasons for some encoded rows, and in what order."""

    def __init__(self, model: ReadableModel, values: Floats) -> None:
        self.strengths = model.strengths(values)

    @cached_property
    def ranking(self) -> Integers:
        """Each row's rules by rank, then ``NO_RULE``, with the shape (rows, rules).

        The earlier rule leads on a tie.
        """
        is_reason = self._is_reason()
        keys = [~is_reason, *self._sort_keys()]
        order = np.lexsort(keys[::-1], axis=0)  # NumPy takes the main key last.
        is_ranked = np.take_along_axis(is_reason, order, axis=0)
        return np.where(is_ranked, order, NO_RULE).T

    def held_and_missed(self) -> tuple[Floats, Floats]:
        """Return the two weights that ``_grounds.py`` passes on to columns."""
        raise NotImplementedError

    def _is_reason(self) -> Booleans:
        raise NotImplementedError

    def _sort_keys(self) -> list[np.ndarray]:
        """Return the keys, the main one first. The lowest ranks first."""
        raise NotImplementedError


class RuleWeighing(Weighing):
    """The weighing of competing rules, with each row's ``winner`` and each rule's ``roles``."""

    def __init__(self, model: CompetingRules, values: Floats) -> None:
        super().__init__(model, values)
        self._rules = model.rules
        self._values = values
        self.winner = model.winners(values)
        positions = np.arange(model.n_rules)[:, None]
        is_rival = model.labels[: model.n_rules, None] != model.labels[self.winner]
        cases = [positions == self.winner, self.strengths == 0, is_rival]
        self.roles = np.select(cases, [DECIDES, MISSED, OVERRULED], default=AGREES)
        winner_can_be_beaten = self.strengths.max(axis=0, initial=0) < 1
        self._could_have_won = is_rival & ((positions < self.winner) | winner_can_be_beaten)

    def held_and_missed(self) -> tuple[Floats, Floats]:
        """Count the deciding rule, and then each missed rival: the shorter, the more."""
        lengths = np.array([len(rule.conditions) for rule in self._rules])
        held = np.where(self.roles == DECIDES, DECIDING_WEIGHT, 0.0)
        missed = np.where(self._could_have_won & (self.roles == MISSED), 1 / lengths[:, None], 0.0)
        return held, missed

    def _is_reason(self) -> Booleans:
        return (self.strengths > 0) | self._could_have_won

    def _sort_keys(self) -> list[np.ndarray]:
        n_failed = np.zeros(self.strengths.shape, dtype=int)
        for position, rule in enumerate(self._rules):
            for condition in rule.conditions:
                fails = condition.membership(self._values[condition.column]) == 0
                n_failed[position, fails] += 1
        return [self.roles, -self.strengths, n_failed]


class CardWeighing(Weighing):
    """The weighing of a scorecard's rules.

    For classes, ``answer`` and ``runner_up`` are positions in them. ``roles`` is true where a rule
    gives at least half its points against the answer.
    """

    def __init__(self, model: AddingRules, values: Floats) -> None:
        super().__init__(model, values)
        self._is_numeric = model.task.is_regression
        self.totals = model.totals(values)
        # A stake is what a rule, if it held fully, would add to the lead over the runner-up.
        self._stakes = np.zeros(self.strengths.shape)
        if self._is_numeric:
            for position, rule in enumerate(model.rules):
                self._stakes[position] = abs(rule.points)
        else:
            every_total = model.class_totals(self.totals, model.cut)
            self.answer, self.runner_up = np.argsort(-every_total, axis=0, kind="stable")[:2]
            for position, rule in enumerate(model.rules):
                self._stakes[position, self.answer == rule.label] = rule.points
                self._stakes[position, self.runner_up == rule.label] = -rule.points
        self.roles = (self._stakes < 0) & (self.strengths >= 0.5)

    def held_and_missed(self) -> tuple[Floats, Floats]:
        """Return the points that each rule gives to the answer, and withholds from its rival."""
        held = self._stakes * self.strengths
        if self._is_numeric:
            return held, np.zeros(held.shape)
        return held, -self._stakes * (1 - self.strengths)

    @cached_property
    def _weights(self) -> Floats:
        held, missed = self.held_and_missed()
        is_withheld = (self._stakes < 0) & ~self.roles
        return np.abs(np.where(is_withheld, missed, held))

    def _is_reason(self) -> Booleans:
        if self._is_numeric:
            return np.ones(self.strengths.shape, dtype=bool)
        return self._weights > 0

    def _sort_keys(self) -> list[np.ndarray]:
        return [self.roles, -self._weights, -np.abs(self._stakes)]


def leading_card_rules(card: ScorecardText, values: Floats) -> Integers:
    """Return the number of the first-ranked rule for each encoded row; 0 if it has no reason."""
    if card.n_rules == 0 or values.shape[1] == 0:
        return np.zeros(values.shape[1], dtype=int)
    first = CardWeighing(card, values).ranking[:, 0]
    return np.where(first == NO_RULE, 0, np.array(card.rule_numbers)[first])
