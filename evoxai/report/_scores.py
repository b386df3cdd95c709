"""The headline on held-out rows, for the page and for the command: figures, and plain warnings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Labels, Table
from evoxai._model import closeness, comparable
from evoxai.dendritic import MDTClassifier
from evoxai.network import Network
from evoxai.rules import Evidence, RuleBase
from evoxai.rules._estimator import RuleEstimator
from evoxai.rules._evidence import fidelity_by_class
from evoxai.rules._words import count_noun, spell_label
from evoxai.surrogate._base import Surrogate

_MOST_CLASSES_LISTED = 12
_WEAK_R2 = 0.5  # Below it, the card leaves more of the variation unexplained than it explains.
_MORE_RULES = "allow more conditions (--conditions, or select), or try another --method"
_BALANCE = 'weigh the classes equally (--balanced, or class_weight="balanced")'


@dataclass(frozen=True, eq=False)
class Scores:
    """Evidence against the ``teacher`` that the rules imitate, labelled figures, and warnings."""

    teacher: str
    evidence: Evidence
    figures: dict[str, str]
    warnings: list[str]

    @classmethod
    def measure(
        cls, model: RuleEstimator, X: Table, y: ArrayLike | None, *, is_direct: bool = False
    ) -> Self:
        """Score a model. Without a black box or a neuron, or if direct, it imitates the target."""
        if isinstance(model, Surrogate):
            is_network = isinstance(getattr(model.black_box_, "network_", None), Network)
            teacher, answers = "network" if is_network else "black box", model.black_box_answers(X)
            evidence = model.evidence(X)
        elif isinstance(model, MDTClassifier) and not is_direct:
            teacher, answers = "neuron", model.ldnm_.predict(X)
            evidence = model.rules_.evidence(X, answers)
        elif y is None:
            raise ValueError("These rules imitate no model, so the report needs the labels y.")
        else:
            teacher, answers, evidence = "target", np.asarray(y), model.rules_.evidence(X, y)

        rules, figures = model.rules_, {}
        is_numeric, warnings = not len(rules.classes), list(_doubts(evidence, teacher))
        if y is not None:
            measure, spell = ("R²", "{:.3f}") if is_numeric else ("accuracy", "{:.1%}")
            if teacher != "target":
                score = closeness(answers, y, is_numeric=is_numeric)
                figures[f"{teacher.capitalize()} {measure}"] = spell.format(score)
            figures[f"Rules {measure}"] = spell.format(model.score(X, y))
        if y is not None and teacher != "target" and not is_numeric:
            own = model.predict(X)
            truth = comparable(y, own)
            by_class = fidelity_by_class(own == truth, truth)
            figures["Accuracy baseline"] = _baseline(by_class)
            warnings += _doubts_on_truth(own == truth, by_class, evidence)
        figures |= _number_figures(evidence) if is_numeric else _class_figures(evidence, rules)
        if evidence.constraint_cost is not None:
            free = evidence.fidelity + evidence.constraint_cost
            figures["Fidelity, unconstrained"] = f"{free:.3f}" if is_numeric else f"{free:.1%}"
        figures["Size"] = rules.describe_size()
        if isinstance(rules, RuleBase):
            figures["Left to the default rule"] = f"{evidence.default_share:.1%}"
        return cls(teacher, evidence, figures, warnings)


def _class_figures(evidence: Any, rules: Any) -> dict[str, str]:
    low, high = evidence.interval
    figures = {"Fidelity": f"{evidence.fidelity:.1%} (95% interval {low:.1%} to {high:.1%})"}
    if isinstance(rules, RuleBase) and rules.is_fuzzy:
        figures["Fidelity, read plainly"] = f"{evidence.plain_fidelity:.1%}"
    figures["Fidelity baseline"] = _baseline(evidence.classes)
    worst_first = evidence.classes.sort_values("fidelity", kind="stable")
    for row in worst_first[:_MOST_CLASSES_LISTED].sort_index().itertuples():
        name = f"Fidelity on {spell_label(row.Index)}"
        figures[name] = f"{row.fidelity:.1%} of {count_noun(row.rows, 'row')}"
    if not np.isnan(gap := getattr(evidence, "probability_error", np.nan)):
        figures["Probabilities differ by"] = f"{100 * gap:.1f} percentage points on average"
    return figures


def _number_figures(evidence: Any) -> dict[str, str]:
    low, high = evidence.interval
    return {
        "Fidelity": f"R² {evidence.fidelity:.3f} (95% interval {low:.3f} to {high:.3f})",
        "Fidelity baseline": "R² 0, by always giving the mean",
        "Typical error": _three_digits(evidence.typical_error),
        "95% of errors are below": _three_digits(evidence.error_95),
    }


def _three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):,.10g}"


def _baseline(by_class: pd.DataFrame) -> str:
    rows = by_class["rows"]
    return f"{rows.max() / rows.sum():.1%}, by always answering {spell_label(rows.idxmax())}"


def _doubts(evidence: Evidence, teacher: str) -> Iterator[str]:
    """Say where the rules fail to stand for their teacher, and what may cure it."""
    if evidence.classes.empty:
        if not evidence.fidelity >= _WEAK_R2:
            yield (
                f"The card explains less than half of how the {teacher} varies. Do not rely on it; "
                "allow more conditions (--conditions, or select)."
            )
        return
    if evidence.fidelity <= evidence.baseline + 1e-12:
        commonest = spell_label(evidence.classes["rows"].idxmax())
        cure = _MORE_RULES if len(evidence.classes) > 1 else _BALANCE
        yield (
            f"The rules match the {teacher} no better than always answering {commonest}. To do "
            f"better, {cure}."
        )
    if missed := _missed(evidence.classes):
        yield (
            f"The rules miss most rows that the {teacher} calls {missed}. To catch more, "
            f"{_BALANCE}, or allow more conditions (--conditions, or select)."
        )


def _doubts_on_truth(is_right: Labels, by_class: pd.DataFrame, evidence: Evidence) -> Iterator[str]:
    """Say where the rules fail on the true classes, which the teacher may do too."""
    cure = f"{_BALANCE}, or explain a lower cut on the probability (--threshold)"
    cure = cure if len(by_class) == 2 else _BALANCE
    if is_right.sum() <= by_class["rows"].max():
        commonest = spell_label(by_class["rows"].idxmax())
        yield (
            f"The rules are no more accurate than always answering {commonest}. If the other "
            f"classes matter, {cure}."
        )
        return
    told = evidence.classes.index[evidence.classes["fidelity"] < 0.5]
    if missed := _missed(by_class.drop(told, errors="ignore")):
        yield f"The rules miss most rows that are truly {missed}. To catch more, {cure}."


def _missed(by_class: pd.DataFrame) -> str:
    """List the classes of which under half is caught, largest first."""
    missed = by_class[by_class["fidelity"] < 0.5].sort_values("rows", ascending=False)
    named = [
        f"{spell_label(row.Index)} (they catch {round(row.fidelity * row.rows)} of {row.rows})"
        for row in missed[:3].itertuples()
    ]
    return ", ".join(named + [f"and {len(missed) - 3} more"] * (len(missed) > 3))
