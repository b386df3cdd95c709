"""The reasons of competing rules: which held, and which were missed."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Booleans, Floats, Integers
from evoxai.rules._model import CompetingRules, format_label
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._text import percent

# The role that a rule plays for a row, in the order of the reasons.
DECIDES, AGREES, MISSED, OVERRULED = range(4)
_VERBS = {
    DECIDES: "{holds}",
    AGREES: "also {holds}",
    MISSED: "does not hold",
    OVERRULED: "{holds}, but is overruled",
}


class RuleReasons(Reasons):
    """The :class:`Reasons` of a rule base."""

    _model: CompetingRules

    @cached_property
    def _winner(self) -> Integers:
        return self._model.winners(self._values)

    @cached_property
    def _is_rival(self) -> Booleans:
        """Whether a rule is for another class than a row's, with the shape (rules, rows)."""
        labels = self._model.labels
        return labels[: self._model.n_rules, None] != labels[self._winner]

    @cached_property
    def _roles(self) -> Integers:
        is_winner = np.arange(self._model.n_rules)[:, None] == self._winner
        cases = [is_winner, self._strengths == 0, self._is_rival]
        return np.select(cases, [DECIDES, MISSED, OVERRULED], default=AGREES)

    @cached_property
    def _probability(self) -> Floats:
        if not self._model.schema.complete:  # Written rules were never measured on rows.
            return np.full(len(self._winner), np.nan)
        return self._model.shares[self._winner, self._model.labels[self._winner]]

    def _is_reason(self) -> Booleans:
        is_before_winner = np.arange(self._model.n_rules)[:, None] < self._winner
        winner_can_be_beaten = self._strengths.max(axis=0, initial=0) < 1
        could_have_won = self._is_rival & (is_before_winner | winner_can_be_beaten)
        return (self._strengths > 0) | could_have_won

    def _sort_keys(self) -> list[np.ndarray]:
        return [self._roles, -self._strengths, self._count_failed_conditions()]

    def _count_failed_conditions(self) -> Integers:
        counts = np.zeros(self._strengths.shape, dtype=int)
        for position, rule in enumerate(self._model.rules):
            for condition in rule.conditions:
                fails = condition.membership(self._values[condition.column]) == 0
                counts[position, fails] += 1
        return counts

    def _opening(self, rule: int, row: int) -> str:
        strength = self._strengths[rule, row]
        holds = "holds"
        if strength < 1:
            holds = f"holds at {percent(strength)}"
        verb = _VERBS[self._roles[rule, row]].format(holds=holds)
        return f"Rule {rule + 1} (for {self._outcomes[rule]}) {verb}"

    @cached_property
    def _outcomes(self) -> list[str]:
        return [format_label(outcome) for outcome in self._model.outcomes]

    def _how_decided(self, row: int) -> str:
        winner = self._winner[row]
        if winner == self._model.n_rules:
            return "No rule holds, so ELSE decides."
        if self._model.is_fuzzy:
            return f"Rule {winner + 1} decides, as the strongest."
        return f"Rule {winner + 1} decides, as the first that holds."
