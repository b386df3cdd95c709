"""Why rows got their answers: what the reasons of all kinds of rules share."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text
from evoxai._core.types import Booleans, Floats, Integers, Labels
from evoxai._tables import as_frame, as_table
from evoxai.rules._model import ReadableModel, count_noun, format_label
from evoxai.rules._text import percent, phrase_cells

_PRINTED_ROWS = 10
_NO_RULE = -1


class Reasons:
    """The ranked reasons for the answers to some rows. Each reason is one rule.

    A rule that holds, even in part, is given with the row's cells for all its conditions. One that
    does not is given with the cells that fail. ``str()`` is the text for the first ten rows.
    """

    def __init__(self, model: ReadableModel, rows: Any) -> None:
        X = as_table(rows)
        frame = as_frame(X)
        self._model = model
        self._values = model.read(X)
        self._index = frame.index
        places = model.schema.locate(X, model.used)
        self._cells = {column: frame.iloc[:, place].copy() for column, place in places.items()}
        self._answers = model.answers(self._values)
        self._strengths = model.strengths(self._values)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per reason.

        Returns
        -------
        DataFrame
            Under each row's own index: its ``prediction``, then the reason's ``rank``, its
            ``rule``, that rule's ``strength`` from 0 to 1, for a scorecard the ``points`` that
            it gives, and the ``reason`` in words.
        """
        rows, ranks = np.nonzero(self._ranking != _NO_RULE)
        rules = self._ranking[rows, ranks]
        columns = {"prediction": self._answers[rows], "rank": ranks + 1, "rule": rules + 1}
        for name, figures in self._figures().items():
            columns[name] = figures[rules, rows]
        columns["reason"] = self._sentences(rules, rows)
        return pd.DataFrame(columns, self._index[rows])

    def summary(self, n_reasons: int = 4) -> pd.DataFrame:
        """Return a row per row, with its leading reasons side by side.

        Parameters
        ----------
        n_reasons : int, default=4
            The most reasons. There are no more columns for them than there are rules.

        Returns
        -------
        DataFrame
            The ``prediction``, for a class its ``probability``, and ``reason 1``, ``reason 2`` ...
            Written rules have no probabilities, so theirs are NaN.
        """
        columns = {"prediction": self._answers}
        if self._model.task.is_classification:
            columns["probability"] = self._probability
        ranking = self._ranking[:, :n_reasons]
        rows, ranks = np.nonzero(ranking != _NO_RULE)
        texts = np.full(ranking.shape, "", dtype=object)
        texts[rows, ranks] = self._sentences(ranking[rows, ranks], rows)
        for rank, column in enumerate(texts.T, start=1):
            columns[f"reason {rank}"] = column
        return pd.DataFrame(columns, self._index)

    def __str__(self) -> str:
        blocks = []
        for row in self._printed_rows():
            lines = [self._verdict(row)]
            for rank, sentence in enumerate(self._sentences_of(row), start=1):
                lines.append(f"{rank}. {sentence}")
            blocks.append("\n".join(lines))
        return "\n\n".join(blocks + self._note_on_other_rows())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = []
        for row in self._printed_rows():
            parts.append(html_text(self._verdict(row), tag="h4"))
            sentences = self._sentences_of(row)
            if sentences:
                ranks = range(1, len(sentences) + 1)
                parts.append(html_table(pd.DataFrame({"Rank": ranks, "Reason": sentences})))
        parts.extend(html_text(note) for note in self._note_on_other_rows())
        return "".join(parts)

    def _is_reason(self) -> Booleans:
        """Say which rules are reasons for which rows, with the shape (rules, rows)."""
        raise NotImplementedError

    def _sort_keys(self) -> list[np.ndarray]:
        """Return keys of the shape (rules, rows), the main one first. The lowest ranks first."""
        raise NotImplementedError

    @cached_property
    def _roles(self) -> np.ndarray:
        """Tell apart the parts that rules play for rows, with the shape (rules, rows)."""
        raise NotImplementedError

    def _opening(self, rule: int, row: int) -> str:
        """Say what a rule does for a row. Only the rule's role and strength there may count."""
        raise NotImplementedError

    def _how_decided(self, row: int) -> str:
        """Say in a sentence how a row's answer came about."""
        raise NotImplementedError

    def _figures(self) -> dict[str, Floats]:
        return {"strength": self._strengths}

    def _format_answer(self, row: int) -> str:
        label = format_label(self._answers[row])
        probability = self._probability[row]
        if np.isnan(probability):
            return label
        return f"{label} (probability {percent(probability)})"

    @cached_property
    def _probability(self) -> Floats:
        is_answer = self._model.classes == self._answers[:, None]
        return self._model.probabilities(self._values)[is_answer]

    @cached_property
    def _ranking(self) -> Integers:
        """Each row's rules by rank, then ``_NO_RULE``. The earlier rule leads on a tie."""
        is_reason = self._is_reason()
        keys = [~is_reason, *self._sort_keys()]
        order = np.lexsort(keys[::-1], axis=0)  # NumPy takes the main key last.
        is_ranked = np.take_along_axis(is_reason, order, axis=0)
        return np.where(is_ranked, order, _NO_RULE).T

    def _sentences(self, rules: Integers, rows: Integers) -> Labels:
        """Put each pair of a rule and a row into words."""
        sentences = np.empty(len(rows), dtype=object)
        for rule in np.unique(rules).tolist():
            is_own = rules == rule
            openings = self._openings(rule, rows[is_own])
            sentences[is_own] = openings + ": " + self._facts(rule, rows[is_own]) + "."
        return sentences

    def _openings(self, rule: int, rows: Integers) -> Labels:
        """Word each distinct opening once, since a table may have a million rows."""
        cases = np.column_stack([self._roles[rule, rows], self._strengths[rule, rows]])
        _, firsts, case_of_row = np.unique(cases, axis=0, return_index=True, return_inverse=True)
        openings = [self._opening(rule, row) for row in rows[firsts].tolist()]
        return np.array(openings, dtype=object)[case_of_row.ravel()]

    def _facts(self, rule: int, rows: Integers) -> Labels:
        """Quote the cells that make a rule hold, or fail."""
        conditions = self._model.rules[rule].conditions
        holds = self._strengths[rule, rows] > 0
        facts = np.full(len(rows), "", dtype=object)
        for column in dict.fromkeys(condition.column for condition in conditions):
            on_column = [condition for condition in conditions if condition.column == column]
            degrees = [condition.membership(self._values[column, rows]) for condition in on_column]
            is_quoted = holds | (np.min(degrees, axis=0) == 0)
            if not is_quoted.any():
                continue
            cells = self._cells[column].iloc[rows[is_quoted]]
            facts[is_quoted & (facts != "")] += " and "
            facts[is_quoted] += phrase_cells(self._model.schema.columns[column], on_column, cells)
        return facts

    def _sentences_of(self, row: int) -> list[str]:
        ranking = self._ranking[row]
        rules = ranking[ranking != _NO_RULE]
        return self._sentences(rules, np.full(len(rules), row)).tolist()

    def _verdict(self, row: int) -> str:
        verdict = f"answer is {self._format_answer(row)}. {self._how_decided(row)}"
        if len(self._index) == 1:
            return f"The {verdict}"
        return f"Row {self._index[row]}: the {verdict}"

    def _printed_rows(self) -> range:
        return range(min(len(self._index), _PRINTED_ROWS))

    def _note_on_other_rows(self) -> list[str]:
        n_others = len(self._index) - _PRINTED_ROWS
        if n_others <= 0:
            return []
        return [f"... and {count_noun(n_others, 'more row')}; see to_frame()."]
