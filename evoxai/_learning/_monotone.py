"""The ``monotone`` setting: its checks, and what it asks of a list's rules and probabilities."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np

from evoxai._core.types import Floats
from evoxai._tables import Schema, TrainingSet
from evoxai.rules._model import Condition, Rules, borders_of

Monotone: TypeAlias = Mapping[Any, int] | None

_ORDERED_CATEGORIES = ((0, 1), (0,), (1,))


def monotone_signs(monotone: Monotone, data: TrainingSet) -> dict[int, int]:
    """Return 1 or -1 by column position. A yes/no column counts as 0 and 1, in its codes' order."""
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping) or any(s not in (-1, 0, 1) for s in monotone.values()):
        raise ValueError(f"monotone must map column names to 1 or -1, not {monotone!r}.")
    signs = {}
    for name, sign in monotone.items():
        if sign != 0:
            signs[data.schema.find(name, "monotone")] = int(sign)
    n_classes = len(data.classes)
    if signs and n_classes > 2:
        raise ValueError(
            f"monotone needs two classes or a number; the target has {n_classes} classes."
        )
    for index in signs:
        column = data.schema.columns[index]
        if column.categories is not None and column.categories not in _ORDERED_CATEGORIES:
            raise ValueError(
                f"monotone names {column.name!r}, whose categories have no higher or lower. "
                "Give them as numbers."
            )
    return signs


def check_monotone(kept: Rules, signs: Mapping[int, int], schema: Schema) -> None:
    """Refuse a kept rule that could move the answer against a monotone column."""
    for rule in kept:
        for condition in rule.conditions:
            sign = signs.get(condition.column, 0)
            wanted = sign if rule.label == 1 else -sign
            if (wanted * _changes(condition) < 0).any():
                described = condition.describe(schema)
                raise ValueError(f"keep has {described!r}, which goes against monotone.")


def _changes(condition: Condition) -> Floats:
    """Return the steps of a condition's membership as its column rises."""
    borders = np.array([0.0, 1.0, *borders_of([condition])])
    beside = [np.nextafter(borders, -np.inf), np.nextafter(borders, np.inf)]
    cells = np.concatenate([borders, *beside]) if condition.is_numeric else borders
    return np.diff(condition.membership(np.unique(cells)))


def monotone_shares(
    rules: Rules, default: int, shares: Floats, weights: Floats, columns: Collection[int]
) -> Floats:
    """Pool the probabilities of a monotone list's rules until they are monotone too.

    When a rule that tests one of ``columns`` turns off, any later rule may take over. So it must be
    at least as sure as each later rule for its class. That order is a tree, on which pooling the
    surest violator first is the isotonic regression (Barlow, Bartholomew, Bremner and Brunk, 1972).
    ``shares`` and ``weights`` have a row for each rule, and last for the default rule.
    """
    labels = [*(rule.label for rule in rules), default]
    parents: dict[int, int] = {}  # the nearest earlier rule that must be as sure
    for position, rule in enumerate(rules):
        if any(condition.column in columns for condition in rule.conditions):
            for later in range(position + 1, len(labels)):
                if labels[later] == rule.label:
                    parents[later] = position

    shares = shares.copy()
    pools = np.arange(len(labels))
    while True:
        sureness = shares[range(len(labels)), labels]
        violators = [rule for rule, parent in parents.items() if sureness[rule] > sureness[parent]]
        if not violators:
            return shares
        surest = max(violators, key=sureness.item)
        pool = pools[parents[surest]]
        pools[pools == pools[surest]] = pool
        members = pools == pool
        shares[members] = np.average(shares[members], axis=0, weights=weights[members])
