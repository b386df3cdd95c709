"""The headline on held-out rows, for the page and for the command: figures, and plain warnings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Labels, Table
from evoxai._model import comparable
from evoxai._tables import Task, check_numbers
from evoxai.report._verdict._cures import Cures
from evoxai.report._verdict._doubts import Doubt, doubts_on_fidelity, doubts_on_truth, merged
from evoxai.report._verdict._printing import (
    Score,
    TextTable,
    format_scores,
    format_share,
    format_warnings,
    three_decimals,
    three_digits,
)
from evoxai.report._verdict._tables import probability_tables
from evoxai.report._verdict._truth import RULES, AgainstTruth, Answers, baseline
from evoxai.rules._evidence import Ranking, read_plainly_remark
from evoxai.rules._model import ReadableModel, briefly, count_noun, format_label
from evoxai.rules._reasons import answer_digits, digits_to_tell_apart

_MOST_CLASSES_LISTED = 12
_TARGET = "target"  # the oracle of rules that imitate no model


def rules_of(model: Any) -> Any:
    """Return a fitted estimator's rules, or the rules that were given."""
    if isinstance(model, ReadableModel):
        return model
    if getattr(model, "model_attribute", None) != "rules_":
        raise TypeError(f"{type(model).__name__} has no rules. Call explain on it first.")
    return model.plain_model()


@dataclass(frozen=True, eq=False)
class Scores:
    """How rules do on some rows, against the ``oracle`` that they imitate and the ``truth``.

    ``own`` are their answers and ``wanted`` the oracle's. ``plain`` is the evidence for the plain
    reading of fuzzy rules.
    """

    rules: Any
    oracle: str
    own: Labels
    wanted: Labels
    truth: Labels | None
    evidence: Any
    plain: Any
    against_truth: AgainstTruth | None
    _probabilities_to_cut: pd.DataFrame | None

    @classmethod
    def measure(
        cls,
        model: Any,
        X: Table,
        y: ArrayLike | None,
        *,
        is_direct: bool = False,
        can_cut: bool = True,
    ) -> Self:
        """Score an estimator, or rules. Without a model, or if direct, they imitate the target.

        Unless the user ``can_cut`` the model's probability, no cure asks for that.
        """
        rules = rules_of(model)
        own = model.predict(X)
        truth = None
        if y is not None and rules.task.is_classification:
            truth = comparable(y, own)
        elif y is not None:
            truth = check_numbers(y, len(own))

        answers = {}
        probabilities = None
        if model is not rules and model.oracle_name is not None and not is_direct:
            oracle = model.oracle_name
            wanted = model.oracle_answers(X)
            evidence = model.oracle_evidence(X)
            if truth is not None and rules.task.is_classification:
                probabilities = model.oracle_probabilities(X)
            answers[oracle] = Answers(wanted, probabilities)
        elif truth is not None:
            oracle = _TARGET
            wanted = truth
            evidence = rules.evidence(X, truth)
        else:
            raise ValueError("These rules imitate no model, so the report needs the labels y.")

        plain = None
        if rules.has_plain_reading:
            plain = rules.plain().evidence(X, wanted)
        against_truth = None
        if truth is not None:
            answers[RULES] = Answers.of_rules(rules, rules.schema.encode(X, rules.used))
            against_truth = AgainstTruth.measure(rules, truth, answers)
        if not can_cut or oracle == "neuron":  # With a threshold, an MDT imitates a network.
            probabilities = None
        return cls(rules, oracle, own, wanted, truth, evidence, plain, against_truth, probabilities)

    @property
    def is_numeric(self) -> bool:
        """Whether the model predicts a number, so that R² stands for every share."""
        return self.rules.task.is_regression

    @property
    def is_imitation(self) -> bool:
        """Whether the rules are measured against a model, and not only against the target."""
        return self.oracle != _TARGET

    @property
    def figures(self) -> dict[str, str]:
        """Every figure by its name, as the terminal prints it."""
        scores = [*self.accuracies(), *self.fidelities(), *self.breakdown(), *self.sizes()]
        return {score.name: score.value + score.remark for score in scores}

    @property
    def warnings(self) -> list[str]:
        """Each doubt as one text."""
        return [" ".join(doubt) for doubt in self.doubts()]

    def format_answer(self, answer: Any) -> str:
        """Format a class, or a number with the digits that tell the oracle's numbers apart."""
        if self.is_numeric:
            return briefly(answer, self._answer_digits)
        return format_label(answer)

    @cached_property
    def _answer_digits(self) -> int:
        for_oracle = digits_to_tell_apart(self.wanted.mean(), np.ptp(self.wanted))
        return max(for_oracle, answer_digits(self.rules))

    def as_text(self) -> str:
        """Return all figures, tables and warnings, for a terminal."""
        rows = count_noun(len(self.own), "held-out row")
        heading = f"On {rows}:\nFidelity is how closely the rules follow the {self.oracle}."
        blocks = [format_scores(heading, [*self.fidelities(), *self.breakdown(), *self.sizes()])]
        if self.against_truth is not None:
            blocks.append(format_scores(f"Against {self.against_truth.name}:", self.accuracies()))
        blocks += [table.as_text() for table in self.tables()]
        return "\n\n".join(blocks + format_warnings(self.warnings))

    def doubts(self) -> list[Doubt]:
        """Say where the rules fail, and what may cure it."""
        doubts: list[Doubt] = []
        if self.is_imitation:
            to_oracle = AgainstTruth.measure(self.rules, self.wanted, {RULES: Answers(self.own)})
            doubts += doubts_on_fidelity(to_oracle, self.oracle)
        if self.against_truth is not None:
            oracle = self.oracle if self.is_imitation else None
            cures = Cures(self.against_truth, oracle, self._rankings_to_cut)
            doubts += doubts_on_truth(self.against_truth, cures)
        return merged(doubts)

    def accuracies(self) -> Iterator[Score]:
        """Score the oracle and the rules against the truth, if that is known."""
        if self.against_truth is not None:
            yield from self.against_truth.scores()

    def tables(self) -> list[TextTable]:
        """Tabulate the cut-offs and the calibration, if there are true labels and an event."""
        if self.against_truth is None:
            return []
        return probability_tables(self.against_truth)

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

    @cached_property
    def _rankings_to_cut(self) -> dict[Any, Ranking]:
        """Rank the rows by each probability that ``--threshold`` can cut."""
        probabilities = self._probabilities_to_cut
        if probabilities is None or not Task.of(probabilities.columns).is_binary:
            return {}
        return {
            label: Ranking.count(column.to_numpy(), self.truth == label)
            for label, column in probabilities.items()
        }

    def _format(self, share: float) -> str:
        if self.is_numeric:
            return three_decimals(share)
        return format_share(share)

    def _share(self, name: str, caption: str, share: float, remark: str = "") -> Score:
        value = self._format(share)
        if self.is_numeric:
            value = f"R² {value}"
        return Score(name, caption, value, remark, share)
