"""What the page's calculator needs to know, as data. Its scripts are in ``calculator/``.

Users' text is spelled here, by the code that ``why`` uses, and the scripts only join it up.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoxai._core.records import Record
from evoxai._tables import UNSEEN, Column
from evoxai.report._page._samples import Cell, Sample
from evoxai.rules import RuleBase, Scorecard
from evoxai.rules._model import (
    Condition,
    OneOf,
    Term,
    Threshold,
    format_category,
    format_label,
    format_name,
)
from evoxai.rules._text import Notes

_ANY_OTHER = "another value"


def calculator_data(model: RuleBase | Scorecard, samples: Sequence[Sample]) -> Record:
    """Describe the rules, the columns that they use, and the rows that a reader can pick."""
    columns = [
        _column(model.schema.columns[index], [sample.cells[at] for sample in samples])
        for at, index in enumerate(model.used)
    ]
    rules = _rules(model)
    shared = {"columns": columns, "labels": list(map(format_label, model.classes)), "rules": rules}
    if isinstance(model, Scorecard):
        for record, rule in zip(rules, model.rules, strict=True):
            record["points"] = rule.points
        scale = {"cut": model.cut, "pointsToDouble": model.points_to_double}
        return shared | scale | {"kind": "card", "base": model.base, "scored": model.scored}
    chances = model.shares[np.arange(model.n_rules + 1), model.labels].tolist()
    return shared | {
        "kind": "fuzzy" if model.is_fuzzy else "list",
        "plainRules": _rules(model.plain()) if model.is_fuzzy else None,
        "defaultLabel": int(model.default),
        "probabilities": chances if model.schema.complete else [None] * len(chances),
    }


def _rules(model: RuleBase | Scorecard) -> list[Record]:
    return [
        {"conditions": [_condition(model, c) for c in rule.conditions], "label": rule.label}
        for rule in model.rules
    ]


def _column(column: Column, cells: list[Cell]) -> Record:
    """Describe a field. Its ``cells`` are numbers or positions in ``choices``; a gap is null."""
    record: Record = {"name": column.name, "spelled": format_name(column.name), "span": column.span}
    values: list[Any] = [None if np.isnan(cell.value) else cell.value for cell in cells]
    if column.categories is None:
        return record | {"cells": values}
    unseen = dict.fromkeys(cell.text for cell in cells if cell.value == UNSEEN)
    choices = [*map(format_category, column.categories), *unseen, _ANY_OTHER]
    for at, cell in enumerate(cells):
        if cell.value == UNSEEN:
            values[at] = choices.index(cell.text, len(column.categories))
    return record | {"choices": choices, "cells": values}


def _condition(model: RuleBase | Scorecard, condition: Condition) -> Record:
    notes = Notes(condition, model.schema.columns[condition.column])
    record = {
        "column": model.used.index(condition.column),
        "met": notes.met,
        "failed": notes.failed,
    }
    if isinstance(condition, Term):
        return record | {"ramps": condition.ramps, "name": notes.name, "slopes": notes.slopes}
    if isinstance(condition, Threshold):
        return record | {"operator": condition.operator, "value": condition.value}
    if isinstance(condition, OneOf):
        return record | {"codes": condition.codes, "negated": condition.negated}
    return record | {"missing": condition.missing}
