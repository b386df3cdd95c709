"""The ``monotone`` setting, checked against a table."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from evoxai._tables import TrainingSet

Monotone: TypeAlias = Mapping[Any, int] | None


def monotone_signs(monotone: Monotone, data: TrainingSet) -> dict[int, int]:
    """Return 1 or -1 by column position. A yes/no column counts as 0 and 1, in its codes' order."""
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping) or any(s not in (-1, 0, 1) for s in monotone.values()):
        raise ValueError(f"monotone must map column names to 1 or -1, not {monotone!r}.")
    signs = {data.schema.find(name, "monotone"): int(s) for name, s in monotone.items() if s}
    if signs and len(data.classes) > 2:
        raise ValueError(
            f"monotone needs two classes or a number; the target has {len(data.classes)} classes."
        )
    for column in (data.schema.columns[index] for index in signs):
        if column.categories not in (None, (0, 1), (0,), (1,)):
            raise ValueError(
                f"monotone names {column.name!r}, whose categories have no higher or lower. "
                "Give them as numbers."
            )
    return signs
