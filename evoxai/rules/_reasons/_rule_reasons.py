"""The reasons of competing rules: which held, and which were missed."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Booleans, Floats, Integers
from evoxai.rules._model import CompetingRules, format_label, memberships_on
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._text import percent

# The part that a rule plays for a row, in the order of the reasons.
DECIDES, AGREES, MISSED, OVERRULED = range(4)


class RuleReasons(Reasons):
    """The :class:`Reasons` of a rule base."""

    _model: CompetingRules

    @cached_property
    def _winner(self) -> Integers:
        return self._model.winners(self._values)

    @cached_property
    def _is_rival(self) -> Booleans:
        labels = self._model.labels
        return labels[:-1, None] != labels[self._winner]

    @cached_property
    def _parts(self) -> Integers:
        is_winner = np.arange(self._model.n_rules)[:, None] == self._winner
        cases = [is_winner, self._strengths == 0, self._is_rival]
        return np.select(cases, [DECIDES, MISSED, OVERRULED], AGREES)

    @cached_property
    def _probability(self) -> Floats:
        shares = self._model.shares[self._winner, self._model.labels[self._winner]]
        return shares if self._model.schema.complete else np.full(len(shares), np.nan)

    def _order(self) -> tuple[Booleans, list[Floats]]:
        strengths, membership = self._strengths, memberships_on(self._values)
        is_earlier = np.arange(self._model.n_rules)[:, None] < self._winner
        could_win = is_earlier | (strengths.max(axis=0, initial=0) < 1)
        n_failed = np.reshape(
            [sum(membership(c) == 0 for c in rule.conditions) for rule in self._model.rules],
            strengths.shape,
        )
        return (strengths > 0) | (self._is_rival & could_win), [self._parts, -strengths, n_failed]

    def _case(self, rule: int, rows: Integers) -> Floats:
        return 2 * self._parts[rule, rows] + self._strengths[rule, rows]

    def _opening(self, rule: int, row: int) -> str:
        strength = self._strengths[rule, row]
        holds = "holds" if strength == 1 else f"holds at {percent(strength)}"
        verb = (holds, f"also {holds}", "does not hold", f"{holds}, but is overruled")
        return f"Rule {rule + 1} (for {self._outcomes[rule]}) {verb[self._parts[rule, row]]}"

    @cached_property
    def _outcomes(self) -> list[str]:
        return list(map(format_label, self._model.outcomes))

    def _grounds(self, row: int) -> str:
        if self._winner[row] == self._model.n_rules:
            return "No rule holds, so ELSE decides."
        rank = "strongest" if self._model.is_fuzzy else "first that holds"
        return f"Rule {self._winner[row] + 1} decides, as the {rank}."
