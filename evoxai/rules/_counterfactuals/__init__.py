"""The least change to a row that gives it another answer."""

from evoxai.rules._counterfactuals._goals import goal_of
from evoxai.rules._counterfactuals._what_if import change_rows

__all__ = ["change_rows", "goal_of"]
