"""An estimator's settings, worked out for one table."""

from collections.abc import Mapping
from dataclasses import dataclass

from evoxai.scorecard._given import GivenRule


@dataclass(frozen=True)
class CardSettings:
    """As on the estimators, but for those below.

    Attributes
    ----------
    directions : dict
        1 or -1 by the position of a monotone column.
    """

    max_rules: int
    max_conditions: int
    max_total_conditions: int | None
    min_support: float | None
    steps: bool
    size_penalty: float
    directions: Mapping[int, int]
    start: tuple[GivenRule, ...]
    keep: tuple[GivenRule, ...]
    population_size: int
    generations: int
