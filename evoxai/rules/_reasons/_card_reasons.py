"""The reasons of a scorecard: the points that each rule gave, or withheld."""

from functools import cached_property

from evoxai._core.types import Floats
from evoxai._tables import format_number
from evoxai.rules._model import format_label
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._reasons._weighing import CardWeighing
from evoxai.rules._reasons._wording import WORDING, answer_digits, sides_of_the_cut
from evoxai.rules._text import ScorecardText, briefly


class CardReasons(Reasons):
    """The :class:`Reasons` of a scorecard."""

    _model: ScorecardText
    _weighing_kind = CardWeighing

    def _figures(self) -> dict[str, Floats]:
        points = self._model.contributions(self._values) + 0.0  # This turns -0.0 into 0.0.
        return super()._figures() | {"points": points}

    def _opening(self, rule: int, row: int) -> str:
        points = self._format_points(rule, self._strengths[rule, row])
        number = self._model.rule_numbers[rule]
        is_against = self._weighing.roles[rule, row]
        sentence = WORDING["gives_against" if is_against else "gives"]
        return sentence.format(number=number, points=points)

    def _format_points(self, position: int, strength: float) -> str:
        """Format what a rule gives, such as ``+30 of its +40 points for decline``."""
        rule = self._model.rules[position]
        sign = "+" if rule.points > 0 else ""
        points = sign + format_number(rule.points)
        if strength == 0:
            points = WORDING["none_of"].format(points=points)
        elif strength < 1:
            part = sign + briefly(rule.points * strength)
            points = WORDING["part_of"].format(part=part, points=points)
        if rule.label is None:
            return points
        sentence = WORDING["point_for" if abs(rule.points) == 1 else "points_for"]
        return sentence.format(points=points, label=self._labels[rule.label])

    @cached_property
    def _labels(self) -> list[str]:
        return [format_label(label) for label in self._model.classes]

    def _format_answer(self, row: int) -> str:
        if self._model.task.is_regression:
            return briefly(self._answers[row], answer_digits(self._model))
        return super()._format_answer(row)

    def _how_decided(self, row: int) -> str:
        card = self._model
        if card.task.is_regression:
            return WORDING["starts_from"].format(start=format_number(card.base[0]))
        totals = self._weighing.totals[:, row]
        if card.task.is_binary:
            return self._against_the_cut(totals[0], is_event=self._answers[row] == card.event)
        runner_up = self._weighing.runner_up[row]
        return WORDING["leads"].format(
            own=briefly(totals[self._weighing.answer[row]]),
            other=briefly(totals[runner_up]),
            label=self._labels[runner_up],
        )

    def _against_the_cut(self, total: float, is_event: bool) -> str:
        card = self._model
        cut = format_number(card.cut)
        end = briefly(total)
        if end == cut:  # Rounding must not hide on which side the total lies.
            end = format_number(total + 0.0)
        event_side, other_side = sides_of_the_cut(card)
        return WORDING["against_the_cut"].format(
            label=format_label(card.event),
            start=format_number(card.base[0]),
            end=end,
            side=event_side if is_event else other_side,
            cut=cut,
        )
