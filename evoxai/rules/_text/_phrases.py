"""A row's own cells in words, beside what a rule asks of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Labels
from evoxai._tables import UNSEEN, Column, format_number, plain
from evoxai.rules._model import (
    MEDIUM,
    Condition,
    Missing,
    OneOf,
    Term,
    Threshold,
    format_category,
    format_name,
    format_term,
)

_COMPARISONS = {
    "<": "below {}",
    "<=": "{} or less",
    ">": "above {}",
    ">=": "{} or more",
    "=": "exactly {}",
    "!=": "other than {}",
}


def percent(share: float) -> str:
    """Spell a share, which reads as 0% or 100% only if it is."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{int(100 * share + 0.5)}%"


def briefly(number: float) -> str:
    """Spell a computed number to four digits, or to its units if it has more."""
    return format_number(float(f"{number:.4g}" if abs(number) < 1000 else f"{number:.0f}") + 0.0)


def phrase_cells(column: Column, conditions: Sequence[Condition], cells: pd.Series) -> Labels:
    """Spell each cell against a rule's conditions on its column: ``age is 50 (needs above 60)``.

    A cell that fails some of the conditions is set against those alone.
    """
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    values = column.encode(pd.Series(distinct))
    degrees = np.array([condition.membership(values) for condition in conditions])
    spelled = _format_cells(column, conditions, values, distinct)
    notes = [Notes(condition, column) for condition in conditions]
    name, phrases = format_name(column.name), []
    for text, value, own in zip(spelled, values.tolist(), degrees.T.tolist(), strict=True):
        pairs = list(zip(notes, own, strict=True))
        parts = [note.failed for note, degree in pairs if degree == 0] or [
            note.met if degree == 1 else note.partly(value, degree) for note, degree in pairs
        ]
        remark = "; ".join(filter(None, parts))
        phrases.append(f"{name} is {text} ({remark})" if remark else f"{name} is {text}")
    return np.array(phrases, dtype=object)[positions]


class Notes:
    """What is said of a cell that has ``met`` a condition, has ``failed`` it, or lies between."""

    def __init__(self, condition: Condition, column: Column) -> None:
        if isinstance(condition, Threshold):
            self.met = _COMPARISONS[condition.operator].format(format_number(condition.value))
            self.failed = f"needs {self.met}"
        elif isinstance(condition, OneOf):
            names = " or ".join(map(format_category, column.decode(condition.codes)))
            self.met = f"not {names}" if condition.negated else ""
            self.failed = f"needs {'a value other than ' * condition.negated}{names}"
        elif isinstance(condition, Missing):
            self.met = "" if condition.missing else "not missing"
            self.failed = "needs to be missing" if condition.missing else "needs a value"
        else:
            self._note_term(condition)

    def _note_term(self, term: Term) -> None:
        self.name, self.peak = format_term(term.name), term.ramps[0].one_at
        knots = [tuple(map(format_number, ramp)) for ramp in term.ramps]
        self.slopes = [f"of the way from {zero_at} to {one_at}" for zero_at, one_at in knots]
        zero_at, one_at = knots[0]
        if term.shape == MEDIUM:
            fully, at_all = f"exactly {one_at}", f"lies between {zero_at} and {knots[1][0]}"
        elif term.ramps[0].is_rising:
            fully, at_all = f"{one_at} or more", f"starts above {zero_at}"
        else:
            fully, at_all = f"{one_at} or less", f"starts below {zero_at}"
        self.met, self.failed = f"{self.name}: {fully}", f"needs {self.name}, which {at_all}"

    def partly(self, value: float, degree: float) -> str:
        """Say how far along its ramp a cell lies."""
        slope = self.slopes[0 if value < self.peak else -1]
        return f"{self.name} in part: {percent(degree)} {slope}"


def _format_cells(
    column: Column, conditions: Sequence[Condition], values: Floats, cells: Any
) -> list[str]:
    if column.categories is not None:
        known = list(map(format_category, column.categories))
        return [
            "missing"
            if np.isnan(code)
            else format_category(plain(cell))
            if code == UNSEEN
            else known[int(code)]
            for code, cell in zip(values, cells, strict=True)
        ]
    # Seven digits, or cents, hide the noise of floats. They must not carry a cell over a border.
    short = np.array([float(f"{v:.7g}" if abs(v) < 1e5 else f"{v:.2f}") for v in values.tolist()])
    for condition in conditions:
        exact, rounded = condition.membership(values), condition.membership(short)
        short = np.where(
            ((exact > 0) == (rounded > 0)) & ((exact < 1) == (rounded < 1)), short, values
        )
    return ["missing" if value != value else format_number(value) for value in short.tolist()]
