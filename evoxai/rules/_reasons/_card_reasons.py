"""The reasons of a scorecard: the points that each rule gave, or withheld."""

from functools import cached_property

import numpy as np

from evoxai._core.types import Booleans, Floats, Integers
from evoxai._tables import format_number
from evoxai.rules._model import AddingRules, format_label
from evoxai.rules._reasons._reasons import Reasons
from evoxai.rules._text import briefly


class CardReasons(Reasons):
    """The :class:`Reasons` of a scorecard."""

    _model: AddingRules

    @cached_property
    def _totals(self) -> Floats:
        return self._model.totals(self._values)

    @cached_property
    def _leaders(self) -> tuple[Integers, Integers]:
        """The position in ``classes`` of each row's answer, and of the runner-up."""
        if self._model.task.is_binary:
            answer = np.where(self._answers == self._model.classes[1], 1, 0)
            return answer, 1 - answer
        by_total = np.argsort(-self._totals, axis=0, kind="stable")
        return by_total[0], by_total[1]

    @cached_property
    def _stakes(self) -> Floats:
        """What each rule, if it held fully, would add to the answer's lead over the runner-up."""
        stakes = np.zeros(self._strengths.shape)
        for position, rule in enumerate(self._model.rules):
            if self._model.task.is_regression:
                stakes[position] = abs(rule.points)
                continue
            answer, runner_up = self._leaders
            stakes[position, answer == rule.label] = rule.points
            stakes[position, runner_up == rule.label] = -rule.points
        return stakes

    @cached_property
    def _is_against(self) -> Booleans:
        """Whether a rule gives at least half its points against the answer."""
        return (self._stakes < 0) & (self._strengths >= 0.5)

    @cached_property
    def _roles(self) -> Booleans:
        return self._is_against

    @cached_property
    def _weights(self) -> Floats:
        """The points that a rule gives or, if it would speak against the answer, withholds."""
        is_withheld = (self._stakes < 0) & ~self._is_against
        shares = np.where(is_withheld, 1 - self._strengths, self._strengths)
        return np.abs(self._stakes) * shares

    def _is_reason(self) -> Booleans:
        if self._model.task.is_regression:
            return np.ones(self._strengths.shape, dtype=bool)
        return self._weights > 0

    def _sort_keys(self) -> list[np.ndarray]:
        return [self._is_against, -self._weights, -np.abs(self._stakes)]

    def _figures(self) -> dict[str, Floats]:
        points = self._model.contributions(self._values) + 0.0  # This turns -0.0 into 0.0.
        return super()._figures() | {"points": points}

    def _opening(self, rule: int, row: int) -> str:
        points = self._format_points(rule, self._strengths[rule, row])
        if self._is_against[rule, row]:
            return f"Against the answer, rule {rule + 1} gives {points}"
        return f"Rule {rule + 1} gives {points}"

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
        if card.task.is_binary:
            return self._against_the_cut(self._totals[0, row])
        answers, runners_up = self._leaders
        own = briefly(self._totals[answers[row], row])
        other = briefly(self._totals[runners_up[row], row])
        return f"Its total is {own}, against {other} for {self._labels[runners_up[row]]}."

    def _against_the_cut(self, total: float) -> str:
        card = self._model
        start = format_number(card.base[0])
        cut = format_number(card.cut)
        end = briefly(total)
        if end == cut:  # Rounding must not hide on which side the total lies.
            end = format_number(total + 0.0)
        side = "above" if total > card.cut else "not above"
        return f"The points for {self._labels[1]} start at {start} and end at {end}, {side} {cut}."
