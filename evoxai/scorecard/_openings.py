"""The places in a card where a new condition can go."""

from typing import NamedTuple

import numpy as np

from evoxai.scorecard._draft import Draft, DraftCondition
from evoxai.scorecard._problem import Problem

_MOST_OUTPUTS = 12  # Of more classes, a scan for a new rule tries a random few.


class Opening(NamedTuple):
    """A place beside ``conditions``, in a rule that is new or that ``replaces`` another."""

    outputs: tuple[int, ...]
    conditions: tuple[DraftCondition, ...] = ()
    replaces: int | None = None


def in_new_rule(draft: Draft, rng: np.random.Generator) -> Opening:
    """Return the place for a rule of one condition."""
    outputs = rng.permutation(len(draft.base))[:_MOST_OUTPUTS]
    return Opening(tuple(sorted(outputs.tolist())))


def in_present_rules(draft: Draft, problem: Problem, max_conditions: int) -> list[Opening]:
    """Return the places for one more condition in a rule."""
    openings = []
    for at, rule in enumerate(draft.rules):
        if rule.is_kept or len(rule.conditions) >= max_conditions:
            continue
        openings.append(Opening(rule.outputs, rule.conditions, at))
        if len(rule.conditions) == 1:  # Alone, either side of a condition does as well.
            openings.append(Opening(rule.outputs, (problem.opposite(rule.conditions[0]),), at))
    return openings


def of_present_conditions(draft: Draft) -> list[Opening]:
    """Return the place that each condition would leave."""
    openings = []
    for at, rule in enumerate(draft.rules):
        for position in range(len(rule.conditions)):
            openings.append(Opening(rule.outputs, rule.without(position), at))
    return openings
