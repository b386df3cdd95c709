"""The ``monotone`` setting, checked against a table."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from evoxai._tables import TrainingSet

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
