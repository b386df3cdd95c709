"""The few held-out rows that the page holds, with only the cells that the rules use."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Integers, Table
from evoxai._tables import UNSEEN, Column, as_frame, name_of, plain
from evoxai.report._verdict import Scores
from evoxai.rules._model import format_category
from evoxai.rules._text import format_numbers

# These rows are users' data, in a file that is made to be passed on.
_MOST_EXAMPLES = 5
_MOST_DISAGREEMENTS = 10


class Cell(NamedTuple):
    """A cell, encoded and in words, and whether the rule that decides its row reads it."""

    column: str
    value: float
    text: str
    is_decisive: bool


class Sample(NamedTuple):
    """A row, with the answers of the oracle and of the rules, and the truth, in words."""

    name: str
    cells: list[Cell]
    wanted: str
    own: str
    truth: str | None
    decided_by: str | None


def examples(scores: Scores, X: Table, values: Floats) -> list[Sample]:
    """Take rows that differ: by the rule that decides them, by class, or from low to high."""
    if scores.is_numeric:
        ranks = np.linspace(0.1, 0.9, _MOST_EXAMPLES) * len(scores.own)
        low_to_high = np.argsort(scores.own, kind="stable")
        rows = low_to_high[np.unique(ranks.astype(int))]
    else:
        kinds = scores.own
        if not scores.rules.adds_points:
            kinds = scores.rules.winners(values)
        agreeing = np.flatnonzero(scores.own == scores.wanted)
        rows = _in_turns(agreeing, kinds)[:_MOST_EXAMPLES]
    return [_sample(scores, X, values, row) for row in rows.tolist()]


def disagreements(scores: Scores, X: Table, values: Floats) -> list[Sample]:
    """Take the largest errors of a number, or some misses of each of the oracle's classes."""
    rows = np.flatnonzero(scores.own != scores.wanted)
    if scores.is_numeric:
        errors = np.abs(scores.own - scores.wanted)[rows]
        rows = rows[np.argsort(-errors, kind="stable")][:_MOST_DISAGREEMENTS]
    else:
        rows = np.sort(_in_turns(rows, scores.wanted)[:_MOST_DISAGREEMENTS])
    return [_sample(scores, X, values, row) for row in rows.tolist()]


def _in_turns(rows: Integers, kinds: np.ndarray) -> Integers:
    """Put the first row of each kind first, then the second of each, and so on."""
    by_kind = pd.Series(rows).groupby(kinds[rows])
    return rows[np.lexsort([by_kind.ngroup(), by_kind.cumcount()])]


def _sample(scores: Scores, X: Table, values: Floats, row: int) -> Sample:
    rules = scores.rules
    frame = as_frame(X)
    decided_by, decisive = _deciding_rule(rules, values[:, [row]])
    cells = []
    for index, place in rules.schema.locate(X, rules.used).items():
        column = rules.schema.columns[index]
        value = float(values[index, row])
        if column.categories is None:
            conditions = [condition for condition in rules.conditions if condition.column == index]
            (text,) = format_numbers(np.array([value]), conditions)
        else:
            text = _format_category(column, value, frame.iloc[row, place])
        cells.append(Cell(column.name, value, text, index in decisive))
    truth = None
    if scores.truth is not None:
        truth = scores.format_answer(scores.truth[row])
    return Sample(
        name=name_of(frame.index[row]),
        cells=cells,
        wanted=scores.format_answer(scores.wanted[row]),
        own=scores.format_answer(scores.own[row]),
        truth=truth,
        decided_by=decided_by,
    )


def _deciding_rule(rules: Any, row: Floats) -> tuple[str | None, set[int]]:
    """Name the rule that decides an encoded row, and the columns that it reads."""
    if rules.adds_points:
        return None, set()
    (winner,) = rules.winners(row)
    if winner == rules.n_rules:
        return "ELSE", set()
    return f"rule {winner + 1}", {condition.column for condition in rules.rules[winner].conditions}


def _format_category(column: Column, code: float, cell: object) -> str:
    if np.isnan(code):
        return "missing"
    if code == UNSEEN:
        return format_category(plain(cell))
    (category,) = column.decode([int(code)])
    return format_category(category)
