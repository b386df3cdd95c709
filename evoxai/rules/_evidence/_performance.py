"""How good answers and probabilities are against true targets, whoever gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Integers, Labels
from evoxai.rules._evidence._ranking import Ranking

_ONE_SIDED_95 = 1.645  # standard errors


@dataclass(frozen=True, eq=False)
class Performance:
    """The ``scores`` of some answers by name, and whether chance alone could explain them.

    For classes, ``by_class`` has each one's true ``rows`` and how many of them are ``caught``.
    ``ranking`` is that of the probability of the event, if there is one. For a number,
    ``mean_error`` is the standard error of the difference between the two means.
    """

    scores: dict[str, float]
    beats_chance: bool
    by_class: pd.DataFrame
    ranking: Ranking | None = None
    mean_error: float = np.nan

    @property
    def ranks_beyond_chance(self) -> bool:
        """Whether the probabilities tell the event apart, whatever the answers are."""
        if self.ranking is None:
            return self.beats_chance
        return self.ranking.auc - 0.5 > _ONE_SIDED_95 * self.ranking.auc_error

    @classmethod
    def of_numbers(cls, answers: Floats, truth: Floats) -> Self:
        """Score the answers of a regression."""
        errors = np.abs(answers - truth)
        typical_error, error_95 = np.quantile(errors, [0.5, 0.95]).tolist()
        r2 = np.nan
        if truth.var() > 0:
            r2 = float(1 - np.mean(errors**2) / truth.var())
        scores = {
            "r2": r2,
            "typical_error": typical_error,
            "error_95": error_95,
            "mean_prediction": float(answers.mean()),
            "mean_target": float(truth.mean()),
        }
        # Without any relation, a correlation has the standard error 1 / sqrt(n).
        covariance = np.mean((answers - answers.mean()) * (truth - truth.mean()))
        by_chance = _ONE_SIDED_95 * answers.std() * truth.std() / np.sqrt(len(truth))
        beats_chance = bool(r2 > 0 and covariance > by_chance)
        mean_error = float(np.std(answers - truth) / np.sqrt(len(truth)))
        return cls(scores, beats_chance, pd.DataFrame(), mean_error=mean_error)

    @classmethod
    def of_classes(
        cls,
        classes: Labels,
        answers: Integers,
        truth: Integers,
        probabilities: Floats | None,
        event: int | None,
    ) -> Self:
        """Score answers against the truth. They, and the ``event``, are positions in ``classes``.

        Without an event, AUC, sensitivity and precision are means over the classes that occur.
        """
        n_rows = len(truth)
        rows = np.bincount(truth, minlength=len(classes))
        given = np.bincount(answers, minlength=len(classes))
        caught = np.bincount(truth[answers == truth], minlength=len(classes))
        occurs = rows > 0
        # A class that never occurs, or is never given, has NaN.
        with np.errstate(invalid="ignore"):
            sensitivities = caught / rows
            precisions = caught / given
        scores = {
            "accuracy": caught.sum() / n_rows,
            "baseline": rows.max() / n_rows,
            "balanced_accuracy": sensitivities[occurs].mean(),
        }
        ranking = None
        if event is None:
            scores["sensitivity"] = scores["balanced_accuracy"]
            scores["precision"] = np.nan_to_num(precisions[occurs]).mean()
            if probabilities is not None:
                scores |= _scores_of_all_classes(probabilities, answers, truth)
        else:
            scores["sensitivity"] = sensitivities[event]
            scores["precision"] = precisions[event]
            if probabilities is not None:
                ranking = Ranking.count(probabilities[:, event], truth == event)
                scores["auc"] = ranking.auc
                scores["calibration_error"] = _calibration_error(ranking)
        by_class = pd.DataFrame({"rows": rows, "caught": caught}, pd.Index(classes, name="class"))
        scores = {name: float(score) for name, score in scores.items()}
        return cls(scores, _agrees_beyond_chance(rows, given, caught), by_class[occurs], ranking)


def _scores_of_all_classes(
    probabilities: Floats, answers: Integers, truth: Integers
) -> dict[str, float]:
    """Average each class's AUC against the rest, and calibrate the probability of the answer."""
    aucs = []
    for label in np.flatnonzero(np.bincount(truth)):
        aucs.append(Ranking.count(probabilities[:, label], truth == label).auc)
    confidence = probabilities[np.arange(len(answers)), answers]
    calibration_error = _calibration_error(Ranking.count(confidence, answers == truth))
    return {"auc": float(np.mean(aucs)), "calibration_error": calibration_error}


def _calibration_error(ranking: Ranking) -> float:
    """Return the expected calibration error (Naeini et al., 2015) over groups of equal size."""
    table = ranking.calibration()
    differences = (table["probability"] - table["observed"]).abs()
    return float(np.average(differences, weights=table["rows"]))


def _agrees_beyond_chance(rows: Integers, given: Integers, caught: Integers) -> bool:
    """Test Cohen's kappa against 0, with the variance of Fleiss, Cohen and Everitt (1969)."""
    n_rows = rows.sum()
    true_shares = rows / n_rows
    given_shares = given / n_rows
    by_chance = true_shares @ given_shares
    overlap = (true_shares * given_shares) @ (true_shares + given_shares)
    variance = max(by_chance + by_chance**2 - overlap, 0) / n_rows
    excess = caught.sum() / n_rows - by_chance
    return bool(excess > _ONE_SIDED_95 * np.sqrt(variance) + 1e-12)
