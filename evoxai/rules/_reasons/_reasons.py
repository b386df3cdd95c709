"""Why rows got their answers: what the reasons of all kinds of rules share."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text
from evoxai._core.types import Floats, Integers, Labels
from evoxai._tables import as_frame, as_table
from evoxai.rules._model import count_noun, format_label
from evoxai.rules._reasons._grounds import letter_reasons
from evoxai.rules._reasons._letters import leading_reasons
from evoxai.rules._reasons._unknown_cells import cautions
from evoxai.rules._reasons._weighing import NO_RULE
from evoxai.rules._reasons._wording import WORDING, cut_remark
from evoxai.rules._text import percent, phrase_cells

_PRINTED_ROWS = 10


class Reasons:
    """The ranked reasons for the answers to some rows. Each reason is one rule.

    A rule that holds, even in part, is given with the row's cells for all its conditions. One that
    does not is given with the cells that fail. ``str()`` is the text for the first ten rows.
    """

    _weighing_kind: ClassVar[type]

    def __init__(self, model: Any, rows: Any) -> None:
        X = as_table(rows)
        frame = as_frame(X)
        self._model = model
        self._values = model.read(X)
        self._index = frame.index
        places = model.schema.locate(X, model.used)
        self._cells = {column: frame.iloc[:, place].copy() for column, place in places.items()}
        self._answers = model.answers(self._values)
        self._weighing = self._weighing_kind(model, self._values)
        self._strengths = self._weighing.strengths

    def to_frame(self) -> pd.DataFrame:
        """Return a row per reason.

        Returns
        -------
        DataFrame
            Under each row's own index: its ``prediction``, then the reason's ``rank``, its
            ``rule``, that rule's ``strength`` from 0 to 1, for a scorecard the ``points`` that
            it gives, and the ``reason`` in words.
        """
        rows, ranks = np.nonzero(self._weighing.ranking != NO_RULE)
        rules = self._weighing.ranking[rows, ranks]
        numbers = np.array(self._model.rule_numbers, dtype=int)[rules]
        columns = {"prediction": self._answers[rows], "rank": ranks + 1, "rule": numbers}
        for name, figures in self._figures().items():
            columns[name] = figures[rules, rows]
        columns["reason"] = self._sentences(rules, rows)
        return pd.DataFrame(columns, self._index[rows])

    def summary(self, n_reasons: int = 4) -> pd.DataFrame:
        """Return a row per row, with its leading reasons side by side, in words fit for a letter.

        Each names one column and one direction, such as ``income is below 3000``, and none speaks
        for another answer. ``to_sql`` can give the same.

        Parameters
        ----------
        n_reasons : int, default=4
            The most reasons. There are no more columns for them than the rules can fill.

        Returns
        -------
        DataFrame
            The ``prediction``, for a class its ``probability``, and ``reason 1``, ``reason 2`` ...
            Written rules have no probabilities, so theirs are NaN. If any row has one of the
            :attr:`cautions`, they come last, as ``caution``.
        """
        columns = {"prediction": self._answers}
        if self._model.task.is_classification:
            columns["probability"] = self._probability
        held, missed = self._weighing.held_and_missed()
        texts = leading_reasons(letter_reasons(self._model), self._values, held, missed, n_reasons)
        for rank, column in enumerate(texts, start=1):
            columns[f"reason {rank}"] = column
        if self.cautions.any():
            columns["caution"] = self.cautions.to_numpy()
        return pd.DataFrame(columns, self._index)

    @cached_property
    def cautions(self) -> pd.Series:
        """For each row, a sentence if its answer could change with a cell that is not known.

        That is a new category, or a missing cell in a column that had none in training.
        """
        return pd.Series(cautions(self._model, self._values), self._index, object, "caution")

    def __str__(self) -> str:
        blocks = []
        for row in self._printed_rows():
            lines = [self._verdict(row)]
            for rank, sentence in enumerate(self._sentences_of(row), start=1):
                lines.append(f"{rank}. {sentence}")
            blocks.append("\n".join(lines + self._caution_lines(row)))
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
            parts.extend(html_text(line) for line in self._caution_lines(row))
        parts.extend(html_text(note) for note in self._note_on_other_rows())
        return "".join(parts)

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
        remark = getattr(self._model.training, "probability_remark", "")
        sentence = WORDING["with_probability"]
        return sentence.format(answer=label, probability=percent(probability), remark=remark)

    @cached_property
    def _probability(self) -> Floats:
        is_answer = self._model.classes == self._answers[:, None]
        return self._model.probabilities(self._values)[is_answer]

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
        cases = np.column_stack([self._weighing.roles[rule, rows], self._strengths[rule, rows]])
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
        ranking = self._weighing.ranking[row]
        rules = ranking[ranking != NO_RULE]
        return self._sentences(rules, np.full(len(rules), row)).tolist()

    def _verdict(self, row: int) -> str:
        grounds = self._how_decided(row) + cut_remark(self._model)
        verdict = f"answer is {self._format_answer(row)}. {grounds}"
        if len(self._index) == 1:
            return f"The {verdict}"
        return f"Row {self._index[row]}: the {verdict}"

    def _caution_lines(self, row: int) -> list[str]:
        [caution] = cautions(self._model, self._values[:, [row]])
        return [caution] if caution else []

    def _printed_rows(self) -> range:
        return range(min(len(self._index), _PRINTED_ROWS))

    def _note_on_other_rows(self) -> list[str]:
        n_others = len(self._index) - _PRINTED_ROWS
        if n_others <= 0:
            return []
        return [f"... and {count_noun(n_others, 'more row')}; see to_frame()."]
