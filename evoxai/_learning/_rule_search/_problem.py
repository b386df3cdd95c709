"""What a search for rules is asked to do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning._rule_search._vocabulary import Vocabulary
from evoxai._tables import TrainingSet
from evoxai.rules._model import Rules, memberships_on, winners


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows, and what the rules for them may say.

    ``plain_weight`` is the part of the agreement that is the plain reading's. The search starts
    from ``start``, and finds rules that can follow ``kept``. ``least_support`` gives, by class, the
    real rows that a rule must decide. Without ``may_grow``, conditions are only tuned or dropped.
    """

    data: TrainingSet
    vocabulary: Vocabulary
    plain_weight: float = 1.0
    start: Rules = ()
    kept: Rules = ()
    least_support: Floats | None = None
    may_grow: bool = True

    @cached_property
    def open_rows(self) -> TrainingSet:
        """The rows on which no kept rule holds, when read plainly."""
        if not self.kept:
            return self.data
        plain = [rule.plain() for rule in self.kept]
        deciding = winners(plain, memberships_on(self.data.values), len(self.data))
        return self.data.take(np.flatnonzero(deciding == len(plain)))

    @property
    def open_share(self) -> float:
        """The open rows' share of the weight."""
        return float(self.open_rows.weights.sum() / self.data.weights.sum())
