"""How rules decide: AND is the minimum, and the strongest rule wins, the earlier on a tie."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.rules._conditions import Condition

Membership: TypeAlias = Callable[[Condition], Floats]


@dataclass(frozen=True)
class Rule:
    """Conditions joined by AND, and the position of the class that they predict."""

    conditions: tuple[Condition, ...]
    label: int

    def strength(self, membership: Membership) -> Floats:
        """Return how strongly the rule fires on each row."""
        return reduce(np.minimum, map(membership, self.conditions))


def size(rules: Iterable[Rule]) -> int:
    """Count conditions."""
    return sum(len(rule.conditions) for rule in rules)


def memberships_on(values: Floats | dict[int, Floats]) -> Membership:
    """Evaluate conditions on encoded columns."""
    return lambda condition: condition.membership(values[condition.column])


def winners(rules: Sequence[Rule], membership: Membership, n_rows: int) -> Integers:
    """Return the position of each row's winning rule, or ``len(rules)`` where none fires."""
    winner, best = np.full(n_rows, len(rules)), np.zeros(n_rows)
    for position, rule in enumerate(rules):
        strength = rule.strength(membership)
        np.putmask(winner, strength > best, position)
        np.maximum(best, strength, out=best)
    return winner
