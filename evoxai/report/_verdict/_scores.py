"""The headline on held-out rows, for the page and for the command: figures, and plain warnings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Labels, Table
from evoxai._learning import RuleEstimator
from evoxai._model import closeness, comparable
from evoxai._tables import check_numbers
from evoxai.dendritic import MDTClassifier
from evoxai.network import Network
from evoxai.report._verdict._doubts import Doubt, doubts_on_fidelity, doubts_on_truth
from evoxai.rules import RuleBase
from evoxai.rules._evidence import fidelity_by_class, read_plainly_remark
from evoxai.rules._model import count_noun, format_label
from evoxai.surrogate import Surrogate

_MOST_CLASSES_LISTED = 12


class Score(NamedTuple):
    """A figure under its ``name`` in the terminal, and its ``caption`` on the page."""

    name: str
    caption: str
    value: str
    remark: str = ""
    share: float | None = None  # from 0 to 1, if it can be drawn as a bar


@dataclass(frozen=True, eq=False)
class Scores:
    """How a model does on some rows, against the ``oracle`` that it imitates and the ``truth``.

    ``own`` are its answers and ``wanted`` the oracle's. ``plain`` is the evidence for the plain
    reading of fuzzy rules.
    """

    rules: Any
    oracle: str
    own: Labels
    wanted: Labels
    truth: Labels | None
    evidence: Any
    plain: Any

    @classmethod
    def measure(
        cls, model: RuleEstimator, X: Table, y: ArrayLike | None, *, is_direct: bool = False
    ) -> Self:
        """Score a model. Without a black box or a neuron, or if direct, it imitates the target."""
        rules, own, truth = model.rules_, model.predict(X), None
        if y is not None:
            truth = (
                comparable(y, own) if rules.task.is_classification else check_numbers(y, len(own))
            )
        if isinstance(model, Surrogate):
            is_network = isinstance(getattr(model.black_box_, "network_", None), Network)
            oracle, wanted = "network" if is_network else "black box", model.black_box_answers(X)
        elif isinstance(model, MDTClassifier) and not is_direct:
            oracle, wanted = "neuron", model.ldnm_.predict(X)
        elif truth is None:
            raise ValueError("These rules imitate no model, so the report needs the labels y.")
        else:
            oracle, wanted = "target", truth
        evidence = model.evidence(X) if isinstance(model, Surrogate) else rules.evidence(X, wanted)
        is_fuzzy = isinstance(rules, RuleBase) and rules.is_fuzzy
        plain = rules.plain().evidence(X, wanted) if is_fuzzy else None
        return cls(rules, oracle, own, wanted, truth, evidence, plain)

    @property
    def is_numeric(self) -> bool:
        """Whether the model predicts a number, so that R² stands for every share."""
        return self.rules.task.is_regression

    @property
    def figures(self) -> dict[str, str]:
        """Every figure by its name, as the terminal prints it."""
        scores = [*self.accuracies(), *self.fidelities(), *self.breakdown(), *self.sizes()]
        return {score.name: score.value + score.remark for score in scores}

    @property
    def warnings(self) -> list[str]:
        """Each doubt as one text."""
        return list(map(" ".join, self.doubts()))

    def doubts(self) -> Iterator[Doubt]:
        """Say where the rules fail, and what may cure it."""
        yield from doubts_on_fidelity(self.evidence, self.oracle)
        if self._by_true_class is not None:
            yield from doubts_on_truth(self._by_true_class, self.evidence)

    def accuracies(self) -> Iterator[Score]:
        """Score the oracle and the rules against the truth, if that is known."""
        if self.truth is None:
            return
        measure, spell = ("R²", "{:.3f}") if self.is_numeric else ("accuracy", "{:.1%}")
        for who, answers in [(self.oracle, self.wanted), ("rules", self.own)]:
            if who != "target":
                share = closeness(answers, self.truth, is_numeric=self.is_numeric)
                name = f"{who.capitalize()} {measure}"
                yield Score(name, f"The {who}", spell.format(share), share=share)
        if self._by_true_class is not None:
            yield _baseline("Accuracy baseline", self._by_true_class)

    def fidelities(self) -> Iterator[Score]:
        """Score the rules against their oracle, beside what there is to compare that with."""
        evidence, (low, high) = self.evidence, map(self._spell, self.evidence.interval)
        interval = f" (95% interval {low} to {high})"
        yield self._share("Fidelity", "The rules", evidence.fidelity, interval)
        if self.plain is not None:
            caption = "The rules, read plainly"
            yield self._share("Fidelity, read plainly", caption, self.plain.fidelity)
        if evidence.constraint_cost is not None:
            free = evidence.fidelity + evidence.constraint_cost
            caption = "Rules without the constraints"
            remark = read_plainly_remark(evidence.unconstrained_plain_fidelity)
            yield self._share("Fidelity, unconstrained", caption, free, remark)
        if self.is_numeric:
            yield Score("Fidelity baseline", "A guess", "R² 0", ", by always giving the mean", 0)
        else:
            yield _baseline("Fidelity baseline", evidence.classes)

    def breakdown(self) -> Iterator[Score]:
        """Give the fidelity on each class (of many, on the worst), or the sizes of the errors."""
        evidence = self.evidence
        worst_first = evidence.classes.sort_values("fidelity", kind="stable")
        for row in worst_first[:_MOST_CLASSES_LISTED].sort_index().itertuples():
            label, remark = format_label(row.Index), f" of {count_noun(row.rows, 'row')}"
            if self.plain is not None:
                remark += read_plainly_remark(self.plain.classes["fidelity"].loc[row.Index])
            caption = f"Where the {self.oracle} says {label}"
            yield self._share(f"Fidelity on {label}", caption, row.fidelity, remark)
        if self.is_numeric:
            typical, high = map(three_digits, (evidence.typical_error, evidence.error_95))
            yield Score("Typical error", "Half of the gaps are below", typical)
            yield Score("95% of errors are below", "95% of the gaps are below", high)
        if not np.isnan(gap := getattr(evidence, "probability_error", np.nan)):
            name, points = "Probabilities differ by", f"{100 * gap:.1f} percentage points"
            yield Score(name, name, points, " on average")

    def sizes(self) -> Iterator[Score]:
        """Say how much there is to read, and how many rows it leaves out."""
        yield Score("Size", "", self.rules.describe_size())
        if isinstance(self.rules, RuleBase):
            share = f"{self.evidence.default_share:.1%}"
            yield Score("Left to the default rule", "Rows on which no rule holds", share)

    @cached_property
    def _by_true_class(self) -> pd.DataFrame | None:
        if self.truth is None or self.oracle == "target" or self.is_numeric:
            return None
        return fidelity_by_class(self.own == self.truth, self.truth)

    def _spell(self, share: float) -> str:
        return f"{share:.3f}" if self.is_numeric else f"{share:.1%}"

    def _share(self, name: str, caption: str, share: float, remark: str = "") -> Score:
        return Score(name, caption, "R² " * self.is_numeric + self._spell(share), remark, share)


def three_digits(number: float) -> str:
    """Spell a measured number without false precision."""
    return f"{float(f'{number:.3g}'):,.10g}"


def _baseline(name: str, by_class: pd.DataFrame) -> Score:
    rows = by_class["rows"]
    share, remark = rows.max() / rows.sum(), f", by always answering {format_label(rows.idxmax())}"
    return Score(name, "A guess", f"{share:.1%}", remark, share)
