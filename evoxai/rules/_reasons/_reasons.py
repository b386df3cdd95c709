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


class Reasons:
    """The ranked reasons for the answers to some rows. Each reason is one rule.

    A rule that holds, even in part, is given with the row's cells for all its conditions. One that
    does not is given with the cells that fail. ``str()`` is the text for the first ten rows.
    """

    def __init__(self, model: ReadableModel, rows: Any) -> None:
        X = as_table(rows)
        self._model, self._values = model, model.read(X)
        frame, places = as_frame(X), model.schema.locate(X, model.used)
        self._index = frame.index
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
        rows, ranks = np.nonzero(self._ranking >= 0)
        rules = self._ranking[rows, ranks]
        columns = {"prediction": self._answers[rows], "rank": ranks + 1, "rule": rules + 1}
        columns |= {name: figures[rules, rows] for name, figures in self._figures().items()}
        return pd.DataFrame(columns | {"reason": self._spell(rules, rows)}, self._index[rows])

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
        texts, is_given = np.full(ranking.shape, "", dtype=object), ranking >= 0
        texts[is_given] = self._spell(ranking[is_given], np.nonzero(is_given)[0])
        columns |= {f"reason {rank}": text for rank, text in enumerate(texts.T, start=1)}
        return pd.DataFrame(columns, self._index)

    def __str__(self) -> str:
        blocks = [
            "\n".join([verdict, *(f"{rank}. {text}" for rank, text in enumerate(texts, start=1))])
            for verdict, texts in self._first_rows()
        ]
        return "\n\n".join(blocks + self._rest())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = []
        for verdict, texts in self._first_rows():
            table = pd.DataFrame({"Rank": range(1, len(texts) + 1), "Reason": texts})
            parts += [html_text(verdict, tag="h4"), html_table(table) if texts else ""]
        return "".join(parts + list(map(html_text, self._rest())))

    def _order(self) -> tuple[Booleans, list[Floats]]:
        """Say which rules are reasons, and give keys to sort them by. Each is (rules, rows)."""
        raise NotImplementedError

    def _opening(self, rule: int, row: int) -> str:
        """Say what a rule does for a row. It may depend on the row only through ``_case``."""
        raise NotImplementedError

    def _case(self, rule: int, rows: Integers) -> Floats:
        """Return numbers that are equal for those rows whose ``_opening`` is the same."""
        raise NotImplementedError

    def _grounds(self, row: int) -> str:
        """Say in a sentence how a row's answer came about."""
        raise NotImplementedError

    def _figures(self) -> dict[str, Floats]:
        return {"strength": self._strengths}

    def _format_answer(self, row: int) -> str:
        chance = self._probability[row]
        label = format_label(self._answers[row])
        return label if np.isnan(chance) else f"{label} (probability {percent(chance)})"

    @cached_property
    def _probability(self) -> Floats:
        is_answer = self._model.classes == self._answers[:, None]
        return self._model.probabilities(self._values)[is_answer]

    @cached_property
    def _ranking(self) -> Integers:
        """Each row's rules by rank, then -1. The earlier rule leads on a tie."""
        is_reason, keys = self._order()
        order = np.lexsort([*reversed(keys), ~is_reason], axis=0)
        return np.where(np.take_along_axis(is_reason, order, axis=0), order, -1).T

    def _spell(self, rules: Integers, rows: Integers) -> Labels:
        texts = np.empty(len(rows), dtype=object)
        for rule in np.unique(rules).tolist():
            own = rows[rules == rule]
            _, firsts, cases = np.unique(self._case(rule, own), True, True)
            openings = [f"{self._opening(rule, row)}: " for row in own[firsts].tolist()]
            texts[rules == rule] = np.array(openings, object)[cases] + self._facts(rule, own) + "."
        return texts

    def _facts(self, rule: int, rows: Integers) -> Labels:
        """Spell the cells that make a rule hold, or fail."""
        conditions, holds = self._model.rules[rule].conditions, self._strengths[rule, rows] > 0
        facts = np.full(len(rows), "", dtype=object)
        for column in dict.fromkeys(condition.column for condition in conditions):
            own = [condition for condition in conditions if condition.column == column]
            fails = np.any([c.membership(self._values[column, rows]) == 0 for c in own], axis=0)
            if (is_named := holds | fails).any():
                cells = self._cells[column].iloc[rows[is_named]]
                facts[is_named & (facts != "")] += " and "
                facts[is_named] += phrase_cells(self._model.schema.columns[column], own, cells)
        return facts

    def _first_rows(self) -> list[tuple[str, list[str]]]:
        blocks = []
        for row, ranking in enumerate(self._ranking[:_PRINTED_ROWS]):
            heading = f"Row {self._index[row]}: the" if len(self._index) > 1 else "The"
            verdict = f"{heading} answer is {self._format_answer(row)}. {self._grounds(row)}"
            rules = ranking[ranking >= 0]
            blocks.append((verdict, self._spell(rules, np.full(len(rules), row)).tolist()))
        return blocks

    def _rest(self) -> list[str]:
        n_more = len(self._index) - _PRINTED_ROWS
        return [f"... and {count_noun(n_more, 'more row')}; see to_frame()."] * (n_more > 0)
