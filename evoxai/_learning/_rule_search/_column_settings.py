"""Settings that are keyed by column name, checked against a table."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from evoxai._tables import Schema

Knots: TypeAlias = Mapping[Any, float | Sequence[float]] | None


def checked_knots(given: Knots, schema: Schema) -> dict[int, Sequence[float]]:
    """Return the setting ``knots`` as rising numbers, by column position."""
    checked = {}
    for index, numbers in by_numeric_column("knots", given, schema).items():
        knots = pd.to_numeric(np.ravel(numbers), errors="coerce").astype(float)
        if not (len(knots) and np.isfinite(knots).all() and (np.diff(knots) > 0).all()):
            name = schema.names[index]
            raise ValueError(f"The knots of {name!r} must be rising numbers, not {numbers!r}.")
        checked[index] = knots.tolist()
    return checked


def by_numeric_column(
    setting: str, given: Mapping[Any, Any] | None, schema: Schema
) -> dict[int, Any]:
    """Key a setting by the positions of the numeric columns that it names."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"{setting} must be a dict keyed by column name, not {given!r}.")
    by_position = {schema.find(name, setting): value for name, value in given.items()}
    for index in by_position:
        column = schema.columns[index]
        if column.categories is not None:
            raise ValueError(f"{setting} names {column.name!r}, which is not a numeric column.")
    return by_position
