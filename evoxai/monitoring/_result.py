"""What ``check`` finds."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from evoxai._core.markup import html_table, html_text
from evoxai.monitoring._text import changes_table, drift_table, drift_warnings, rule_table
from evoxai.report._html import names_in, render_template
from evoxai.report._verdict import (
    AgainstTruth,
    TextTable,
    doubts_on_truth,
    format_scores,
    format_warnings,
    paragraph,
    probability_tables,
)
from evoxai.rules._evidence import Ranking
from evoxai.rules._model import count_noun

_CUTOFF_COLUMNS = ["cutoff", "flagged", "sensitivity", "specificity", "precision"]
_CALIBRATION_COLUMNS = ["rows", "probability", "observed"]


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """How rules do on new rows, and how those rows differ from the training ones.

    Attributes
    ----------
    n_rows : int
    rules : DataFrame
        Per rule: ``share_then`` and ``share_now``, of the rows that it decides or, in a scorecard,
        to which it gives at least half its points; ``precision_then`` and ``precision_now`` on
        those rows or, for a number, ``mean_target_then`` and ``mean_target_now``. If the fit saw
        no true targets, those for then are against the imitated model.
    drift : DataFrame
        Per column, the most moved first: its population stability index ``psi``, the shares
        ``missing_then`` and ``missing_now``, and whether it is ``in_rules``.
    answer_drift : float
        The stability index of the answers.
    changes : DataFrame or None
        With ``against``, the rows whose answer changes: the answers ``before`` and ``after``, and
        the deciding ``rule_before`` and ``rule_after``. Rule 0 is ELSE. A scorecard's is the rule
        that ``why`` ranks first.
    notes : list of str
        What could not be measured, and why.
    """

    n_rows: int
    rules: pd.DataFrame
    drift: pd.DataFrame
    answer_drift: float
    changes: pd.DataFrame | None
    notes: list[str]
    _model: Any
    _older: Any
    _against_truth: AgainstTruth | None

    @property
    def scores(self) -> dict[str, float]:
        """The figures against the true targets, by name; empty without any."""
        if self._against_truth is None:
            return {}
        return dict(self._against_truth.own.scores)

    @property
    def positive(self) -> Any:
        """The class that ``scores``, ``cutoffs`` and ``calibration`` take as the event, if any."""
        return getattr(self._against_truth, "event", None)

    @property
    def cutoffs(self) -> pd.DataFrame:
        """For each ``cutoff`` on the event's probability: the share ``flagged``, and its scores."""
        if self._ranking is None:
            return pd.DataFrame(columns=_CUTOFF_COLUMNS, dtype=float)
        return self._ranking.cutoffs()

    @property
    def calibration(self) -> pd.DataFrame:
        """For groups of ``rows``: the event's mean ``probability``, and its ``observed`` share."""
        if self._ranking is None:
            return pd.DataFrame(columns=_CALIBRATION_COLUMNS, dtype=float)
        return self._ranking.calibration()

    @property
    def warnings(self) -> list[str]:
        """What calls for action, in plain words."""
        warnings = drift_warnings(self.drift, self.answer_drift)
        if self._against_truth is not None:
            warnings += [doubt.finding for doubt in doubts_on_truth(self._against_truth)]
        return warnings

    def to_html(self, title: str = "Check of the rules") -> str:
        """Return one offline page with all the figures. It holds no row's cells."""
        return render_template(
            "check.html",
            names_in(self._model),
            title=title,
            lead=self._lead(),
            warnings=self.warnings,
            truth=self._against_truth,
            tables=self._tables(),
            truth_tables=self._truth_tables(),
            notes=self.notes,
        )

    def __str__(self) -> str:
        blocks = [paragraph(self._lead())]
        if self._against_truth is not None:
            heading = f"Against {self._against_truth.name}:"
            blocks.append(format_scores(heading, self._against_truth.scores()))
        blocks += [table.as_text() for table in self._truth_tables() + self._tables()]
        blocks += [paragraph(note) for note in self.notes]
        return "\n\n".join(blocks + format_warnings(self.warnings))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = [html_text(self._lead(), *self.warnings)]
        if self._against_truth is not None:
            scores = self._against_truth.scores()
            lines = [(score.name, score.value + score.remark) for score in scores]
            heading = f"Against {self._against_truth.name}"
            parts.append(html_table(pd.DataFrame(lines, columns=[heading, ""])))
        for table in self._truth_tables() + self._tables():
            parts += [
                html_text(table.title, tag="h4"),
                html_table(table.cells),
                html_text(table.key),
            ]
        return "".join(parts) + html_text(*self.notes)

    @property
    def _ranking(self) -> Ranking | None:
        if self._against_truth is None or not self._model.has_probabilities:
            return None
        return self._against_truth.own.ranking

    def _lead(self) -> str:
        lead = f"The rules were checked on {count_noun(self.n_rows, 'row')}."
        if self._against_truth is None:
            lead += " No true targets were given, so how often they are right is not measured."
        if self.changes is not None:
            share = len(self.changes) / self.n_rows
            lead += f" The older rules answer differently on {len(self.changes):,} ({share:.1%})."
        return lead

    def _tables(self) -> list[TextTable]:
        tables = [rule_table(self._model, self.rules)]
        if self._model.training is not None:
            tables.append(drift_table(self.drift, self.answer_drift))
        if self.changes is not None and not self.changes.empty:
            tables.append(changes_table(self._older, self._model, self.changes))
        return [table for table in tables if not table.cells.empty]

    def _truth_tables(self) -> list[TextTable]:
        if self._against_truth is None:
            return []
        return probability_tables(self._against_truth)
