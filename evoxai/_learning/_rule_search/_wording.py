"""The last touches to decoded rules: honest names for ramps, and the plainest form of a step."""

import math
from dataclasses import replace

from evoxai._learning._rule_search._vocabulary import Vocabulary
from evoxai._tables import Schema, TrainingSet
from evoxai.rules._model import Condition, Rules, Term, Threshold, honest_term


def name_ramps(rules: Rules, data: TrainingSet, vocabulary: Vocabulary) -> Rules:
    """Name the tuned ramps, of which the search leaves at most two on a column."""
    unnamed: set[Term] = set()
    for rule in rules:
        unnamed.update(c for c in rule.conditions if isinstance(c, Term) and not c.name)
    named: dict[Condition, Term] = {}
    for term in unnamed:
        half_ways = {other.ramps[0].half_way for other in unnamed if other.column == term.column}
        named[term] = _name(term, half_ways, data, vocabulary.names_of(term.column))
    renamed = []
    for rule in rules:
        conditions = tuple(named.get(condition, condition) for condition in rule.conditions)
        renamed.append(replace(rule, conditions=conditions))
    return tuple(renamed)


def _name(term: Term, half_ways: set[float], data: TrainingSet, names: tuple[str, ...]) -> Term:
    column = term.column
    (ramp,) = term.ramps
    if len(half_ways) == 1:
        return honest_term(column, ramp, data.values[column], data.real_counts, names)
    low, _, high = names
    if ramp.half_way == max(half_ways):
        name = high if ramp.is_rising else f"not {high}"
    else:
        name = f"not {low}" if ramp.is_rising else low
    return Term.of_ramp(column, ramp, name)


def join_single_values(conditions: list[Condition], schema: Schema) -> list[Condition]:
    """Write ``x = 7`` for a range that holds one whole number. Its lower end must come first."""
    joined: list[Condition] = []
    for condition in conditions:
        value = _only_value(joined[-1], condition, schema) if joined else None
        if value is None:
            joined.append(condition)
        else:
            joined[-1] = Threshold(condition.column, "=", value)
    return joined


def _only_value(lower: Condition, upper: Condition, schema: Schema) -> float | None:
    if not (isinstance(lower, Threshold) and isinstance(upper, Threshold)):
        return None
    if lower.column != upper.column or not schema.columns[lower.column].is_whole:
        return None
    highest = float(math.floor(upper.value))
    lowest = math.floor(lower.value) + 1 if lower.operator == ">" else math.ceil(lower.value)
    return highest if lowest == highest else None
