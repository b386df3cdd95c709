"""Finding the 0/1 columns that together encode one category."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Booleans

_STEM = re.compile(r"[^_=]*(?=[_=])|")  # `home` in `home_rent`; empty without a separator


class OneHotGroup(NamedTuple):
    """Columns of which at most one is on in any row; exactly one if the group ``is_complete``."""

    names: tuple[str, ...]
    is_complete: bool


def find_one_hot_groups(flags: Mapping[str, Booleans]) -> list[OneHotGroup]:
    """Group flags, given in the table's order, that share a stem and are never on together."""
    by_stem = defaultdict(list)
    for name in flags:
        by_stem[_STEM.findall(name)[0]].append(name)
    groups = []
    for names in by_stem.values():
        groups += _split(names, flags)
    return groups


def _split(names: list[str], flags: Mapping[str, Booleans]) -> list[OneHotGroup]:
    """Cut a sequence of flags into groups of neighbours."""
    groups = []
    start = 0
    while start < len(names):
        group = _longest_group(names[start:], flags)
        if not group.is_complete:
            # A rare flag may by chance never meet the first members of the next group.
            for offset in range(1, len(group.names)):
                if _longest_group(names[start + offset :], flags).is_complete:
                    group = OneHotGroup(group.names[:offset], is_complete=False)
                    break
        if len(group.names) > 1:
            groups.append(group)
        start += len(group.names)
    return groups


def _longest_group(names: list[str], flags: Mapping[str, Booleans]) -> OneHotGroup:
    """Take flags from the start for as long as no row has two of them on."""
    members = []
    is_taken = np.zeros(len(flags[names[0]]), dtype=bool)
    for name in names:
        if (is_taken & flags[name]).any():
            break
        members.append(name)
        is_taken |= flags[name]
    return OneHotGroup(tuple(members), is_complete=bool(is_taken.all()))
