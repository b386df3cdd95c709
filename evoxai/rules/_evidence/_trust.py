"""The rows on which rules can stand in for the model that they imitate, with a guarantee."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text
from evoxai._core.types import Booleans, Labels, Table
from evoxai._tables import as_frame, as_table
from evoxai.rules._evidence._firmness import firmness
from evoxai.rules._evidence._sequential_test import lowest_proven
from evoxai.rules._model import ReadableModel, count_noun


@dataclass(frozen=True, eq=False, repr=False)
class Trust:
    """Where rules can stand in for a model.

    With probability ``confidence``, over the draw of the held-out rows, the rules give the model's
    answer on at least ``fidelity`` of the new rows that :meth:`covers` marks. New rows must come
    from the same source as the held-out ones, and those must have had no part in the fit.

    Attributes
    ----------
    fidelity, confidence, tolerance : float
        As they were asked for.
    share : float
        The share of the held-out rows that are covered.
    rows_needed : int
        With fewer held-out rows than this, nothing can be covered.
    table : DataFrame
        For the held-out rows, by the rules' answer: the ``rows``, how many are ``covered``, and on
        how many of those the rules and the model ``differ``.
    """

    fidelity: float
    confidence: float
    tolerance: float | None
    table: pd.DataFrame
    _rules: ReadableModel
    _least_firmness: float

    @property
    def share(self) -> float:
        """The share of the held-out rows that are covered."""
        return float(self.table["covered"].sum() / self.table["rows"].sum())

    @property
    def rows_needed(self) -> int:
        """With fewer held-out rows than this, nothing can be covered."""
        return math.ceil(math.log(1 - self.confidence) / math.log(self.fidelity))

    def covers(self, X: Table) -> pd.Series:
        """Mark the rows on which the rules can stand in. The model is not asked.

        Parameters
        ----------
        X : table, Series or dict

        Returns
        -------
        Series of bool
        """
        X = as_table(X)
        is_firm = firmness(self._rules, self._rules.read(X)) >= self._least_firmness
        return pd.Series(is_firm, as_frame(X).index, name="covered")

    def __str__(self) -> str:
        return f"{self._verdict()}\n\n{self.table.reset_index().to_string(index=False)}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_text(self._verdict()) + html_table(self.table.reset_index())

    def _verdict(self) -> str:
        n_rows = int(self.table["rows"].sum())
        rows = count_noun(n_rows, "held-out row")
        fidelity = f"{100 * self.fidelity:g}%"
        confidence = f"{100 * self.confidence:g}% confidence"
        if self.share > 0:
            match = "give"
            if self.tolerance is not None:
                match = f"come within {self.tolerance:g} of"
            return (
                f"The rules can stand in on {self.share:.1%} of {rows}.\n"
                f"With {confidence}, they {match} the model's answer on at least {fidelity} "
                "of the new rows that are covered."
            )
        finding = f"No row is covered: {rows} cannot show {fidelity} fidelity with {confidence}."
        if n_rows < self.rows_needed:
            return f"{finding}\nThat takes at least {self.rows_needed:,}, even if all agree."
        return f"{finding}\nHold out more rows, ask for less, or select larger rules."


def find_trust(
    rules: ReadableModel,
    X: Table,
    targets: Labels,
    fidelity: float,
    confidence: float,
    tolerance: float | None = None,
) -> Trust:
    """Cover the firmest rows, down to where the held-out ones no longer prove the fidelity."""
    _check_share("fidelity", fidelity)
    _check_share("confidence", confidence)
    values = rules.read(X)
    answers = rules.answers(values)
    differs = differ(rules, answers, targets, tolerance)
    row_firmness = firmness(rules, values)
    least_firmness = lowest_proven(row_firmness, differs, fidelity, confidence)

    is_covered = row_firmness >= least_firmness
    counts = pd.DataFrame({"rows": 1, "covered": is_covered, "differ": differs & is_covered})
    groups = answers
    if rules.task.is_regression:
        groups = np.full(len(answers), "any")
    table = counts.groupby(groups).sum().rename_axis("answer")
    return Trust(fidelity, confidence, tolerance, table, rules, least_firmness)


def differ(
    rules: ReadableModel, answers: Labels, targets: Labels, tolerance: float | None
) -> Booleans:
    """Mark the answers that miss their target: by class, or by more than the tolerance."""
    if rules.task.is_classification:
        if tolerance is not None:
            raise ValueError("tolerance is for numbers; classes either agree or differ.")
        return np.asarray(answers != targets)
    if not (isinstance(tolerance, Real) and 0 < tolerance < np.inf):
        raise ValueError(
            f"Give a tolerance above 0, not {tolerance!r}: how far the rules' number may lie from "
            "the model's, in its own units."
        )
    return np.abs(answers - targets) > tolerance


def _check_share(name: str, share: object) -> None:
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(f"{name} must be a share between 0 and 1, not {share!r}.")
