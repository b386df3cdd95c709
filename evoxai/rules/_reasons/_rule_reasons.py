"""The reasons of competing rules: which held, and which were missed."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Floats
from evoxai.rules._model import CompetingRules, format_label
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._reasons._weighing import AGREES, DECIDES, MISSED, OVERRULED, RuleWeighing
from evoxai.rules._reasons._wording import WORDING
from evoxai.rules._text import percent

_OPENINGS = {
    DECIDES: WORDING["decides"],
    AGREES: WORDING["agrees"],
    MISSED: WORDING["missed"],
    OVERRULED: WORDING["overruled"],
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
        holds = WORDING["holds"]
        if strength < 1:
            holds = WORDING["holds_in_part"].format(strength=percent(strength))
        opening = _OPENINGS[self._weighing.roles[rule, row]]
        return opening.format(number=rule + 1, label=self._outcomes[rule], holds=holds)

    @cached_property
    def _outcomes(self) -> list[str]:
        return [format_label(outcome) for outcome in self._model.outcomes]

    def _how_decided(self, row: int) -> str:
        winner = self._weighing.winner[row]
        if winner == self._model.n_rules:
            return WORDING["default_decides"]
        if self._model.is_fuzzy:
            return WORDING["strongest_decides"].format(number=winner + 1)
        return WORDING["first_decides"].format(number=winner + 1)
