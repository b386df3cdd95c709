"""How far to trust a scorecard: per row, per rule and per class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Table
from evoxai._model import closeness, comparable
from evoxai._tables import as_frame, check_numbers
from evoxai.rules._evidence._agreement import (
    commonest_share,
    fidelity_by_class,
    r2_interval,
    wilson_interval,
)
from evoxai.rules._evidence._evidence import Evidence
from evoxai.rules._text import ScorecardText, briefly


@dataclass(frozen=True, eq=False, repr=False)
class ScorecardEvidence(Evidence):
    """The :class:`Evidence` for a scorecard.

    For a number, ``fidelity`` is R², ``baseline`` is 0, ``classes`` is empty, and
    ``disagreements`` are the rows whose error is above ``error_95``. ``rules`` gives each rule's
    ``coverage``, the share of rows on which it ``holds`` at least half, and its ``mean_points``.

    Attributes
    ----------
    typical_error, error_95 : float
        For a number: the median and the 95th percentile of the absolute error. Else NaN.
    probability_error : float
        The mean, over the rows, of the largest difference between a class's probability and the
        given one. NaN if none were given.
    """

    typical_error: float = np.nan
    error_95: float = np.nan
    probability_error: float = np.nan

    def _headline(self) -> list[str]:
        if self.classes.empty:
            return self._headline_for_a_number()
        lines = super()._headline()
        if not np.isnan(self.probability_error):
            points = 100 * self.probability_error
            lines.append(f"Probabilities differ by {points:.1f} percentage points on average.")
        return lines

    def _headline_for_a_number(self) -> list[str]:
        low, high = self.interval
        lines = [
            f"Fidelity R² {self.fidelity:.3f} (95% interval {low:.3f} to {high:.3f}).",
            f"The typical error is {briefly(self.typical_error)}, "
            f"and 95% of errors are below {briefly(self.error_95)}.",
            f"All these are against {self.against}.",
        ]
        if self.constraint_cost is not None:
            unconstrained = self.fidelity + self.constraint_cost
            lines.append(f"A card without the constraints scores R² {unconstrained:.3f}.")
        return lines

    def _has_plain_reading(self) -> bool:
        return False  # A card prints both ends of each ramp, so nobody reads it as a step.

    def _tables(self) -> list[pd.DataFrame]:
        rules, *others = super()._tables()
        for name in ("points", "mean_points"):
            rules[name] = rules[name].map(briefly)
        return [rules, *others]


def card_decisions(card: ScorecardText, X: Table) -> pd.DataFrame:
    """Add up each row's points."""
    return _decide(card, card.read(X), as_frame(X).index)


def card_evidence(
    card: ScorecardText, X: Table, y: ArrayLike, probabilities: ArrayLike | None
) -> ScorecardEvidence:
    """Compare the card's answers with targets."""
    values = card.read(X)
    answers = card.answers(values)
    is_numeric = card.task.is_regression
    if is_numeric:
        targets = check_numbers(y, len(answers))
        errors = np.abs(answers - targets)
        typical_error, error_95 = np.quantile(errors, [0.5, 0.95]).tolist()
        agrees = errors <= error_95
        interval = r2_interval(errors, targets)
        per_class = fidelity_by_class(np.empty(0, dtype=bool), np.empty(0))
        baseline = 0.0
    else:
        targets = comparable(y, answers)
        typical_error = np.nan
        error_95 = np.nan
        agrees = answers == targets
        interval = wilson_interval(agrees)
        per_class = fidelity_by_class(agrees, targets)
        baseline = commonest_share(per_class)

    decisions = _decide(card, values, as_frame(X).index)
    gets_no_points = ~card.strengths(values).any(axis=0)
    return ScorecardEvidence(
        fidelity=closeness(answers, targets, is_numeric=is_numeric),
        interval=interval,
        default_share=float(gets_no_points.mean()),
        rules=_per_rule(card, values),
        classes=per_class,
        disagreements=decisions.assign(target=targets)[~agrees],
        plain_fidelity=closeness(card.plain().answers(values), targets, is_numeric=is_numeric),
        baseline=baseline,
        typical_error=typical_error,
        error_95=error_95,
        probability_error=_probability_error(card, values, probabilities),
    )


def _per_rule(card: ScorecardText, values: Floats) -> pd.DataFrame:
    """Tabulate what each rule does. The table ends with the starting points, which all rows get."""
    strengths = card.strengths(values)
    on_all_rows = np.ones(len(card.base))
    return card.to_frame().assign(
        coverage=np.append((strengths > 0).mean(axis=1), on_all_rows),
        holds=np.append((strengths >= 0.5).mean(axis=1), on_all_rows),
        mean_points=np.append(card.contributions(values).mean(axis=1), card.base),
    )


def _decide(card: ScorecardText, values: Floats, index: pd.Index) -> pd.DataFrame:
    answers = card.answers(values)
    totals = card.totals(values)
    columns = {"prediction": answers, "total": totals.max(axis=0)}
    if card.task.is_classification:
        is_answer = card.classes == answers[:, None]
        columns["probability"] = card.probabilities_of(totals)[is_answer]
    numbers = card.rule_numbers
    for number, rule, points in zip(numbers, card.rules, card.contributions(values), strict=True):
        name = f"rule {number}"
        if numbers.count(number) > 1:  # It gives points to several classes.
            name += f" for {card.classes[rule.label]}"
        columns[name] = points + 0.0  # Adding zero turns -0.0 into 0.0.
    return pd.DataFrame(columns, index)


def _probability_error(card: ScorecardText, values: Floats, given: ArrayLike | None) -> float:
    if given is None:
        return np.nan
    own = card.probabilities(values)
    wanted = np.asarray(given, float)
    if wanted.ndim == 1 and card.task.is_binary:
        wanted = np.column_stack([1 - wanted, wanted])
    if wanted.shape != own.shape:
        raise ValueError(f"probabilities has shape {np.shape(given)}, not {own.shape}.")
    return float(np.abs(own - wanted).max(axis=1).mean())
