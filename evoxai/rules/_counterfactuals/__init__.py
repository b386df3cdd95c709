"""The least change to a row that gives it another answer."""

from evoxai.rules._counterfactuals._goals import Goal, WinningRule, goal_of_card
from evoxai.rules._counterfactuals._what_if import change_rows

__all__ = ["Goal", "WinningRule", "change_rows", "goal_of_card"]
