"""Scorecards: rules that add up, for classes, probabilities and numbers."""

from evoxai.scorecard._estimators import ScorecardClassifier, ScorecardRegressor

__all__ = ["ScorecardClassifier", "ScorecardRegressor"]
