"""The figures and warnings on held-out or new rows, which the commands and the pages share.

``evoxai check`` reads this package, so it imports neither scikit-learn nor Numba.
"""

from evoxai.report._verdict._doubts import Doubt, doubts_on_truth
from evoxai.report._verdict._printing import (
    Score,
    TextTable,
    format_mean,
    format_scores,
    format_share,
    format_warnings,
    paragraph,
    three_decimals,
    three_digits,
)
from evoxai.report._verdict._scores import Scores, rules_of
from evoxai.report._verdict._tables import probability_tables
from evoxai.report._verdict._truth import RULES, AgainstTruth, Answers

__all__ = [
    "RULES",
    "AgainstTruth",
    "Answers",
    "Doubt",
    "Score",
    "Scores",
    "TextTable",
    "doubts_on_truth",
    "format_mean",
    "format_scores",
    "format_share",
    "format_warnings",
    "paragraph",
    "probability_tables",
    "rules_of",
    "three_decimals",
    "three_digits",
]
