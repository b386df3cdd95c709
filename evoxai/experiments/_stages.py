"""The work done on one fold. A stage is fitted once, and serves the pipelines built on it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from evoxai._core.types import Labels, Table
from evoxai.dendritic import MDTClassifier
from evoxai.experiments._metrics import agreement, score_predictions
from evoxai.experiments._sizes import Sizer, measure_size, own_model, unwrap
from evoxai.rules import RuleBase
from evoxai.surrogate import Oracle

Record: TypeAlias = dict[str, Any]


class Fold(NamedTuple):
    """One split of one dataset, and the seed for every model fitted on it."""

    X_train: Table
    y_train: Labels
    X_test: Table
    y_test: Labels
    classes: Labels | None  # None if the target is a number
    seed: int

    def fit(self, template: Any) -> tuple[Any, float]:
        """Fit a clone, seeded where it has no seed. Return it, and the seconds that it took."""
        if not hasattr(template, "fit"):
            return template, 0.0
        model, start = clone(template), time.perf_counter()
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{name: self.seed})
        model.fit(self.X_train, self.y_train)
        if getattr(unwrap(model)[0], "stop_reason_", None) == "interrupted":
            raise KeyboardInterrupt  # A search that was cut short must not pass as a result.
        return model, time.perf_counter() - start

    def imitate(self, oracle: Any, template: BaseEstimator) -> tuple[Any, float]:
        """Fit a surrogate around the oracle, or any other learner to the oracle's answers."""
        if "black_box" not in template.get_params():
            return self._replace(y_train=_predict(oracle, self.X_train)).fit(template)
        can_refit = hasattr(oracle, "fit") and not isinstance(oracle, FrozenEstimator)
        fitted = FrozenEstimator(oracle) if can_refit else oracle
        return self.fit(clone(template).set_params(black_box=fitted))

    def record(
        self,
        pipeline: str,
        model: Any,
        seconds: float,
        oracle: Any = None,
        sizer: Sizer | None = None,
    ) -> Record:
        """Measure a model, and its fidelity to the model that it stands for."""
        predictions = _predict(model, self.X_test)
        return (
            {"pipeline": pipeline, "seconds": seconds}
            | score_predictions(self.y_test, predictions, self.classes)
            | self._fidelities(model, predictions, oracle)
            | measure_size(model, sizer)
        )

    def _fidelities(self, model: Any, predictions: Labels, oracle: Any) -> Record:
        learner, steps = unwrap(model)
        if oracle is None and not hasattr(learner, "fidelity"):
            return {}
        X = self.X_test
        for step in steps:
            X = step.transform(X)
        if hasattr(learner, "black_box_answers") and (oracle is None or learner is model):
            answers = learner.black_box_answers(X)  # These follow a surrogate's own threshold.
        elif oracle is not None:
            answers = _predict(oracle, self.X_test)
        elif isinstance(learner, MDTClassifier):
            answers = learner.ldnm_.predict(X)
        else:
            return {"fidelity": learner.fidelity(X)}
        readings = {"fidelity": predictions}
        if hasattr(rules := own_model(learner), "n_rules"):
            is_fuzzy = isinstance(rules, RuleBase) and rules.is_fuzzy
            readings["plain_fidelity"] = rules.plain().predict(X) if is_fuzzy else predictions
        is_numeric = self.classes is None
        return {name: agreement(answers, own, is_numeric) for name, own in readings.items()}


def _predict(model: Any, X: Table) -> Labels:
    """Return one answer for each row, also from a function that gives scores."""
    if hasattr(model, "fit"):
        return np.ravel(model.predict(X))
    return Oracle(model, X).answers().targets


class Stage(Protocol):
    """A unit of work, of caching and of failure."""

    @property
    def pipelines(self) -> list[str]:
        """The names of the records that it yields."""

    def run(self, fold: Fold) -> Iterator[Record]:
        """Fit and measure."""


@dataclass(frozen=True)
class EstimatorStage:
    """Any estimator and, by name, the surrogates that then imitate it."""

    name: str
    estimator: BaseEstimator
    surrogates: dict[str, BaseEstimator] = field(default_factory=dict)
    sizers: dict[str, Sizer] = field(default_factory=dict)

    @property
    def pipelines(self) -> list[str]:
        """The estimator's name, then its surrogates'."""
        return [self.name, *self.surrogates]

    def run(self, fold: Fold) -> Iterator[Record]:
        """Fit the estimator once. A surrogate's time includes the estimator's."""
        model, seconds = fold.fit(self.estimator)
        yield fold.record(self.name, model, seconds, sizer=self.sizers.get(self.name))
        for name, template in self.surrogates.items():
            rules, more = fold.imitate(model, template)
            yield fold.record(name, rules, seconds + more, model, self.sizers.get(name))


@dataclass(frozen=True)
class DendriticStage:
    """A neuron, the same after pruning, and its trees."""

    estimator: MDTClassifier
    suffix: str = ""

    @property
    def pipelines(self) -> list[str]:
        """The three names, each with the suffix."""
        return [name + self.suffix for name in ("ldnm", "pruned_ldnm", "mdt")]

    def run(self, fold: Fold) -> Iterator[Record]:
        """Train the neuron once."""
        mdt, seconds = fold.fit(self.estimator)
        whole, pruned, trees = self.pipelines
        yield fold.record(whole, mdt.ldnm_, seconds)
        yield fold.record(pruned, mdt.pruned_, seconds, oracle=mdt.ldnm_)
        yield fold.record(trees, mdt, seconds)


def run_stage(stage: Stage, fold: Fold) -> list[Record]:
    """Run a stage. If it fails, the pipelines that it did not reach record the error."""
    records = []
    try:
        for record in stage.run(fold):
            records.append(record)
    except Exception as error:
        records += failures(stage.pipelines[len(records) :], error)
    return records


def failures(pipelines: list[str], error: BaseException) -> list[Record]:
    """Record an error for each pipeline."""
    return [{"pipeline": name, "error": f"{type(error).__name__}: {error}"} for name in pipelines]
