"""Rules that a user gives a learner, as ``start`` or ``keep``, carried over to the table."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evoxai._tables import UNSEEN, Column, Schema, TrainingSet, plain, spelling
from evoxai.rules import RuleBase, Scorecard, parse
from evoxai.rules._model import (
    Condition,
    Missing,
    OneOf,
    Rule,
    Rules,
    Threshold,
    format_label,
    hide_quoted,
    memberships_on,
    strength,
)

_COMPLETE_MODEL = re.compile(r"(?im)(?<!\S)(else|otherwise)\b(?!,?\s+if\s)|^\s*start with\s")
_LEAST_OVERLAP = 0.5  # of the narrower rule's rows, for one rule to count as another, tuned


def read_given(setting: str, given: object, data: TrainingSet) -> RuleBase | Scorecard:
    """Return a setting's rules as a model. Its text may leave out the final ELSE."""
    if isinstance(given, RuleBase | Scorecard):
        return given
    if not isinstance(given, str):
        raise ValueError(f"{setting} must be rules or their text, not {given!r}.")
    if data.task.is_classification and not _COMPLETE_MODEL.search(hide_quoted(given)):
        given = f"{given}\nELSE {format_label(plain(data.classes[0]))}"
    try:
        return parse(given)
    except ValueError as error:
        raise ValueError(f"{setting} cannot be read. {error}") from error


def carry_rules(setting: str, given: object, data: TrainingSet) -> Rules:
    """Return the rules of a rule base, or of its text, without the default rule."""
    if given is None:
        return ()
    model = read_given(setting, given, data)
    if not isinstance(model, RuleBase):
        raise ValueError(f"{setting} must be a RuleBase or its text, not a scorecard.")
    carried = []
    for rule, outcome in zip(model.rules, model.outcomes, strict=False):
        label = class_position(setting, outcome, data)
        conditions = carry_conditions(setting, rule.conditions, model.schema, data)
        if conditions:
            carried.append(Rule(conditions, label))
    return tuple(carried)


def class_position(setting: str, outcome: object, data: TrainingSet) -> int:
    """Find a given rule's class among the table's."""
    classes = Column("", tuple(map(plain, data.classes)))
    label = classes.code(outcome)
    if label == UNSEEN:
        raise ValueError(f"{setting} has the class {outcome!r}; these are {classes.categories}.")
    return int(label)


def carry_conditions(
    setting: str, conditions: Iterable[Condition], schema: Schema, data: TrainingSet
) -> tuple[Condition, ...]:
    """Return a rule's conditions, which speak of ``schema``, for the table.

    An excluded column is blank, and may not come back this way: ``keep`` is refused, and ``start``
    loses the condition.
    """
    carried = []
    for condition in conditions:
        own = _carry(setting, condition, schema, data.schema)
        if not np.isnan(data.values[own.column]).all():
            carried.append(own)
            continue
        fault = f"{setting} has {condition.describe(schema)!r}, whose column is empty or excluded"
        if setting == "keep":
            raise ValueError(f"{fault}.")
        warnings.warn(f"{fault}, so the search leaves it out.", stacklevel=2)
    return tuple(carried)


def _carry(setting: str, condition: Condition, old: Schema, new: Schema) -> Condition:
    source = old.columns[condition.column]
    index = new.find(source.name, setting)
    target = new.columns[index]
    fault = f"{setting} has the condition {condition.describe(old)!r}, but that column holds"
    if isinstance(condition, OneOf):
        values = source.decode(condition.codes)
        if target.categories is None:
            if len(values) > 1 or isinstance(values[0], str):
                raise ValueError(f"{fault} numbers.")
            return Threshold(index, "!=" if condition.negated else "=", float(values[0]))
        codes = {int(target.code(value)) for value in values} - {UNSEEN}
        if not codes:
            raise ValueError(f"{fault} only {', '.join(map(spelling, target.categories))}.")
        return OneOf(index, tuple(sorted(codes)), condition.negated)

    if target.categories is None or isinstance(condition, Missing):
        return replace(condition, column=index)
    if any(isinstance(value, str) for value in target.categories):
        raise ValueError(f"{fault} categories.")
    holds = condition.membership(np.array(target.categories, float)) >= 0.5
    if not holds.any():
        raise ValueError(f"{fault} only {', '.join(map(spelling, target.categories))}.")
    return OneOf(index, tuple(np.flatnonzero(holds).tolist()))


def warn_of_dropped(start: Rules, found: Rules, data: TrainingSet) -> None:
    """Name the starting rules that a search has neither kept nor merely tuned."""
    dropped = []
    for rule in start:
        if not any(_are_alike(rule, other, data) for other in found):
            premise = " AND ".join(condition.describe(data.schema) for condition in rule.conditions)
            dropped.append(f"IF {premise}")
    if dropped:
        warnings.warn(
            f"The search dropped or rewrote these rules of start: {'; '.join(dropped)}. "
            "Give a rule that must stay as keep.",
            stacklevel=2,
        )


def _are_alike(first: Rule, second: Rule, data: TrainingSet) -> bool:
    """Tell whether two rules have the same class, a column in common, and much the same rows."""
    first_columns = {condition.column for condition in first.conditions}
    second_columns = {condition.column for condition in second.conditions}
    if first.label != second.label or first_columns.isdisjoint(second_columns):
        return False
    membership = memberships_on(data.values)
    first_rows = strength(first, membership) >= 0.5
    second_rows = strength(second, membership) >= 0.5
    n_shared = np.count_nonzero(first_rows & second_rows)
    return bool(n_shared >= _LEAST_OVERLAP * min(first_rows.sum(), second_rows.sum()))
