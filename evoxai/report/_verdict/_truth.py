"""The rules against the true targets, beside the model that they imitate or replace."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats, Integers, Labels
from evoxai._tables import Task
from evoxai.report._verdict._printing import (
    Score,
    format_mean,
    format_share,
    three_decimals,
    three_digits,
)
from evoxai.rules._evidence import LabelCodes, Performance
from evoxai.rules._model import format_label

RULES = "rules"


class Answers(NamedTuple):
    """A class or a number for each row, and any ``probabilities``, with a column per class."""

    predictions: Labels
    probabilities: pd.DataFrame | None = None

    @classmethod
    def of_rules(cls, rules: Any, values: Floats) -> Self:
        """Ask rules about encoded rows."""
        if rules.task.is_regression:
            return cls(rules.answers(values))
        probabilities = pd.DataFrame(rules.probabilities(values), columns=rules.classes, copy=False)
        return cls(rules.answers(values), probabilities)

    def of_rows(self, is_kept: Booleans) -> "Answers":
        """Keep some rows."""
        if is_kept.all():
            return self
        if self.probabilities is None:
            return Answers(self.predictions[is_kept])
        return Answers(self.predictions[is_kept], self.probabilities[is_kept])


@dataclass(frozen=True, eq=False)
class AgainstTruth:
    """The ``performances`` of ``RULES`` and of any other model, by what each is called.

    ``event`` is the class whose probability is ranked and cut, or ``None``.
    """

    rules: Any
    event: Any
    performances: dict[str, Performance]

    @classmethod
    def measure(
        cls, rules: Any, truth: Any, answers: Mapping[str, Answers], positive: Any = None
    ) -> Self:
        """Score each model's answers. ``positive`` overrides the rules' own event."""
        performances = {}
        if rules.task.is_regression:
            for who, own in answers.items():
                performances[who] = Performance.of_numbers(own.predictions.astype(float), truth)
            return cls(rules, None, performances)

        codes = LabelCodes(rules.classes)
        true_codes = codes.encode(truth).astype(int)
        given = {who: codes.encode(own.predictions).astype(int) for who, own in answers.items()}
        event = _event(rules, codes, true_codes, positive)
        classes = np.array(codes.classes, dtype=object)
        for who, own in answers.items():
            probabilities = _in_order(own.probabilities, codes)
            performances[who] = Performance.of_classes(
                classes, given[who], true_codes, probabilities, event
            )
        return cls(rules, None if event is None else classes[event], performances)

    @property
    def own(self) -> Performance:
        """The rules' performance."""
        return self.performances[RULES]

    @property
    def name(self) -> str:
        """What the figures are measured against."""
        return "the true values" if self.rules.task.is_regression else "the true labels"

    def groups(self) -> dict[str, list[Score]]:
        """Return every figure, under a heading that says what it measures."""
        if self.rules.task.is_regression:
            groups = self._groups_for_a_number()
        else:
            groups = self._groups_for_classes()
        return {heading: scores for heading, scores in groups.items() if scores}

    def scores(self) -> Iterator[Score]:
        """Yield every figure."""
        for scores in self.groups().values():
            yield from scores

    def _groups_for_a_number(self) -> dict[str, list[Score]]:
        mean = format_mean(self.rules, self.own.scores["mean_target"])
        return {
            "R²: the share of the variation that is explained": self._each("r2", "R²"),
            "Half of the errors are below": self._amounts(
                "typical_error", "typical error", three_digits
            ),
            "The mean answer": [
                *self._amounts("mean_prediction", "mean answer", partial(format_mean, self.rules)),
                Score("True mean", "The truth", mean),
            ],
        }

    def _groups_for_classes(self) -> dict[str, list[Score]]:
        rows = self.own.by_class["rows"]
        guess = baseline("Accuracy baseline", rows)
        groups = {"Accuracy: how often each is right": [*self._each("accuracy", "accuracy"), guess]}
        if self.event is None:
            mean = ", as a mean over the classes"
            return groups | {
                "AUC: how well each ranks the rows": self._each("auc", "AUC", mean),
                "Sensitivity: the share of a class that is caught": self._each(
                    "sensitivity", "sensitivity", mean
                ),
                "Precision: how often a class is right when it is given": self._each(
                    "precision", "precision", mean
                ),
                "Calibration: how far an answer's probability is from how often it is right": (
                    self._calibration_errors()
                ),
            }
        event = format_label(self.event)
        caught = f" of the {rows.get(self.event, 0):,} that are truly {event}"
        return groups | {
            f"AUC: how well each ranks {event} above the rest; a guess has 0.5": self._each(
                "auc", "AUC"
            ),
            "Sensitivity: how many are caught": self._each("sensitivity", "sensitivity", caught),
            "Precision: how many alarms are right": self._each(
                "precision", "precision", f" of those called {event}"
            ),
        }

    def _each(self, measure: str, name: str, remark: str = "") -> list[Score]:
        """Give a measure from 0 to 1 for each model that has it."""
        write = three_decimals if measure in ("auc", "r2") else format_share
        scores = []
        for who, performance in self.performances.items():
            if measure in performance.scores:
                value = performance.scores[measure]
                bar = None if np.isnan(value) else value
                title = f"{who.capitalize()} {name}"
                scores.append(Score(title, f"The {who}", write(value), remark, bar))
        return scores

    def _calibration_errors(self) -> list[Score]:
        """Give them without bars, since lower is better."""
        if not self.rules.has_probabilities:
            return []
        scores = self._each("calibration_error", "calibration error", " on average")
        return [score._replace(share=None) for score in scores]

    def _amounts(self, measure: str, name: str, write: Callable[[float], str]) -> list[Score]:
        """Give a measure in the target's units for each model."""
        return [
            Score(f"{who.capitalize()} {name}", f"The {who}", write(own.scores[measure]))
            for who, own in self.performances.items()
        ]


def baseline(name: str, rows_by_class: pd.Series) -> Score:
    """Score always giving the commonest class."""
    share = rows_by_class.max() / rows_by_class.sum()
    remark = f", by always answering {format_label(rows_by_class.idxmax())}"
    return Score(name, "A guess", format_share(share), remark, share)


def _event(rules: Any, codes: LabelCodes, truth: Integers, positive: Any) -> int | None:
    """Return the position of the event. Unless one is named, it is the rarer of two classes."""
    if positive is None:
        positive = rules.positive if rules.threshold is None else rules.event
    if positive is not None:
        event = codes.find(positive)
        if event is None:
            raise ValueError(f"positive must be one of {codes.classes}, not {positive!r}.")
        return event
    if not (rules.task.is_binary or Task.of(codes.classes).is_binary):
        return None
    if np.count_nonzero(truth == 0) < np.count_nonzero(truth == 1):
        return 0
    return 1


def _in_order(probabilities: pd.DataFrame | None, codes: LabelCodes) -> Floats | None:
    """Give probabilities a column for each class; it is 0 for one that the model does not know."""
    if probabilities is None:
        return None
    ordered = np.zeros((len(probabilities), len(codes.classes)), order="F")
    for label, column in probabilities.items():
        position = codes.find(label)
        if position is not None:
            ordered[:, position] = column
    return ordered
