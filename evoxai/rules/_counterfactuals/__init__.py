"""The least change to a row that gives it another answer."""

from evoxai.rules._counterfactuals._goals import Goal, WinningRule, goal_of_card
from evoxai.rules._counterfactuals._limits import Limits
from evoxai.rules._counterfactuals._second_opinion import Opinion, change_until_agreed
from evoxai.rules._counterfactuals._what_if import change_rows

__all__ = [
    "Goal",
    "Limits",
    "Opinion",
    "WinningRule",
    "change_rows",
    "change_until_agreed",
    "goal_of_card",
]
