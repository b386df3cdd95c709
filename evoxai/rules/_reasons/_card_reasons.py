"""The reasons of a scorecard: the points that each rule gave, or withheld."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Floats
from evoxai._tables import format_number
from evoxai.rules._model import AddingRules, format_label
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._reasons._weighing import CardWeighing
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
        if self._weighing.roles[rule, row]:
            return f"Against the answer, rule {number} gives {points}"
        return f"Rule {number} gives {points}"

    def _format_points(self, position: int, strength: float) -> str:
        """Format what a rule gives, such as ``+30 of its +40 points for decline``."""
        rule = self._model.rules[position]
        sign = "+" if rule.points > 0 else ""
        text = sign + format_number(rule.points)
        if strength == 0:
            text = f"none of its {text}"
        elif strength < 1:
            text = f"{sign}{briefly(rule.points * strength)} of its {text}"
        if rule.label is None:
            return text
        noun = "point" if abs(rule.points) == 1 else "points"
        return f"{text} {noun} for {self._labels[rule.label]}"

    @cached_property
    def _labels(self) -> list[str]:
        return [format_label(label) for label in self._model.classes]

    def _format_answer(self, row: int) -> str:
        if self._model.task.is_regression:
            return briefly(self._answers[row])
        return super()._format_answer(row)

    def _how_decided(self, row: int) -> str:
        card = self._model
        if card.task.is_regression:
            return f"The card starts from {format_number(card.base[0])}."
        totals = self._weighing.totals[:, row]
        if card.task.is_binary:
            return self._against_the_cut(totals[0])
        own = briefly(totals[self._weighing.answer[row]])
        runner_up = self._weighing.runner_up[row]
        other = briefly(totals[runner_up])
        return f"Its total is {own}, against {other} for {self._labels[runner_up]}."

    def _against_the_cut(self, total: float) -> str:
        card = self._model
        start = format_number(card.base[0])
        cut = format_number(card.cut)
        end = briefly(total)
        if end == cut:  # Rounding must not hide on which side the total lies.
            end = format_number(total + 0.0)
        [event] = card.scored
        if event == 0:  # A total on the cut gives the first class.
            side = "at least" if total >= card.cut else "below"
        else:
            side = "above" if total > card.cut else "not above"
        course = f"start at {start} and end at {end}, {side} {cut}"
        return f"The points for {format_label(card.event)} {course}.{cut_remark(card)}"


def cut_remark(card: AddingRules) -> str:
    """Say at what probability a card of two classes is cut, unless that is at even odds."""
    if not card.task.is_binary or card.cut == 0:
        return ""
    event = card.classes.tolist().index(card.event)
    probability = card.probabilities_of(np.array([[card.cut]]))[0, event]
    if card.threshold is not None:
        probability = card.threshold
    share = briefly(float(f"{100 * probability:.3g}"))
    return f" That cut is at a probability of {share}% for {format_label(card.event)}."
