"""What the user allows a search to change."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._tables import name_of


class Leeway(NamedTuple):
    """How a cell may change: only up (1), only down (-1) or either way (0), and to within ends."""

    direction: int = 0
    lowest: float = -np.inf
    highest: float = np.inf

    def allows(self, cell: float, values: Floats) -> Booleans:
        """Say which new values will do. A missing cell has no direction to move in."""
        is_allowed = (self.lowest <= values) & (values <= self.highest)
        if self.direction != 0:
            is_allowed &= self.direction * (values - cell) > 0
        return is_allowed


class Limits:
    """The ``fixed``, ``directions`` and ``bounds`` of ``what_if``, by column name."""

    def __init__(
        self, fixed: Any, directions: Mapping[Any, int] | None, bounds: Mapping[Any, Any] | None
    ) -> None:
        if fixed is None:
            fixed = []
        elif np.isscalar(fixed):
            fixed = [fixed]
        self.fixed = {name_of(name) for name in fixed}
        self._directions = _by_name("directions", directions)
        for name, direction in self._directions.items():
            if np.ndim(direction) > 0 or direction not in (1, -1):
                raise ValueError(f"The direction of {name!r} must be 1 or -1, not {direction!r}.")
        self._bounds = {}
        for name, ends in _by_name("bounds", bounds).items():
            self._bounds[name] = pair_of_ends(ends)
            if self._bounds[name] is None:
                raise ValueError(
                    f"The bounds of {name!r} must be a pair (lowest, highest), not {ends!r}."
                )

    def check_names(self, known: Collection[str]) -> None:
        """Refuse a name that is no column."""
        settings = {"fixed": self.fixed, "directions": self._directions, "bounds": self._bounds}
        for setting, names in settings.items():
            unknown = sorted(set(names) - set(known))
            if unknown:
                listed = list(dict.fromkeys(known))
                raise ValueError(f"{setting} names {unknown[0]!r}, which is not among {listed}.")

    def leeway(self, names: Collection[str]) -> Leeway | None:
        """Return how the column that goes by these names may change; ``None`` if it may not."""
        leeway = Leeway()
        for name in names:
            if name in self.fixed:
                return None
            leeway = leeway._replace(direction=self._directions.get(name, leeway.direction))
            ends = self._bounds.get(name)
            if ends is not None:
                leeway = Leeway(leeway.direction, *ends)
        return leeway


def pair_of_ends(ends: Any) -> tuple[float, float] | None:
    """Read a pair (lowest, highest), in which ``None`` is an open end, if it is one."""
    if np.shape(ends) != (2,):
        return None
    low, high = ends
    if low is None:
        low = -np.inf
    if high is None:
        high = np.inf
    if isinstance(low, Real) and isinstance(high, Real) and float(low) <= float(high):
        return float(low), float(high)
    return None


def _by_name(setting: str, given: Mapping[Any, Any] | None) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(f"{setting} must be a dict by column name, not {given!r}.")
    return {name_of(name): value for name, value in given.items()}
