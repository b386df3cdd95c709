"""Sending a user's functions to other processes."""

from inspect import isfunction
from typing import Any

from joblib import wrap_non_picklable_objects


def portable(part: Any) -> Any:
    """Let a lambda reach any kind of worker, and be a part of a checkpoint's key."""
    if isfunction(part):
        return wrap_non_picklable_objects(part)
    return part
