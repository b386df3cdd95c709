"""Tables to arrays. Nothing here knows a model, and nothing is public."""

from evoxai._tables._column import (
    TIME_KINDS,
    UNSEEN,
    Column,
    name_of,
    plain,
    spelling,
    unusable_reason,
)
from evoxai._tables._drift import warn_of_drift
from evoxai._tables._features import Feature, FeatureMap
from evoxai._tables._file_options import FileOptions
from evoxai._tables._frames import as_frame, as_table, has_names, like, unused_name
from evoxai._tables._limits import MAX_CATEGORIES, check_size
from evoxai._tables._one_hot import OneHotGroup, find_one_hot_groups
from evoxai._tables._profile import Profile
from evoxai._tables._rounding import count_digits, format_number, roundest
from evoxai._tables._schema import Schema
from evoxai._tables._summary import TableSummary
from evoxai._tables._targets import (
    as_column,
    check_numbers,
    check_targets,
    check_weights,
    combine_weights,
    is_continuous,
)
from evoxai._tables._task import Task
from evoxai._tables._training import TrainingSet, count_rows, split_targets

__all__ = [
    "MAX_CATEGORIES",
    "TIME_KINDS",
    "UNSEEN",
    "Column",
    "Feature",
    "FeatureMap",
    "FileOptions",
    "OneHotGroup",
    "Profile",
    "Schema",
    "TableSummary",
    "Task",
    "TrainingSet",
    "as_column",
    "as_frame",
    "as_table",
    "check_numbers",
    "check_size",
    "check_targets",
    "check_weights",
    "combine_weights",
    "count_digits",
    "count_rows",
    "find_one_hot_groups",
    "format_number",
    "has_names",
    "is_continuous",
    "like",
    "name_of",
    "plain",
    "roundest",
    "spelling",
    "split_targets",
    "unusable_reason",
    "unused_name",
    "warn_of_drift",
]
