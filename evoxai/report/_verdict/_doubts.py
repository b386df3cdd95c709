"""Plain warnings about rules that look better than they are, each with what may cure it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai.report._verdict._cures import FOR_A_BIASED_MEAN, MORE_CONDITIONS, Cures, ways_to_weigh
from evoxai.report._verdict._printing import format_mean
from evoxai.report._verdict._truth import AgainstTruth
from evoxai.rules._evidence import Performance
from evoxai.rules._model import format_label

_WEAK_R2 = 0.5  # Below it, the card leaves more of the variation unexplained than it explains.
_LOST_AUC = 0.05  # A smaller loss is a fair price for rules that can be read.
_BIASED_MEAN = 0.15  # of the mean target or, if that is near 0, of the typical error
_MOST_CLASSES_NAMED = 3


class Doubt(NamedTuple):
    """What is wrong, for any reader, and what to try, for whoever fits the rules."""

    finding: str
    cure: str


def merged(doubts: Iterable[Doubt]) -> list[Doubt]:
    """Join the doubts that have the same cure."""
    findings: dict[str, list[str]] = {}
    for doubt in doubts:
        findings.setdefault(doubt.cure, []).append(doubt.finding)
    return [Doubt(" ".join(own), cure) for cure, own in findings.items()]


def doubts_on_fidelity(to_oracle: AgainstTruth, oracle: str) -> Iterator[Doubt]:
    """Say where the rules fail to stand for their model, whose answers are the truth here."""
    fidelity = to_oracle.own
    if fidelity.by_class.empty:
        if not fidelity.scores["r2"] >= _WEAK_R2:
            finding = f"The card explains less than half of how the {oracle} varies."
            yield Doubt(finding, f"Do not rely on it; {MORE_CONDITIONS}.")
        return
    cure = f"To follow it better, {ways_to_weigh(to_oracle.rules)}."
    if len(fidelity.by_class) == 1:  # Weights cannot favour a class that is never the answer.
        cure = (
            f"The {oracle} gives one answer on all these rows. If a rarer class matters, follow "
            "its probability (--method scorecard), or cut that lower (--positive and --threshold)."
        )
    if _is_no_better_than_a_constant(fidelity):
        commonest = format_label(fidelity.by_class["rows"].idxmax())
        yield Doubt(
            f"The rules match the {oracle} no better than always answering {commonest}.", cure
        )
    missed = _missed(fidelity)
    if not missed.empty:
        yield Doubt(f"The rules miss most rows that the {oracle} calls {_listed(missed)}.", cure)


def doubts_on_truth(truth: AgainstTruth, cures: Cures | None = None) -> list[Doubt]:
    """Say where the rules fail on the true targets, which the imitated model may do too."""
    cures = cures or Cures(truth, oracle=None, rankings={})
    if truth.rules.task.is_regression:
        return list(_doubts_on_numbers(truth, cures))
    return list(_doubts_on_classes(truth, cures))


def _doubts_on_numbers(truth: AgainstTruth, cures: Cures) -> Iterator[Doubt]:
    if not truth.own.beats_chance:
        r2 = truth.own.scores["r2"]
        finding = f"The rules do no better than always giving the mean: R² is {r2:.3f}"
        if r2 > 0:
            finding += ", which chance could give on so few rows"
        yield Doubt(f"{finding}.", cures.for_no_skill())
    bias = _biased_mean(truth)
    if bias:
        yield Doubt(bias, FOR_A_BIASED_MEAN)


def _biased_mean(truth: AgainstTruth) -> str:
    """Compare the means on these rows, and on the training rows, which hold more of a long tail."""
    scores = truth.own.scores
    allowed = _BIASED_MEAN * max(abs(scores["mean_target"]), scores["typical_error"])
    means = [("these rows", scores["mean_prediction"], scores["mean_target"], truth.own.mean_error)]
    training = truth.rules.training
    if training is not None and training.has_truth:
        means.append(("the training rows", training.mean_answer, training.mean_target, 0.0))
    for rows, answer, target, standard_error in means:
        if abs(answer - target) > max(allowed, 3 * standard_error):
            return (
                f"On {rows}, the mean prediction is {format_mean(truth.rules, answer)} and the "
                f"mean target {format_mean(truth.rules, target)}."
            )
    return ""


def _doubts_on_classes(truth: AgainstTruth, cures: Cures) -> Iterator[Doubt]:
    own = truth.own
    missed = _missed(own)
    cure = ""
    if not missed.empty:
        cure = cures.for_a_missed_class(missed.index[0])
    if not own.beats_chance and len(own.by_class) > 1:
        if not (cure and cures.is_a_matter_of_the_cut()):
            yield Doubt(_no_skill(own), cures.for_no_skill())
            return
        yield Doubt(_no_skill(own), cure)
    if cure:
        yield Doubt(f"The rules miss most rows that are truly {_listed(missed)}.", cure)

    if cures.oracle is not None and _ranks_worse(own, truth.performances[cures.oracle]):
        auc = truth.performances[cures.oracle].scores["auc"]
        finding = (
            f"The rules rank the rows far worse than the {cures.oracle} does, whatever their "
            f"fidelity: AUC {own.scores['auc']:.3f} against {auc:.3f}."
        )
        is_cured_too = bool(cure and cures.rankings) and not truth.rules.adds_points
        yield Doubt(finding, cure if is_cured_too else cures.for_a_poor_ranking())


def _no_skill(own: Performance) -> str:
    commonest = format_label(own.by_class["rows"].idxmax())
    finding = f"The rules are no more accurate than always answering {commonest}"
    if own.scores["accuracy"] > own.scores["baseline"]:
        return f"{finding}, beyond what chance could give on so few rows."
    return f"{finding}."


def _ranks_worse(own: Performance, model: Performance) -> bool:
    """Tell whether the loss of AUC is large, and more than so few events could cause."""
    noise = 0.0
    if model.ranking is not None:
        noise = model.ranking.auc_error
    loss = model.scores.get("auc", np.nan) - own.scores["auc"]
    return bool(loss > max(_LOST_AUC, noise))


def _is_no_better_than_a_constant(performance: Performance) -> bool:
    """Rules that catch a rare class may well be less often right than a constant, and be of use."""
    scores = performance.scores
    return scores["accuracy"] <= scores["baseline"] and not performance.beats_chance


def _missed(performance: Performance) -> pd.DataFrame:
    """Return the classes of which under half is caught, largest first."""
    by_class = performance.by_class
    missed = by_class[by_class["caught"] < by_class["rows"] / 2]
    return missed.sort_values("rows", ascending=False, kind="stable")


def _listed(missed: pd.DataFrame) -> str:
    named = [
        f"{format_label(row.Index)} (they catch {row.caught:,} of {row.rows:,})"
        for row in missed.head(_MOST_CLASSES_NAMED).itertuples()
    ]
    if len(missed) > len(named):
        named.append(f"and {len(missed) - len(named)} more")
    return ", ".join(named)
