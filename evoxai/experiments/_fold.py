"""Fitting a model to one fold's training rows, and measuring it on the test rows."""

import time
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from evoxai._core.records import Record
from evoxai._core.types import Labels, Table
from evoxai._tables import Task
from evoxai.experiments._metrics import agreement, score_predictions
from evoxai.experiments._sizes import Sizer, measure_size, own_rules
from evoxai.experiments._wrappers import unwrap
from evoxai.surrogate import Oracle, freeze


class Fold(NamedTuple):
    """One split of one dataset, and the seed for every model fitted on it."""

    X_train: Table
    y_train: Labels
    X_test: Table
    y_test: Labels
    classes: Labels  # of the whole dataset; empty if the target is a number
    seed: int

    def fit(self, template: Any) -> tuple[Any, float]:
        """Fit a clone, seeded where it has no seed. Return it, and the seconds that it took."""
        if not hasattr(template, "fit"):  # A function needs no fitting.
            return template, 0.0
        model = clone(template)
        start = time.perf_counter()
        for name, value in model.get_params().items():
            if name.split("__")[-1] == "random_state" and value is None:
                model.set_params(**{name: self.seed})
        model.fit(self.X_train, self.y_train)
        if getattr(unwrap(model).learner, "stop_reason_", None) == "interrupted":
            raise KeyboardInterrupt  # A search that was cut short must not pass as a result.
        return model, time.perf_counter() - start

    def imitate(self, black_box: Any, template: BaseEstimator) -> tuple[Any, float]:
        """Fit a surrogate around a fitted black box, or any other learner to its answers."""
        if "black_box" in template.get_params():
            return self.fit(clone(template).set_params(black_box=freeze(black_box)))
        answers = _predict(black_box, self.X_train)
        return self._replace(y_train=answers).fit(template)

    def measure(
        self,
        pipeline: str,
        model: Any,
        seconds: float,
        black_box: Any = None,
        sizer: Sizer | None = None,
    ) -> Record:
        """Measure a model's scores, its size, and its fidelity to the model that it stands for."""
        fitted = unwrap(model)
        predictions = _predict(model, self.X_test)
        record: Record = {"pipeline": pipeline, "seconds": seconds}
        record.update(score_predictions(self.y_test, predictions, self.classes))
        record.update(self._fidelities(model, predictions, black_box))
        record.update(measure_size(fitted, sizer))
        rules = own_rules(fitted.learner)
        if rules is not None:
            record["model"] = str(rules)
        return record

    def _fidelities(self, model: Any, predictions: Labels, black_box: Any) -> Record:
        fitted = unwrap(model)
        learner = fitted.learner
        if black_box is None and not hasattr(learner, "fidelity"):
            return {}
        task = Task.of(self.classes)
        X = fitted.prepare(self.X_test)
        answers = None
        if hasattr(learner, "black_box_answers") and (black_box is None or learner is model):
            answers = learner.black_box_answers(X)  # These follow a surrogate's own threshold.
        elif black_box is not None:
            answers = _predict(black_box, self.X_test)

        if answers is None:  # It imitates a model of its own, as an MDT does its neuron.
            fidelities = {"fidelity": learner.fidelity(X)}
        else:
            fidelities = {"fidelity": agreement(answers, predictions, task)}
        rules = own_rules(learner)
        if rules is None:
            return fidelities
        if rules.has_plain_reading and answers is not None:
            fidelities["plain_fidelity"] = agreement(answers, rules.plain().predict(X), task)
        else:
            fidelities["plain_fidelity"] = fidelities["fidelity"]
        return fidelities


def _predict(model: Any, X: Table) -> Labels:
    """Return one answer for each row, also from a function that gives scores."""
    if hasattr(model, "fit"):
        return np.ravel(model.predict(X))
    return Oracle(model, X).answers().targets
