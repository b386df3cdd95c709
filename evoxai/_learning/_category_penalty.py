"""What a list of categories costs, beyond the penalty for one condition."""

from collections.abc import Iterable

import numpy as np
from scipy.special import gammaln

from evoxai._core.types import Floats
from evoxai._tables import TrainingSet
from evoxai.rules._model import Condition, OneOf

READING_SHARE = 0.05  # of a condition, for each category that a list names after the first
_CHOICES_OF_A_THRESHOLD = 10  # about how many unlike cuts a number offers, which the penalty covers
_CHANCE_SCALE = 0.7  # enough to keep out a column of noise that has 50 categories


def chance_gains(n_categories: int, data: TrainingSet) -> Floats:
    """Return what the best list of 0, 1, 2, ... categories gains by chance, per root of the error.

    The best of N tries on n rows gains in proportion to ``sqrt(error * log(N) / n)``. Made-up rows
    repeat the real rows' categories, so they do not count.
    """
    named = np.arange(n_categories + 1)
    log_lists = gammaln(n_categories + 1) - gammaln(named + 1) - gammaln(n_categories - named + 1)
    surplus = np.sqrt(log_lists.clip(min=0)) - np.sqrt(np.log(_CHOICES_OF_A_THRESHOLD))
    n_rows = min(data.real_counts.sum(), data.sample_size)
    return _CHANCE_SCALE * surplus.clip(min=0) / np.sqrt(n_rows)


def category_penalty(
    conditions: Iterable[Condition], data: TrainingSet, penalty: float, error: float
) -> float:
    """Return the extra agreement that the lists among some conditions must add."""
    total = 0.0
    for condition in conditions:
        if isinstance(condition, OneOf):
            n_categories = len(data.schema.columns[condition.column].categories or ())
            n_named = len(condition.codes)
            total += chance_gains(n_categories, data)[n_named] * max(error, 0) ** 0.5
            total += penalty * READING_SHARE * (n_named - 1)
    return total
