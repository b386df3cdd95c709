"""What the rules' strengths must satisfy for a row to get a wanted answer."""

from numbers import Real
from typing import Any

import numpy as np

from evoxai._core.types import Booleans, Floats, Labels
from evoxai.rules._counterfactuals._limits import pair_of_ends
from evoxai.rules._counterfactuals._milp import LinearSum, scaled
from evoxai.rules._counterfactuals._row_problem import RowProblem
from evoxai.rules._model import AddingRules, CompetingRules, ReadableModel

# "Above" means by this much of a rule's strength. It is ten times the solver's tolerance.
_STRICTLY = 1e-5


class Goal:
    """A wanted answer from some rules."""

    model: ReadableModel

    def is_met(self, answers: Labels, before: Labels) -> Booleans:
        """Say which answers will do, for rows whose answers were ``before``."""
        raise NotImplementedError

    def nearness(self, answers: Labels, probabilities: Floats | None, before: Labels) -> Floats:
        """Score a model's answers: the higher, the nearer they are to meeting the goal."""
        raise NotImplementedError

    def impose(self, problem: RowProblem, before: Any, margin: float) -> None:
        """Add the constraints. With a ``margin``, ties that would do are avoided too."""
        raise NotImplementedError


class _ClassGoal(Goal):
    """A wanted class, at the position ``label`` in the model's classes."""

    def __init__(self, model: ReadableModel, to: Any) -> None:
        classes = model.classes.tolist()
        if np.ndim(to) > 0 or to not in classes:
            raise ValueError(f"to must be one of the rules' classes, {classes}, not {to!r}.")
        self.model = model
        self.label = classes.index(to)

    def is_met(self, answers: Labels, before: Labels) -> Booleans:
        """Say which answers are the wanted class."""
        return np.asarray(answers == self.model.classes[self.label])

    def nearness(self, answers: Labels, probabilities: Floats | None, before: Labels) -> Floats:
        """Return the probability of the wanted class, if the model gives one."""
        if probabilities is None:
            return np.zeros(len(answers))
        return probabilities[:, self.label]


class WinningRule(_ClassGoal):
    """A rule of the wanted class reaches a level that no rival passes, or ELSE is left."""

    model: CompetingRules

    def impose(self, problem: RowProblem, before: Any, margin: float) -> None:
        """Choose a winner among the rules of the wanted class, and hold the others below it."""
        level = problem.variable()
        candidates = np.flatnonzero(self.model.labels == self.label).tolist()
        wins = dict(zip(candidates, problem.one_of(len(candidates)), strict=True))
        default_wins = wins.pop(self.model.n_rules, None)
        if default_wins is not None:  # Then the level is 0, so that no rival holds at all.
            problem.require([(level, 1), (default_wins, 1)], at_most=1)
        above_zero = [(flag, -_STRICTLY - margin) for flag in wins.values()]
        problem.require([(level, 1), *above_zero], at_least=0)

        for position, rule in enumerate(self.model.rules):
            if position in wins:  # If it is the winner, it reaches the level.
                shortfall = [(level, 1), *scaled(problem.strength_from_below(rule), -1)]
                problem.require([*shortfall, (wins[position], 1)], at_most=1)
            else:
                lead = [(flag, _lead(winner, position, margin)) for winner, flag in wins.items()]
                problem.require([*problem.strength_from_above(rule), *lead, (level, -1)], at_most=0)


class _LeadingTotal(_ClassGoal):
    """The wanted class's total beats each other's. Of two classes, one's is the cut."""

    model: AddingRules

    def impose(self, problem: RowProblem, before: Any, margin: float) -> None:
        card = self.model
        starts = card.class_totals(np.array(card.base)[:, None], card.cut).ravel().tolist()
        for rival, rival_start in enumerate(starts):
            if rival == self.label:
                continue
            signs = {self.label: 1, rival: -1}
            gains = [rule.points * signs.get(rule.label, 0) for rule in card.rules]
            needed = rival_start - starts[self.label]
            _require_points(problem, card, gains, needed, _lead(self.label, rival, margin))


class _ReachingTotal(Goal):
    """The total lies between two ends, or has reached one number from the side that it was on."""

    model: AddingRules

    def __init__(self, model: AddingRules, to: Any) -> None:
        self.model = model
        self._to = _checked_ends(to)

    def is_met(self, answers: Labels, before: Labels) -> Booleans:
        low, high = self._ends(before)
        return (low <= answers) & (answers <= high)

    def nearness(self, answers: Labels, probabilities: Floats | None, before: Labels) -> Floats:
        low, high = self._ends(before)
        return -np.maximum(low - answers, answers - high)

    def impose(self, problem: RowProblem, before: Any, margin: float) -> None:
        card = self.model
        low, high = self._ends(before)
        for sign, end in [(1, low), (-1, high)]:
            if np.isfinite(end):
                gains = [sign * rule.points for rule in card.rules]
                _require_points(problem, card, gains, sign * (end - card.base[0]), margin)

    def _ends(self, before: Floats) -> tuple[Any, Any]:
        if isinstance(self._to, tuple):
            return self._to
        is_rising = before <= self._to
        return np.where(is_rising, self._to, -np.inf), np.where(is_rising, np.inf, self._to)


def goal_of_card(card: AddingRules, to: Any) -> Goal:
    """Return the goal that the user's ``to`` means for a scorecard."""
    if card.task.is_regression:
        return _ReachingTotal(card, to)
    return _LeadingTotal(card, to)


def _lead(winner: int, rival: int, margin: float) -> float:
    """Return by how much a winner must lead. A tie goes to the earlier of the two."""
    if rival < winner:
        return margin + _STRICTLY
    return margin


def _require_points(
    problem: RowProblem, card: AddingRules, gains: list[float], needed: float, margin: float
) -> None:
    """Have the rules' strengths, each times its gain, add up to at least so much."""
    scale = max(map(abs, gains), default=0) or 1  # The solver's tolerance suits numbers near 1.
    terms: LinearSum = []
    for rule, gain in zip(card.rules, gains, strict=True):
        if gain > 0:
            terms += scaled(problem.strength_from_below(rule), gain / scale)
        elif gain < 0:
            terms += scaled(problem.strength_from_above(rule), gain / scale)
    problem.require(terms, at_least=needed / scale + margin)


def _checked_ends(to: Any) -> float | tuple[float, float]:
    if isinstance(to, Real) and np.isfinite(float(to)):
        return float(to)
    ends = pair_of_ends(to)
    if ends is None:
        raise ValueError(f"to must be a number, or a pair (lowest, highest), not {to!r}.")
    return ends
