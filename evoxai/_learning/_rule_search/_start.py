"""Rules that a user gives a search as its start, carried over to the training table."""

from dataclasses import replace

import numpy as np

from evoxai._tables import UNSEEN, Column, Schema, TrainingSet, plain, spelling
from evoxai.rules import RuleBase, parse
from evoxai.rules._model import Condition, Missing, OneOf, Rule, Rules, Threshold


def starting_rules(start: RuleBase | str | None, data: TrainingSet) -> Rules:
    """Match the rules' columns, categories and classes to the table's, by name."""
    if start is None:
        return ()
    rules = parse(start) if isinstance(start, str) else start
    if not isinstance(rules, RuleBase):
        raise ValueError(f"start must be a RuleBase or the text of rules, not {start!r}.")
    classes = Column("", tuple(map(plain, data.classes)))
    carried = []
    for rule, outcome in zip(rules.rules, rules.outcomes, strict=False):
        label = classes.code(outcome)
        if label == UNSEEN:
            raise ValueError(f"start has the class {outcome!r}; these are {classes.categories}.")
        conditions = [_carry(condition, rules.schema, data.schema) for condition in rule.conditions]
        # An excluded column is blank, and may not come back this way.
        usable = tuple(c for c in conditions if not np.isnan(data.values[c.column]).all())
        if usable:
            carried.append(Rule(usable, int(label)))
    return tuple(carried)


def _carry(condition: Condition, old: Schema, new: Schema) -> Condition:
    source = old.columns[condition.column]
    index = new.find(source.name, "start")
    target = new.columns[index]
    fault = f"start has the condition {condition.describe(old)!r}, but that column holds"
    if isinstance(condition, Missing):
        return replace(condition, column=index)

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

    if target.categories is None:
        return replace(condition, column=index)
    if any(isinstance(value, str) for value in target.categories):
        raise ValueError(f"{fault} categories.")
    holds = condition.membership(np.array(target.categories, float)) >= 0.5
    if not holds.any():
        return Missing(index)
    return OneOf(index, tuple(np.flatnonzero(holds).tolist()))
