"""The places in a card where a new condition can go."""

from typing import NamedTuple

from evoxai.scorecard._draft import Draft, DraftCondition
from evoxai.scorecard._problem import Problem


class Opening(NamedTuple):
    """A place beside ``conditions``, in a rule that is new or that ``replaces`` another."""

    output: int
    conditions: tuple[DraftCondition, ...] = ()
    replaces: int | None = None


def in_new_rules(draft: Draft, max_rules: int) -> list[Opening]:
    """Return the places for a rule of one condition."""
    if len(draft.rules) >= max_rules:
        return []
    return [Opening(output) for output in range(len(draft.base))]


def in_present_rules(draft: Draft, problem: Problem, max_conditions: int) -> list[Opening]:
    """Return the places for one more condition in a rule."""
    openings = []
    for at, rule in enumerate(draft.rules):
        if len(rule.conditions) >= max_conditions:
            continue
        openings.append(Opening(rule.output, rule.conditions, at))
        if len(rule.conditions) == 1:  # Alone, either side of a condition does as well.
            openings.append(Opening(rule.output, (problem.opposite(rule.conditions[0]),), at))
    return openings


def of_present_conditions(draft: Draft) -> list[Opening]:
    """Return the place that each condition would leave."""
    openings = []
    for at, rule in enumerate(draft.rules):
        for position in range(len(rule.conditions)):
            openings.append(Opening(rule.output, rule.without(position), at))
    return openings
