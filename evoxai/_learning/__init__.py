"""What the learners share: their base classes, the size penalty and the choice of rules."""

from evoxai._learning._category_penalty import READING_SHARE, chance_gains
from evoxai._learning._chance import beats_chance
from evoxai._learning._estimator import TableClassifier, TableEstimator, TableRegressor
from evoxai._learning._given_rules import (
    carry_conditions,
    carry_rules,
    class_position,
    read_given,
    warn_of_dropped,
)
from evoxai._learning._grids import (
    LARGEST_KNOT,
    clear_of_values,
    commonest_categories,
    cut_grid,
    level_condition,
    levels_of,
)
from evoxai._learning._limits import aimed_size_penalty, check_limits, check_room, least_support
from evoxai._learning._logic import (
    cut_down,
    drop_subsumed,
    merge_by_column,
    order_by_precision,
    round_thresholds,
)
from evoxai._learning._monotone import Monotone, check_monotone, monotone_signs
from evoxai._learning._penalty import scaled_penalty
from evoxai._learning._queries import WIDE_SPREAD, make_queries, spread_origins
from evoxai._learning._relevance import column_relevance
from evoxai._learning._rule_estimator import RuleEstimator
from evoxai._learning._scorers import Scorer, score_function
from evoxai._learning._selection import LEAST_RECALL, Selector, large_classes
from evoxai._learning._support import are_supported
from evoxai._learning._variable import FARTHEST, Kind, Variable

__all__ = [
    "FARTHEST",
    "LARGEST_KNOT",
    "LEAST_RECALL",
    "READING_SHARE",
    "WIDE_SPREAD",
    "Kind",
    "Monotone",
    "RuleEstimator",
    "Scorer",
    "Selector",
    "TableClassifier",
    "TableEstimator",
    "TableRegressor",
    "Variable",
    "aimed_size_penalty",
    "are_supported",
    "beats_chance",
    "carry_conditions",
    "carry_rules",
    "chance_gains",
    "check_limits",
    "check_monotone",
    "check_room",
    "class_position",
    "clear_of_values",
    "column_relevance",
    "commonest_categories",
    "cut_down",
    "cut_grid",
    "drop_subsumed",
    "large_classes",
    "least_support",
    "level_condition",
    "levels_of",
    "make_queries",
    "merge_by_column",
    "monotone_signs",
    "order_by_precision",
    "read_given",
    "round_thresholds",
    "scaled_penalty",
    "score_function",
    "spread_origins",
    "warn_of_dropped",
]
