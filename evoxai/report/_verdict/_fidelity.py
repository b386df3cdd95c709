"""How closely rules follow their oracle, in figures that are ready to print."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evoxai._core.types import Labels
from evoxai.report._verdict._printing import (
    Score,
    format_share,
    three_decimals,
    three_digits,
)
from evoxai.report._verdict._truth import baseline
from evoxai.rules._evidence import read_plainly_remark
from evoxai.rules._model import briefly, count_noun, format_label
from evoxai.rules._reasons import answer_digits, digits_to_tell_apart

_MOST_CLASSES_LISTED = 12


@dataclass(frozen=True, eq=False)
class Fidelity:
    """Rules beside the ``oracle`` that they imitate, on some rows.

    ``own`` are their answers and ``wanted`` the oracle's. ``plain`` is the evidence for the plain
    reading of fuzzy rules.
    """

    rules: Any
    oracle: str
    own: Labels
    wanted: Labels
    evidence: Any
    plain: Any

    @property
    def is_numeric(self) -> bool:
        """Whether the model predicts a number, so that R² stands for every share."""
        return self.rules.task.is_regression

    def fidelities(self) -> Iterator[Score]:
        """Score the rules against their oracle, beside what there is to compare that with."""
        evidence = self.evidence
        low, high = map(self._format, evidence.interval)
        interval = f" (95% interval {low} to {high})"
        yield self._share("Fidelity", "The rules", evidence.fidelity, interval)
        if self.plain is not None:
            caption = "The rules, read plainly"
            yield self._share("Fidelity, read plainly", caption, self.plain.fidelity)
        if evidence.constraint_cost is not None:
            unconstrained = evidence.fidelity + evidence.constraint_cost
            caption = "Rules without the constraints"
            remark = read_plainly_remark(evidence.unconstrained_plain_fidelity)
            yield self._share("Fidelity, unconstrained", caption, unconstrained, remark)
        if self.is_numeric:
            yield Score("Fidelity baseline", "A guess", "R² 0", ", by always giving the mean", 0)
        else:
            yield baseline("Fidelity baseline", evidence.classes["rows"])

    def breakdown(self) -> Iterator[Score]:
        """Give the fidelity on each class (of many, on the worst), or the sizes of the errors."""
        evidence = self.evidence
        worst_first = evidence.classes.sort_values("fidelity", kind="stable")
        for row in worst_first[:_MOST_CLASSES_LISTED].sort_index().itertuples():
            label = format_label(row.Index)
            remark = f" of {count_noun(row.rows, 'row')}"
            if self.plain is not None:
                remark += read_plainly_remark(self.plain.classes["fidelity"].loc[row.Index])
            caption = f"Where the {self.oracle} says {label}"
            yield self._share(f"Fidelity on {label}", caption, row.fidelity, remark)
        against = f", against the {self.oracle}"
        if self.is_numeric:
            typical, high = map(three_digits, (evidence.typical_error, evidence.error_95))
            yield Score("Typical error", "Half of the errors are below", typical, against)
            yield Score("95% of errors are below", "95% of the errors are below", high, against)
        if self.rules.adds_points and not np.isnan(evidence.probability_error):
            name = "Probabilities differ by"
            points = f"{100 * evidence.probability_error:.1f} percentage points"
            yield Score(name, name, points, f" on average from the {self.oracle}'s")

    def sizes(self) -> Iterator[Score]:
        """Say how much there is to read, and how many rows it leaves out."""
        yield Score("Size", "", self.rules.describe_size())
        if not self.rules.adds_points:
            share = format_share(self.evidence.default_share)
            yield Score("Left to the default rule", "Rows on which no rule holds", share)

    def format_answer(self, answer: Any) -> str:
        """Format a class, or a number with the digits that tell the oracle's numbers apart."""
        if self.is_numeric:
            return briefly(answer, self._answer_digits)
        return format_label(answer)

    @cached_property
    def _answer_digits(self) -> int:
        for_oracle = digits_to_tell_apart(self.wanted.mean(), np.ptp(self.wanted))
        return max(for_oracle, answer_digits(self.rules))

    def _format(self, share: float) -> str:
        if self.is_numeric:
            return three_decimals(share)
        return format_share(share)

    def _share(self, name: str, caption: str, share: float, remark: str = "") -> Score:
        value = self._format(share)
        if self.is_numeric:
            value = f"R² {value}"
        return Score(name, caption, value, remark, share)
