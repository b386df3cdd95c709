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
    def _leaders(self) -> Integers:
        """The position of each row's class, and of the runner-up."""
        if self._model.task.is_binary:
            is_second = self._totals[0] > self._model.cut
            return np.array([is_second, ~is_second], dtype=int)
        return np.argsort(-self._totals, axis=0, kind="stable")[:2]

    @cached_property
    def _stakes(self) -> Floats:
        """What each rule, if it held fully, would add to the answer's lead over the runner-up."""
        points = np.reshape([rule.points for rule in self._model.rules], (-1, 1))
        if self._model.task.is_regression:
            return np.broadcast_to(np.abs(points), self._strengths.shape)
        labels = np.reshape([rule.label for rule in self._model.rules], (-1, 1))
        return points * ((labels == self._leaders[0]) * 1 - (labels == self._leaders[1]))

    @cached_property
    def _is_against(self) -> Booleans:
        return (self._stakes < 0) & (self._strengths >= 0.5)

    def _order(self) -> tuple[Booleans, list[Floats]]:
        stakes, strengths = self._stakes, self._strengths
        is_withheld = (stakes < 0) & ~self._is_against
        weights = np.abs(stakes) * np.where(is_withheld, 1 - strengths, strengths)
        is_reason = (weights > 0) | (self._model.task.is_regression)
        return is_reason, [self._is_against * 1.0, -weights, -np.abs(stakes)]

    def _figures(self) -> dict[str, Floats]:
        return super()._figures() | {"points": self._model.contributions(self._values) + 0.0}

    def _case(self, rule: int, rows: Integers) -> Floats:
        return 2 * self._is_against[rule, rows] + self._strengths[rule, rows]

    def _opening(self, rule: int, row: int) -> str:
        own, strength = self._model.rules[rule], self._strengths[rule, row]
        sign = "+" * (own.points > 0)
        gift = f"{sign}{format_number(own.points)}"
        if strength < 1:
            gift = f"{sign + briefly(own.points * strength) if strength else 'none'} of its {gift}"
        if own.label is not None:
            gift += f" point{'s' * (abs(own.points) != 1)} for {self._labels[own.label]}"
        start = "Against the answer, rule" if self._is_against[rule, row] else "Rule"
        return f"{start} {rule + 1} gives {gift}"

    @cached_property
    def _labels(self) -> list[str]:
        return list(map(format_label, self._model.classes))

    def _format_answer(self, row: int) -> str:
        return super()._format_answer(row) if self._labels else briefly(self._answers[row])

    def _grounds(self, row: int) -> str:
        card, totals = self._model, self._totals[:, row]
        start = format_number(card.base[0])
        if not self._labels:
            return f"The card starts from {start}."
        if len(self._labels) > 2:
            first, second = self._leaders[:, row]
            own, other = briefly(totals[first]), briefly(totals[second])
            return f"Its total is {own}, against {other} for {self._labels[second]}."
        cut, total = format_number(card.cut), briefly(totals[0])
        total = format_number(totals[0] + 0.0) if total == cut else total
        side = "above" if totals[0] > card.cut else "not above"
        return (
            f"The points for {self._labels[1]} start at {start} and end at {total}, {side} {cut}."
        )
