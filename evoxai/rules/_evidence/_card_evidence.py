"""How far to trust a scorecard: per row, per rule and per class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Table
from evoxai._model import closeness, comparable
from evoxai._tables import as_frame, check_numbers
from evoxai.rules._evidence._evidence import Evidence, fidelity_by_class, wilson_interval
from evoxai.rules._model import AddingRules
from evoxai.rules._text import briefly, card_text

_NORMAL_95 = 1.96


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
        The mean, over the rows, of the largest gap between a class's probability and the given
        one. NaN if none were given.
    """

    typical_error: float = np.nan
    error_95: float = np.nan
    probability_error: float = np.nan

    def _headline(self) -> list[str]:
        if not self.classes.empty:
            gap = f"{100 * self.probability_error:.1f} percentage points"
            on_probabilities = [f"Probabilities differ by {gap} on average."]
            return super()._headline() + on_probabilities * (self.probability_error >= 0)
        low, high = self.interval
        typical, most = briefly(self.typical_error), briefly(self.error_95)
        lines = [
            f"Fidelity R² {self.fidelity:.3f} (95% interval {low:.3f} to {high:.3f}).",
            f"The typical error is {typical}, and 95% of errors are below {most}.",
        ]
        if self.constraint_cost is not None:
            free = self.fidelity + self.constraint_cost
            lines.append(f"A card without the constraints scores R² {free:.3f}.")
        return lines

    def _has_plain_reading(self) -> bool:
        return False  # A card prints both ends of each ramp, so nobody reads it as a step.

    def _tables(self) -> list[pd.DataFrame]:
        rules, *others = super()._tables()
        points = {name: rules[name].map(briefly) for name in ("points", "mean_points")}
        return [rules.assign(**points), *others]


def card_decisions(card: AddingRules, X: Table) -> pd.DataFrame:
    """Add up each row's points."""
    return _decide(card, card.read(X)).set_axis(as_frame(X).index)


def card_evidence(
    card: AddingRules, X: Table, y: ArrayLike, probabilities: ArrayLike | None
) -> ScorecardEvidence:
    """Compare the card's answers with targets."""
    values, is_numeric = card.read(X), card.task.is_regression
    decisions = _decide(card, values).set_axis(as_frame(X).index)
    answers, strengths = card.answers(values), card.strengths(values)
    if is_numeric:
        targets = check_numbers(y, len(answers))
        errors = np.abs(answers - targets)
        typical, high = np.quantile(errors, [0.5, 0.95]).tolist()
        agrees, interval, baseline = errors <= high, _r2_interval(errors, targets), 0.0
        per_class = fidelity_by_class(agrees[:0], targets[:0])
    else:
        targets, typical, high = comparable(y, answers), np.nan, np.nan
        agrees = answers == targets
        interval, per_class = wilson_interval(agrees), fidelity_by_class(agrees, targets)
        baseline = float(per_class["rows"].max() / len(targets))
    always = np.ones(len(card.base))
    per_rule = card_text.as_frame(card).assign(
        coverage=np.append((strengths > 0).mean(axis=1), always),
        holds=np.append((strengths >= 0.5).mean(axis=1), always),
        mean_points=np.append(card.contributions(values).mean(axis=1), card.base),
    )
    return ScorecardEvidence(
        closeness(answers, targets, is_numeric=is_numeric),
        interval,
        float(np.mean(~strengths.any(axis=0))),
        per_rule,
        per_class,
        decisions.assign(target=targets)[~agrees],
        plain_fidelity=closeness(card.plain().answers(values), targets, is_numeric=is_numeric),
        baseline=baseline,
        typical_error=typical,
        error_95=high,
        probability_error=_probability_error(card, values, probabilities),
    )


def _decide(card: AddingRules, values: Floats) -> pd.DataFrame:
    totals = card.totals(values)
    columns = {"prediction": card.answers(values), "total": totals.max(axis=0)}
    if card.task.is_classification:
        chosen = (totals[0] > card.cut) * 1 if card.task.is_binary else totals.argmax(axis=0)
        columns["probability"] = card.probabilities_of(totals)[np.arange(len(chosen)), chosen]
    given = enumerate(card.contributions(values) + 0.0, start=1)
    return pd.DataFrame(columns | {f"rule {number}": points for number, points in given})


def _r2_interval(errors: Floats, targets: Floats) -> tuple[float, float]:
    """Return the 95% interval of R², by the delta method on the log of the unexplained share."""
    missed, spread = errors**2, (targets - targets.mean()) ** 2
    if not (missed.any() and spread.any()):
        return (np.nan, np.nan) if missed.any() else (1.0, 1.0)
    margin = (
        _NORMAL_95 * np.std(missed / missed.mean() - spread / spread.mean()) / len(missed) ** 0.5
    )
    low, high = 1 - missed.mean() / spread.mean() * np.exp([margin, -margin])
    return float(low), float(high)


def _probability_error(card: AddingRules, values: Floats, given: ArrayLike | None) -> float:
    if given is None:
        return np.nan
    wanted, shape = np.asarray(given, float), (values.shape[1], len(card.classes))
    if wanted.ndim == 1 and card.task.is_binary:
        wanted = np.column_stack([1 - wanted, wanted])
    if wanted.shape != shape:
        raise ValueError(f"probabilities has shape {np.shape(given)}, not {shape}.")
    return float(np.abs(card.probabilities(values) - wanted).max(axis=1).mean())
