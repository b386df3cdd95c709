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
        if (label := classes.code(outcome)) == UNSEEN:
            raise ValueError(f"start has the class {outcome!r}; these are {classes.categories}.")
        conditions = (_carry(condition, rules.schema, data.schema) for condition in rule.conditions)
        # An excluded column is blank, and may not come back this way.
        usable = tuple(c for c in conditions if not np.isnan(data.values[c.column]).all())
        carried += [Rule(usable, int(label))] if usable else []
    return tuple(carried)


def _carry(condition: Condition, old: Schema, new: Schema) -> Condition:
    source = old.columns[condition.column]
    index = new.find(source.name, "start")
    categories = new.columns[index].categories
    fault = f"start has the condition {condition.describe(old)!r}, but that column holds"
    if isinstance(condition, Missing) or (categories is None and not isinstance(condition, OneOf)):
        return replace(condition, column=index)
    if not isinstance(condition, OneOf):
        if any(isinstance(value, str) for value in categories or ()):
            raise ValueError(f"{fault} categories.")
        codes = np.flatnonzero(condition.membership(np.array(categories, float)) >= 0.5).tolist()
        return OneOf(index, tuple(codes)) if codes else Missing(index)
    values = source.decode(condition.codes)
    if categories is None:
        if len(values) > 1 or isinstance(values[0], str):
            raise ValueError(f"{fault} numbers.")
        return Threshold(index, "!=" if condition.negated else "=", float(values[0]))
    codes = sorted({int(new.columns[index].code(value)) for value in values} - {UNSEEN})
    if not codes:
        raise ValueError(f"{fault} only {', '.join(map(spelling, categories))}.")
    return OneOf(index, tuple(codes), condition.negated)
