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
from evoxai.report._verdict._doubts import Doubt, doubts_on_fidelity, doubts_on_truth
from evoxai.rules._evidence import fidelity_by_class, read_plainly_remark
from evoxai.rules._model import count_noun, format_label

_MOST_CLASSES_LISTED = 12
_TARGET = "target"  # the oracle of rules that imitate no model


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
        rules = model.rules_
        own = model.predict(X)
        truth = None
        if y is not None and rules.task.is_classification:
            truth = comparable(y, own)
        elif y is not None:
            truth = check_numbers(y, len(own))

        if model.oracle_name is not None and not is_direct:
            oracle = model.oracle_name
            wanted = model.oracle_answers(X)
            evidence = model.oracle_evidence(X)
        elif truth is not None:
            oracle = _TARGET
            wanted = truth
            evidence = rules.evidence(X, truth)
        else:
            raise ValueError("These rules imitate no model, so the report needs the labels y.")

        plain = None
        if rules.has_plain_reading:
            plain = rules.plain().evidence(X, wanted)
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
        measure = "R²" if self.is_numeric else "accuracy"
        for who, answers in [(self.oracle, self.wanted), ("rules", self.own)]:
            if who != _TARGET:
                share = closeness(answers, self.truth, is_numeric=self.is_numeric)
                name = f"{who.capitalize()} {measure}"
                yield Score(name, f"The {who}", self._format(share), share=share)
        if self._by_true_class is not None:
            yield _baseline("Accuracy baseline", self._by_true_class)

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
            yield _baseline("Fidelity baseline", evidence.classes)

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
        if self.is_numeric:
            typical, high = map(three_digits, (evidence.typical_error, evidence.error_95))
            yield Score("Typical error", "Half of the gaps are below", typical)
            yield Score("95% of errors are below", "95% of the gaps are below", high)
        if self.rules.adds_points and not np.isnan(evidence.probability_error):
            name = "Probabilities differ by"
            points = f"{100 * evidence.probability_error:.1f} percentage points"
            yield Score(name, name, points, " on average")

    def sizes(self) -> Iterator[Score]:
        """Say how much there is to read, and how many rows it leaves out."""
        yield Score("Size", "", self.rules.describe_size())
        if not self.rules.adds_points:
            share = f"{self.evidence.default_share:.1%}"
            yield Score("Left to the default rule", "Rows on which no rule holds", share)

    @cached_property
    def _by_true_class(self) -> pd.DataFrame | None:
        if self.truth is None or self.oracle == _TARGET or self.is_numeric:
            return None
        return fidelity_by_class(self.own == self.truth, self.truth)

    def _format(self, share: float) -> str:
        if self.is_numeric:
            return f"{share:.3f}"
        return f"{share:.1%}"

    def _share(self, name: str, caption: str, share: float, remark: str = "") -> Score:
        value = self._format(share)
        if self.is_numeric:
            value = f"R² {value}"
        return Score(name, caption, value, remark, share)


def three_digits(number: float) -> str:
    """Format a measured number without false precision."""
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.10g}"


def _baseline(name: str, by_class: pd.DataFrame) -> Score:
    rows = by_class["rows"]
    share = rows.max() / rows.sum()
    remark = f", by always answering {format_label(rows.idxmax())}"
    return Score(name, "A guess", f"{share:.1%}", remark, share)
