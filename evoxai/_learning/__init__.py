"""What the learners share: their base classes, the size penalty and the choice of rules."""

from evoxai._learning._category_penalty import READING_SHARE, chance_gains
from evoxai._learning._estimator import TableClassifier, TableEstimator, TableRegressor
from evoxai._learning._grids import (
    LARGEST_KNOT,
    commonest_categories,
    cut_grid,
    level_condition,
    levels_of,
)
from evoxai._learning._logic import (
    cut_down,
    drop_subsumed,
    merge_by_column,
    order_by_precision,
    round_thresholds,
)
from evoxai._learning._monotone import Monotone, monotone_signs
from evoxai._learning._penalty import scaled_penalty
from evoxai._learning._queries import WIDE_SPREAD, make_queries, spread_origins
from evoxai._learning._relevance import column_relevance
from evoxai._learning._rule_estimator import RuleEstimator
from evoxai._learning._selection import LARGE_CLASS, LEAST_RECALL, Selector
from evoxai._learning._variable import FARTHEST, Kind, Variable

__all__ = [
    "FARTHEST",
    "LARGEST_KNOT",
    "LARGE_CLASS",
    "LEAST_RECALL",
    "READING_SHARE",
    "WIDE_SPREAD",
    "Kind",
    "Monotone",
    "RuleEstimator",
    "Selector",
    "TableClassifier",
    "TableEstimator",
    "TableRegressor",
    "Variable",
    "chance_gains",
    "column_relevance",
    "commonest_categories",
    "cut_down",
    "cut_grid",
    "drop_subsumed",
    "level_condition",
    "levels_of",
    "make_queries",
    "merge_by_column",
    "monotone_signs",
    "order_by_precision",
    "round_thresholds",
    "scaled_penalty",
    "spread_origins",
]
