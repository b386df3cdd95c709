"""Plain warnings about rules that look better than they are, each with what may cure it."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from evoxai._tables import Task
from evoxai.rules import Evidence
from evoxai.rules._model import format_label

_WEAK_R2 = 0.5  # Below it, the card leaves more of the variation unexplained than it explains.
_MOST_CLASSES_NAMED = 3
_MORE_CONDITIONS = "allow more conditions (--conditions, or select)"
_BALANCE = 'weigh the classes equally (--balanced, or class_weight="balanced")'


class Doubt(NamedTuple):
    """What is wrong, for any reader, and what to try, for whoever fits the rules."""

    finding: str
    cure: str


def doubts_on_fidelity(evidence: Evidence, oracle: str) -> Iterator[Doubt]:
    """Say where the rules fail to stand for their oracle."""
    if evidence.classes.empty:
        if not evidence.fidelity >= _WEAK_R2:
            yield Doubt(
                f"The card explains less than half of how the {oracle} varies.",
                f"Do not rely on it; {_MORE_CONDITIONS}.",
            )
        return
    if evidence.fidelity <= evidence.baseline + 1e-12:
        commonest = format_label(evidence.classes["rows"].idxmax())
        cure = f"{_MORE_CONDITIONS}, or try another --method"
        if len(evidence.classes) == 1:
            cure = _BALANCE
        yield Doubt(
            f"The rules match the {oracle} no better than always answering {commonest}.",
            f"To do better, {cure}.",
        )
    missed = _missed(evidence.classes)
    if missed:
        yield Doubt(
            f"The rules miss most rows that the {oracle} calls {missed}.",
            f"To catch more, {_BALANCE}, or {_MORE_CONDITIONS}.",
        )


def doubts_on_truth(by_class: pd.DataFrame, evidence: Evidence) -> Iterator[Doubt]:
    """Say where the rules fail on the true classes, which the oracle may do too."""
    cure = _BALANCE
    if Task.of(by_class).is_binary:
        cure += ", or explain a lower cut on the probability (--threshold)"
    n_right = round(by_class["fidelity"] @ by_class["rows"])
    if n_right <= by_class["rows"].max():
        commonest = format_label(by_class["rows"].idxmax())
        yield Doubt(
            f"The rules are no more accurate than always answering {commonest}.",
            f"If the other classes matter, {cure}.",
        )
        return
    already_named = evidence.classes.index[evidence.classes["fidelity"] < 0.5]
    missed = _missed(by_class.drop(already_named, errors="ignore"))
    if missed:
        yield Doubt(f"The rules miss most rows that are truly {missed}.", f"To catch more, {cure}.")


def _missed(by_class: pd.DataFrame) -> str:
    """List the classes of which under half is caught, largest first."""
    missed = by_class[by_class["fidelity"] < 0.5].sort_values("rows", ascending=False)
    named = [
        f"{format_label(row.Index)} (they catch {round(row.fidelity * row.rows)} of {row.rows})"
        for row in missed[:_MOST_CLASSES_NAMED].itertuples()
    ]
    if len(missed) > len(named):
        named.append(f"and {len(missed) - len(named)} more")
    return ", ".join(named)
