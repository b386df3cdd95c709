"""The settings ``max_total_conditions`` and ``min_support``, which all rule learners have."""

from numbers import Integral

import numpy as np

from evoxai._core.settings import check_count, check_share
from evoxai._core.types import Floats
from evoxai._tables import TrainingSet

_PENALTY_WHEN_AIMING = 0.1  # of the usual one: enough to leave out a condition that is idle
DEFAULT_SUPPORT = 10  # rows; no more is ever asked of a default rule
_DEFAULT_SUPPORT_SHARE = 0.02  # of a table too small for that


def check_limits(max_total_conditions: object, min_support: object) -> None:
    """Refuse impossible limits. ``min_support`` is a share of the rows, or a count of them."""
    if max_total_conditions is not None:
        check_count("max_total_conditions", max_total_conditions)
    if isinstance(min_support, Integral):
        check_count("min_support", min_support, least=0)
    elif min_support is not None:
        check_share("min_support", min_support)


def check_room(n_kept_conditions: int, max_total_conditions: int | None) -> None:
    """Refuse kept rules that alone are too large."""
    if max_total_conditions is not None and n_kept_conditions > max_total_conditions:
        raise ValueError(
            f"keep has {n_kept_conditions} conditions, "
            f"but max_total_conditions is {max_total_conditions}."
        )


def aimed_size_penalty(size_penalty: float, max_total_conditions: int | None) -> float:
    """Return the ``size_penalty`` to work with. A stated size takes over most of its job."""
    if max_total_conditions is None:
        return size_penalty
    return _PENALTY_WHEN_AIMING * size_penalty


def least_support(min_support: float | None, data: TrainingSet) -> Floats:
    """Return how many of the user's own rows a rule must rest on, by class; one for a number.

    The default never asks for more than half of a class, or a rare one could have no rule.
    """
    n_rows = data.real_counts.sum()
    class_rows = data.real_class_counts
    if min_support is None:
        least = min(DEFAULT_SUPPORT, _DEFAULT_SUPPORT_SHARE * n_rows)
        return np.minimum(least, class_rows / 2)
    if isinstance(min_support, Integral):
        return np.full(len(class_rows), float(min_support))
    return np.full(len(class_rows), min_support * n_rows)
