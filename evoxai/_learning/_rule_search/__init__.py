"""The one genetic search for rules, over ramps and steps. Nothing here is public."""

from evoxai._learning._rule_search._column_settings import Knots, by_numeric_column, checked_knots
from evoxai._learning._rule_search._estimator import SearchedRules
from evoxai._learning._rule_search._polishing import tune
from evoxai._learning._rule_search._vocabulary import Vocabulary

__all__ = ["Knots", "SearchedRules", "Vocabulary", "by_numeric_column", "checked_knots", "tune"]
