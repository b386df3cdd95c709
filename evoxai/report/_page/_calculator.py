"""What the page's calculator needs to know, as data. Its scripts are in ``calculator/``.

The scripts evaluate the expression tree that the exports print, and fill in the sentences of
``why``. Users' text is formatted here, and they only join it up.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoxai._core.records import Record
from evoxai._tables import UNSEEN, Schema, numerals
from evoxai.report._html import names_in, right_to_left_pattern
from evoxai.report._page._samples import Cell, Sample
from evoxai.rules._model import TIE_TOLERANCE, format_category, format_label, format_name
from evoxai.rules._reasons import (
    CAUTION_OPENING,
    MOST_TRIALS,
    WORDING,
    answer_digits,
    cut_remark,
    missing_remark,
    sides_of_the_cut,
    trial_values,
    unseen_remark,
)

_ANY_OTHER = "another value"


def calculator_data(model: Any, samples: Sequence[Sample]) -> Record:
    """Describe the rules, the columns that they use, and the rows that a reader can pick."""
    columns = []
    for place, index in enumerate(model.used):
        cells = [sample.cells[place] for sample in samples]
        columns.append(_column(model, index, cells))
    data = {
        "columns": columns,
        "labels": list(map(format_label, model.classes)),
        "formula": model.formula().to_json(),
        "rules": [_rule(model, position) for position in range(len(model.rules))],
        "addsPoints": model.adds_points,
        "wording": WORDING,
        "probabilityRemark": getattr(model.training, "probability_remark", ""),
        "cutRemark": cut_remark(model),
        "cautionOpening": CAUTION_OPENING,
        "mostTrials": MOST_TRIALS,
        "numerals": _numerals(model.schema),
        "rightToLeft": right_to_left_pattern(names_in(model)),
    }
    if model.adds_points:
        return data | _card(model)
    return data | _rule_base(model)


def _rule_base(rules: Any) -> Record:
    probabilities: list[Any] = [None] * (rules.n_rules + 1)
    if rules.has_probabilities:
        probabilities = rules.shares[np.arange(rules.n_rules + 1), rules.labels].tolist()
    record = {
        "isFuzzy": rules.is_fuzzy,
        "probabilities": probabilities,
        "tieTolerance": TIE_TOLERANCE,
    }
    if rules.has_plain_reading:
        record["plainFormula"] = rules.plain().formula().to_json()
    return record


def _card(card: Any) -> Record:
    return {
        "points": [rule.points for rule in card.rules],
        "base": card.base,
        "scored": card.scored,
        "cut": card.cut,
        "sidesOfTheCut": sides_of_the_cut(card),
        "pointsToDouble": card.points_to_double,
        "answerDigits": answer_digits(card),
    }


def _rule(model: Any, position: int) -> Record:
    rule = model.rules[position]
    conditions = []
    for condition in rule.conditions:
        column = model.schema.columns[condition.column]
        record = {
            "column": condition.column,
            "degree": condition.degree().to_json(),
            "ifMet": condition.note_if_met(column),
            "ifFailed": condition.note_if_failed(column),
            "ifPartlyMet": condition.notes_if_partly_met(),
        }
        conditions.append(record)
    return {"number": model.rule_numbers[position], "label": rule.label, "conditions": conditions}


def _column(model: Any, index: int, cells: list[Cell]) -> Record:
    """Describe a field. Its ``cells`` are numbers, positions in its ``choices``, or null."""
    column = model.schema.columns[index]
    record = {
        "index": index,
        "name": column.name,
        "printedName": format_name(column.name),
        "span": column.span,
        "ifMissing": missing_remark(model, index),
        "ifUnseen": unseen_remark(model, index),
        "trials": trial_values(model, index).tolist(),
    }
    choices = []
    if column.categories is not None:
        known = list(map(format_category, column.categories))
        unseen = dict.fromkeys(cell.text for cell in cells if cell.value == UNSEEN)
        choices = [*known, *unseen, _ANY_OTHER]
        record |= {"choices": choices, "nKnown": len(known)}
    record["cells"] = [_field_value(cell, choices, len(column.categories or ())) for cell in cells]
    return record


def _field_value(cell: Cell, choices: list[str], n_known: int) -> float | None:
    if np.isnan(cell.value):
        return None
    if choices and cell.value == UNSEEN:
        return choices.index(cell.text, n_known)
    return cell.value


def _numerals(schema: Schema) -> Record:
    """Say how the commands would read a cell for this model."""
    return {
        "number": numerals.NUMBER,
        "decoration": numerals.DECORATION,
        "negative": numerals.NEGATIVE,
        "accountingZero": numerals.ACCOUNTING_ZERO,
        "missingWords": sorted(numerals.MISSING_NUMBER_WORDS),
        "namedMarkers": [word.strip().lower() for word in schema.file_options.missing],
        "decimal": schema.file_options.decimal,
        "percentAsFraction": schema.percent_as_fraction,
    }
