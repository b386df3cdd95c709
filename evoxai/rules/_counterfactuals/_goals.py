"""What the rules' strengths must satisfy for a row to get a wanted answer."""

from numbers import Real
from typing import Any

import numpy as np

from evoxai._core.types import Booleans, Floats, Labels
from evoxai.rules._counterfactuals._program import Program, scaled
from evoxai.rules._model import AddingRules, CompetingRules

# "Above" means by this much of a rule's strength. It is ten times the solver's tolerance.
_STRICTLY = 1e-5


class Goal:
    """A wanted answer from some rules."""

    def __init__(self, model: Any, to: Any) -> None:
        self.model, self._to = model, to

    def is_met(self, answers: Labels, before: Labels) -> Booleans:
        """Say which answers will do, for rows whose answers were ``before``."""
        return np.asarray(answers == self.model.classes[self._to])

    def impose(self, program: Program, before: Any, margin: float) -> None:
        """Add the constraints. With a ``margin``, ties that would do are avoided too."""
        raise NotImplementedError


def goal_of(model: CompetingRules | AddingRules, to: Any) -> Goal:
    """Return the goal that the user's ``to`` means for these rules."""
    if not (classes := model.classes.tolist()):
        return _Reaching(model, _checked_ends(to))
    if np.ndim(to) or to not in classes:
        raise ValueError(f"to must be one of the rules' classes, {classes}, not {to!r}.")
    return (_Winning if isinstance(model, CompetingRules) else _Leading)(model, classes.index(to))


class _Winning(Goal):
    """A rule of the wanted class reaches a level that no rival passes, or ELSE is left."""

    def impose(self, program: Program, before: Any, margin: float) -> None:
        rules, level = self.model.rules, program.unknown()
        own = np.flatnonzero(self.model.labels == self._to).tolist()
        wins = dict(zip(own, program.one_of(len(own)), strict=True))
        if (by_default := wins.pop(len(rules), None)) is not None:
            program.require([(level, 1), (by_default, 1)], most=1)
        program.require([(level, 1), *((w, -_STRICTLY - margin) for w in wins.values())], least=0)
        for at, rule in enumerate(rules):
            if at in wins:
                shortfall = [(level, 1), *scaled(program.under(rule), -1)]
                program.require([*shortfall, (wins[at], 1)], most=1)
            else:
                lead = [(w, margin + _STRICTLY * (at < winner)) for winner, w in wins.items()]
                program.require([*program.over(rule), *lead, (level, -1)], most=0)


class _Leading(Goal):
    """The wanted class's total beats each other's. Of two classes, the first's is the cut."""

    def impose(self, program: Program, before: Any, margin: float) -> None:
        card, to = self.model, self._to
        starts = (card.cut, *card.base) if card.task.is_binary else card.base
        for other in (label for label in range(len(starts)) if label != to):
            gains = [r.points * ((r.label == to) - (r.label == other)) for r in card.rules]
            lead = margin + _STRICTLY * (other < to)
            _require_points(program, card, gains, starts[other] - starts[to], lead)


class _Reaching(Goal):
    """The total lies between two ends, or has reached one number from the side that it was on."""

    def is_met(self, answers: Labels, before: Labels) -> Booleans:
        low, high = self._ends(before)
        return (low <= answers) & (answers <= high)

    def impose(self, program: Program, before: Any, margin: float) -> None:
        card = self.model
        for sign, end in zip((1, -1), self._ends(before), strict=True):
            if np.isfinite(end):
                gains = [sign * rule.points for rule in card.rules]
                _require_points(program, card, gains, sign * (end - card.base[0]), margin)

    def _ends(self, before: Floats) -> tuple[Any, Any]:
        if isinstance(to := self._to, tuple):
            return to
        return np.where(before <= to, to, -np.inf), np.where(before <= to, np.inf, to)


def _require_points(
    program: Program, card: AddingRules, gains: list[float], least: float, margin: float
) -> None:
    """Have the rules' strengths, each times its gain, add up to at least so much."""
    scale, terms = max(map(abs, gains), default=0) or 1, []
    for rule, gain in zip(card.rules, gains, strict=True):
        if gain:
            terms += scaled(program.under(rule) if gain > 0 else program.over(rule), gain / scale)
    program.require(terms, least=least / scale + margin)


def _checked_ends(to: Any) -> float | tuple[float, float]:
    if isinstance(to, Real) and np.isfinite(float(to)):
        return float(to)
    if np.shape(to) == (2,):
        low, high = (-np.inf if to[0] is None else to[0]), (np.inf if to[1] is None else to[1])
        if isinstance(low, Real) and isinstance(high, Real) and float(low) <= float(high):
            return float(low), float(high)
    raise ValueError(f"to must be a number, or a pair (lowest, highest), not {to!r}.")
