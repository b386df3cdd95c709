"""Cross-validated comparisons of pipelines, and their statistics."""

from evoxai.experiments._compare import compare
from evoxai.experiments._comparison import Comparison
from evoxai.experiments._statistics import Difference, Ranking, friedman_holm, paired_test

__all__ = ["Comparison", "Difference", "Ranking", "compare", "friedman_holm", "paired_test"]
