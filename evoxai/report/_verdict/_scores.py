"""The headline on held-out rows, for the page and for the command: figures, and plain warnings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Labels, Table
from evoxai._model import comparable
from evoxai._tables import Task, check_numbers
from evoxai.report._verdict._cures import Cures
from evoxai.report._verdict._doubts import Doubt, doubts_on_fidelity, doubts_on_truth, merged
from evoxai.report._verdict._fidelity import Fidelity
from evoxai.report._verdict._printing import (
    Score,
    TextTable,
    format_scores,
    format_warnings,
    paragraph,
)
from evoxai.report._verdict._tables import probability_tables
from evoxai.report._verdict._truth import RULES, AgainstTruth, Answers
from evoxai.rules._evidence import Ranking
from evoxai.rules._model import ReadableModel, count_noun

_TARGET = "target"  # the oracle of rules that imitate no model


def rules_of(model: Any) -> Any:
    """Return a fitted estimator's rules, or the rules that were given."""
    if isinstance(model, ReadableModel):
        return model
    if getattr(model, "model_attribute", None) != "rules_":
        raise TypeError(f"{type(model).__name__} has no rules. Call explain on it first.")
    return model.plain_model()


@dataclass(frozen=True, eq=False)
class Scores(Fidelity):
    """How rules do on some rows: against the oracle that they imitate, and the ``truth``."""

    truth: Labels | None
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
        return cls(rules, oracle, own, wanted, evidence, plain, truth, against_truth, probabilities)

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

    def as_text(self) -> str:
        """Return all figures, tables and warnings, for a terminal."""
        rows = count_noun(len(self.own), "held-out row")
        heading = f"On {rows}:\nFidelity is how closely the rules follow the {self.oracle}."
        blocks = [format_scores(heading, [*self.fidelities(), *self.breakdown(), *self.sizes()])]
        if self.against_truth is not None:
            blocks.append(format_scores(f"Against {self.against_truth.name}:", self.accuracies()))
        tables = self.tables()
        blocks += [table.as_text() for table in tables]
        if self.rules.has_probabilities and not tables:  # The table of calibration says it too.
            blocks.append(paragraph(self.rules.probability_meaning))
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
