"""The one genetic search for rules, over ramps and steps. Nothing here is public."""

from evoxai._learning._rule_search._estimator import Knots, SearchedRules, by_numeric_column
from evoxai._learning._rule_search._search import tune
from evoxai._learning._rule_search._vocabulary import Vocabulary

__all__ = ["Knots", "SearchedRules", "Vocabulary", "by_numeric_column", "tune"]
