"""Checks on settings, with messages that name the setting."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np

from evoxai._core.types import Seed


def check_count(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    """Require a whole number within bounds."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_number(name: str, value: object, *, allow_zero: bool = False) -> None:
    """Require a finite, positive number."""
    is_finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_finite or value < 0 or (value == 0 and not allow_zero):  # type: ignore[operator]
        bound = "of at least 0" if allow_zero else "above 0"
        raise ValueError(f"{name} must be a number {bound}, not {value!r}.")


def check_share(name: str, value: object) -> None:
    """Require a number from 0 to 1."""
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Require one of some names."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def make_generator(random_state: Seed) -> np.random.Generator:
    """Make a generator. ``None`` takes fresh entropy, never NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_count("random_state", random_state, least=0)
    return np.random.default_rng(random_state)


def draw_seed(rng: np.random.Generator) -> int:
    """Draw a ``random_state`` for a part of a larger job."""
    return int(rng.integers(2**31))
