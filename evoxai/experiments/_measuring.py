"""Measuring a fitted pipeline on its fold's test rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evoxai._core.records import Record
from evoxai._core.types import Labels
from evoxai._learning import Scorer
from evoxai.experiments._entry import Entry
from evoxai.experiments._fold import Fit, Fold
from evoxai.experiments._metrics import agreement, score_predictions
from evoxai.experiments._scorers import apply_scorer
from evoxai.experiments._sizes import measure_size, own_rules, read_size
from evoxai.experiments._wrappers import unwrap


@dataclass
class Outcome:
    """What became of one pipeline, at one size, on one fold.

    ``measures`` has its cells of the table of folds, or only an ``error``. A warning travels
    here, since one that a worker raised would not reach the user.
    """

    pipeline: str
    size: int | None
    measures: Record
    predictions: Labels | None = None
    warnings: list[str] = field(default_factory=list)
    model: Any = None

    @classmethod
    def of_failure(cls, entry: Entry, error: BaseException) -> "Outcome":
        """Record why an entry could not be fitted or measured."""
        return cls(entry.name, entry.size, {"error": _describe(error)})

    @property
    def has_failed(self) -> bool:
        """Whether there is an error in the place of measures."""
        return "error" in self.measures


@dataclass(frozen=True)
class Measuring:
    """What is measured and kept of each fit, besides the usual."""

    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    keep_models: bool = False

    def measure(self, fit: Fit, fold: Fold) -> Outcome:
        """Measure a fit's scores, size and costs, and its fidelity to what it stands for."""
        predictions = fold.predict(fit.model)
        measures: Record = {}
        measures.update(score_predictions(fold.y_test, predictions, fold.classes))
        measures.update(_fidelities(fit, fold, predictions))
        measures.update(_costs(fit))
        outcome = Outcome(fit.entry.name, fit.entry.size, measures, predictions)
        _add_sizes(outcome, fit)
        self._add_scores(outcome, fit, fold)
        if self.keep_models:
            outcome.model = fit.model
        return outcome

    def _add_scores(self, outcome: Outcome, fit: Fit, fold: Fold) -> None:
        for name, scorer in self.scorers.items():
            try:
                score = apply_scorer(scorer, fit.model, fold.X_test, fold.y_test, fold.classes)
            except Exception as error:  # Such as for want of probabilities. The fit still counts.
                warning = f"{outcome.pipeline!r} has no {name} where the scorer failed"
                outcome.warnings.append(f"{warning}: {_describe(error)}")
            else:
                outcome.measures[name] = score


def _fidelities(fit: Fit, fold: Fold, predictions: Labels) -> dict[str, float]:
    fitted = unwrap(fit.model)
    learner = fitted.learner
    imitated = fit.imitated
    if imitated is None and hasattr(learner, "black_box_answers"):  # It fitted its own black box.
        imitated = learner.black_box_answers(fitted.prepare(fold.X_test))

    if imitated is not None:
        fidelity = agreement(imitated, predictions, fold.task)
    elif hasattr(learner, "fidelity"):  # as an MDT has, to its neuron
        fidelity = learner.fidelity(fitted.prepare(fold.X_test))
    else:
        return {}

    rules = own_rules(learner)
    if rules is None:
        return {"fidelity": fidelity}
    plain_fidelity = fidelity
    if rules.has_plain_reading and imitated is not None:
        plain_predictions = rules.plain().predict(fitted.prepare(fold.X_test))
        plain_fidelity = agreement(imitated, plain_predictions, fold.task)
    return {"fidelity": fidelity, "plain_fidelity": plain_fidelity}


def _costs(fit: Fit) -> Record:
    learner = unwrap(fit.model).learner
    n_queries = fit.n_queries
    if n_queries is None:
        n_queries = getattr(learner, "n_queries_", None)
    search = getattr(learner, "surrogate_", learner)
    n_evaluations = getattr(search, "n_evaluations_", None)
    return {"n_queries": n_queries, "n_evaluations": n_evaluations, "seconds": fit.seconds}


def _add_sizes(outcome: Outcome, fit: Fit) -> None:
    """Add the sizes that are known without help, and then the user's own, which prevail."""
    fitted = unwrap(fit.model)
    known = measure_size(fitted)
    outcome.measures.update(known)
    rules = own_rules(fitted.learner)
    if rules is not None:
        outcome.measures["model"] = str(rules)

    if fit.entry.sizer is not None:
        try:
            own_size = fit.entry.sizer(fit.learner)
        except Exception as error:
            if not known:
                raise
            # One function for all pipelines may well be written for the others alone.
            warning = f"{outcome.pipeline!r} keeps its usual size, since size failed on it"
            outcome.warnings.append(f"{warning}: {_describe(error)}")
        else:
            outcome.measures.update(read_size(own_size))

    if outcome.size is not None and outcome.measures.get("n_conditions", 0) > outcome.size:
        warning = f"At size {outcome.size}, {outcome.pipeline!r} has more conditions than that."
        outcome.warnings.append(warning)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
