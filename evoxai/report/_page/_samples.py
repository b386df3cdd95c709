"""The few held-out rows that the page holds, with only the cells that the rules use."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Integers, Table
from evoxai._tables import UNSEEN, Column, as_frame, format_number, name_of, plain
from evoxai.report._verdict import Scores
from evoxai.rules._model import format_category, format_label
from evoxai.rules._text import briefly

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
        rows = np.argsort(scores.own, kind="stable")[np.unique(ranks.astype(int))]
    else:
        rules, agreeing = scores.rules, np.flatnonzero(scores.own == scores.wanted)
        kinds = scores.own if rules.adds_points else rules.winners(values)
        rows = _in_turns(agreeing, kinds)[:_MOST_EXAMPLES]
    return _samples(scores, X, values, rows)


def disagreements(scores: Scores, X: Table, values: Floats) -> list[Sample]:
    """Take the widest gaps between numbers, or some misses of each of the oracle's classes."""
    rows = np.flatnonzero(scores.own != scores.wanted)
    if scores.is_numeric:
        rows = rows[np.argsort(-np.abs(scores.own - scores.wanted)[rows], kind="stable")]
    else:
        rows = np.sort(_in_turns(rows, scores.wanted)[:_MOST_DISAGREEMENTS])
    return _samples(scores, X, values, rows[:_MOST_DISAGREEMENTS])


def _in_turns(rows: Integers, kinds: np.ndarray) -> Integers:
    """Put the first row of each kind first, then the second of each, and so on."""
    by_kind = pd.Series(rows).groupby(kinds[rows])
    return rows[np.lexsort([by_kind.ngroup(), by_kind.cumcount()])]


def _samples(scores: Scores, X: Table, values: Floats, rows: Integers) -> list[Sample]:
    rules, frame, samples = scores.rules, as_frame(X), []
    places, spell = (
        rules.schema.locate(X, rules.used),
        briefly if scores.is_numeric else format_label,
    )
    for row in rows.tolist():
        decided_by, decisive = _deciding_rule(rules, values[:, [row]])
        cells = []
        for index, place in places.items():
            column, value = rules.schema.columns[index], float(values[index, row])
            text = _format_cell(column, value, frame.iloc[row, place])
            cells.append(Cell(column.name, value, text, index in decisive))
        truth = None if scores.truth is None else spell(scores.truth[row])
        answers = spell(scores.wanted[row]), spell(scores.own[row])
        samples.append(Sample(name_of(frame.index[row]), cells, *answers, truth, decided_by))
    return samples


def _deciding_rule(rules: Any, row: Floats) -> tuple[str | None, set[int]]:
    """Name the rule that decides an encoded row, and the columns that it reads."""
    if rules.adds_points:
        return None, set()
    if (winner := rules.winners(row)[0]) == rules.n_rules:
        return "ELSE", set()
    return f"rule {winner + 1}", {condition.column for condition in rules.rules[winner].conditions}


def _format_cell(column: Column, value: float, cell: object) -> str:
    if np.isnan(value):
        return "missing"
    if column.categories is None:
        return format_number(float(f"{value:.7g}") if abs(value) < 1e5 else round(value, 2))
    return format_category(plain(cell) if value == UNSEEN else column.categories[int(value)])
