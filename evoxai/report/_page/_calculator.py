"""What the page's calculator needs to know, as data. Its scripts are in ``calculator/``.

Users' text is spelled here, by the code that ``why`` uses, and the scripts only join it up.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoxai._core.records import Record
from evoxai._tables import UNSEEN, Column
from evoxai.report._page._samples import Cell, Sample
from evoxai.rules._model import (
    TIE_TOLERANCE,
    Condition,
    Missing,
    OneOf,
    Term,
    Threshold,
    format_category,
    format_label,
    format_name,
    format_term,
)
from evoxai.rules._reasons import (
    CAUTION_OPENING,
    MOST_TRIALS,
    cut_remark,
    missing_remark,
    trial_values,
    unseen_remark,
)

_ANY_OTHER = "another value"


def calculator_data(model: Any, samples: Sequence[Sample]) -> Record:
    """Describe the rules, the columns that they use, and the rows that a reader can pick."""
    columns = []
    for at, index in enumerate(model.used):
        cells = [sample.cells[at] for sample in samples]
        columns.append(_column(model.schema.columns[index], cells) | _if_unknown(model, index))
    shared = {
        "columns": columns,
        "labels": list(map(format_label, model.classes)),
        "rules": _rules(model),
        "probabilityRemark": getattr(model.training, "probability_remark", ""),
        "cautionOpening": CAUTION_OPENING,
        "mostTrials": MOST_TRIALS,
    }
    if model.adds_points:
        return shared | _card(model, shared["rules"])
    probabilities = model.shares[np.arange(model.n_rules + 1), model.labels].tolist()
    if not model.has_probabilities:
        probabilities = [None] * len(probabilities)
    return shared | {
        "kind": "fuzzy" if model.is_fuzzy else "list",
        "plainRules": _rules(model.plain()) if model.is_fuzzy else None,
        "defaultLabel": int(model.default),
        "probabilities": probabilities,
        "tieTolerance": TIE_TOLERANCE,
    }


def _card(card: Any, rules: list[Record]) -> Record:
    for record, rule in zip(rules, card.rules, strict=True):
        record["points"] = rule.points
    return {
        "kind": "card",
        "base": card.base,
        "scored": card.scored,
        "numbers": card.rule_numbers,
        "cut": card.cut,
        "cutRemark": cut_remark(card),
        "pointsToDouble": card.points_to_double,
    }


def _if_unknown(model: Any, column: int) -> Record:
    """Say what to try, and to remark, where a column's cell is not known."""
    return {
        "ifMissing": missing_remark(model, column),
        "ifUnseen": unseen_remark(model, column),
        "nKnown": len(model.schema.columns[column].categories or ()),
        "trials": trial_values(model, column).tolist(),
    }


def _rules(model: Any) -> list[Record]:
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


def _condition(model: Any, condition: Condition) -> Record:
    column = model.schema.columns[condition.column]
    record = {
        "column": model.used.index(condition.column),
        "met": condition.note_if_met(column),
        "failed": condition.note_if_failed(column),
    }
    match condition:
        case Term():
            slopes = [f"of the way {ramp.describe()}" for ramp in condition.ramps]
            name = format_term(condition.name)
            return record | {"ramps": condition.ramps, "name": name, "slopes": slopes}
        case Threshold():
            return record | {"operator": condition.operator, "value": condition.value}
        case OneOf():
            return record | {"codes": condition.codes, "negated": condition.negated}
        case Missing():
            return record | {"missing": condition.missing}
    raise TypeError(f"The calculator does not know {condition}.")
