"""Checks on what a type reads from its stored form, a record of named values."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from evoxai._core.types import Floats

Record: TypeAlias = dict[str, Any]
Item = TypeVar("Item")


def require(condition: object, fault: str) -> None:
    """Refuse a record, saying what is wrong with it."""
    if not condition:
        raise ValueError(fault)


def typed(value: Any, *kinds: type) -> Any:
    """Return a value that has one of these types."""
    require(isinstance(value, kinds), f"{value!r} is not of type {kinds[0].__name__}")
    return value


def finite(value: Any) -> float:
    """Return a finite number."""
    require(math.isfinite(typed(value, float, int)), f"{value!r} is not a finite number")
    return float(value)


def finite_array(values: Any, shape: tuple[int, ...]) -> Floats:
    """Return finite numbers in a known shape."""
    array = np.array(values, float).reshape(shape)
    require(np.isfinite(array).all(), "an array holds a number that is not finite")
    return array


def at_position(items: Sequence[Item], position: Any) -> Item:
    """Look up a stored position, which may not count from the end."""
    require(0 <= typed(position, int) < len(items), f"{position} is not among {len(items)} items")
    return items[position]


def position_of(items: Sequence[Any], item: Any) -> int:
    """Look up a stored name or label."""
    require(item in items, f"{item!r} is not among {list(items)}")
    return items.index(item)
