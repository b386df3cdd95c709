"""The reasons of competing rules: which held, and which were missed."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Floats
from evoxai.rules._model import CompetingRules, format_label
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._reasons._weighing import AGREES, DECIDES, MISSED, OVERRULED, RuleWeighing
from evoxai.rules._text import percent

_VERBS = {
    DECIDES: "{holds}",
    AGREES: "also {holds}",
    MISSED: "does not hold",
    OVERRULED: "{holds}, but is overruled",
}


class RuleReasons(Reasons):
    """The :class:`Reasons` of a rule base."""

    _model: CompetingRules
    _weighing_kind = RuleWeighing

    @cached_property
    def _probability(self) -> Floats:
        if not self._model.has_probabilities:
            return np.full(len(self._answers), np.nan)
        return super()._probability

    def _opening(self, rule: int, row: int) -> str:
        strength = self._strengths[rule, row]
        holds = "holds"
        if strength < 1:
            holds = f"holds at {percent(strength)}"
        verb = _VERBS[self._weighing.roles[rule, row]].format(holds=holds)
        return f"Rule {rule + 1} (for {self._outcomes[rule]}) {verb}"

    @cached_property
    def _outcomes(self) -> list[str]:
        return [format_label(outcome) for outcome in self._model.outcomes]

    def _how_decided(self, row: int) -> str:
        winner = self._weighing.winner[row]
        if winner == self._model.n_rules:
            return "No rule holds, so ELSE decides."
        if self._model.is_fuzzy:
            return f"Rule {winner + 1} decides, as the strongest."
        return f"Rule {winner + 1} decides, as the first that holds."
