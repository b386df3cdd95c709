"""Fuzzy rules that a quick reader would take for idle, and what they do."""

from collections.abc import Sequence

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._tables import UNSEEN
from evoxai.rules._model import CompetingRules, Rule, borders_of

_Region = list[Booleans]  # for each column, which of its telling cells a rule lets pass


def remarks_on_close_calls(rules: CompetingRules) -> list[str]:
    """Return a remark for each rule; it is empty unless the rule changes no plain answer."""
    remarks = [""] * len(rules.rules)
    if not rules.is_fuzzy:
        return remarks
    read_plainly = _regions(rules.plain())
    held_at_all = _regions(rules)
    for at, rule in enumerate(rules.rules):
        rivals = [other for other, rival in enumerate(rules.rules) if rival.label != rule.label]
        own = read_plainly[at]
        is_shadowed = any(_lies_within(own, earlier) for earlier in read_plainly[:at])
        later_rivals = [read_plainly[other] for other in rivals if other > at]
        forestalls_a_rival = any(_overlap(own, rival) for rival in later_rivals)
        is_for_default = rule.label == rules.default
        if is_shadowed or (is_for_default and not forestalls_a_rival):
            met = [other for other in rivals if _overlap(held_at_all[at], held_at_all[other])]
            remarks[at] = _remark(met, is_for_default)
    return remarks


def _regions(rules: CompetingRules) -> list[_Region]:
    cells = {column: _telling_cells(rules, column) for column in rules.used}
    return [_region(rule, cells) for rule in rules.rules]


def _telling_cells(rules: CompetingRules, column: int) -> Floats:
    """Return an encoded cell for each way in which the conditions on a column can hold or fail."""
    categories = rules.schema.columns[column].categories
    if categories is not None:
        return np.array([np.nan, UNSEEN, *range(len(categories))])
    borders = borders_of(part for part in rules.conditions if part.column == column)
    largest = np.finfo(float).max
    edges = np.array([-largest, *borders, largest])
    between = edges[:-1] / 2 + edges[1:] / 2
    return np.array([np.nan, *borders, *between])


def _region(rule: Rule, cells: dict[int, Floats]) -> _Region:
    passes = {column: np.ones(len(own), dtype=bool) for column, own in cells.items()}
    for condition in rule.conditions:
        passes[condition.column] &= condition.membership(cells[condition.column]) > 0
    return list(passes.values())


def _lies_within(inner: _Region, outer: _Region) -> bool:
    return not any((own & ~other).any() for own, other in zip(inner, outer, strict=True))


def _overlap(one: _Region, another: _Region) -> bool:
    return all((own & other).any() for own, other in zip(one, another, strict=True))


def _remark(rivals: Sequence[int], is_for_default: bool) -> str:
    """Say what a rule does, given the rules of other classes that can hold along with it."""
    if not rivals and is_for_default:
        return "It changes no answer: ELSE gives the same."
    if not rivals:
        return "Only for close calls: it may hold in part where no other rule holds."
    *others, named = [str(position + 1) for position in rivals]
    if others:
        named = f"{', '.join(others)} or {named}"
    return f"Only for close calls: it overrules rule {named} by holding more strongly."
