"""One fold of a dataset, and fitting models to its training rows."""

import time
from typing import Any, NamedTuple

import numpy as np

from evoxai._core.types import Labels, Table
from evoxai._tables import Task
from evoxai.experiments._entry import Entry
from evoxai.experiments._wrappers import unwrap
from evoxai.surrogate import (
    Oracle,
    Surrogate,
    SurrogateClassifier,
    SurrogateRegressor,
    TransferSet,
    ask_black_box,
    clone_model,
)


class Fit(NamedTuple):
    """A pipeline that was fitted on one fold.

    Attributes
    ----------
    model : estimator, plain model or function
        It predicts from raw rows.
    learner : object
        What a user's function for sizes gets: the entry's own estimator, without wrappers.
    imitated : ndarray, optional
        For a surrogate, the black box's answers on the test rows.
    """

    entry: Entry
    model: Any
    learner: Any
    seconds: float
    imitated: Labels | None = None
    n_queries: int | None = None


class Lesson(NamedTuple):
    """All that a black box answered on one fold, and the seconds that it took to fit and ask it."""

    transfer_set: TransferSet
    test_answers: Labels
    seconds: float


class Fold(NamedTuple):
    """One split of one dataset, and the seed for its queries and for every model fitted on it."""

    X_train: Table
    y_train: Labels
    X_test: Table
    y_test: Labels
    classes: Labels  # of the whole dataset; empty if the target is a number
    seed: int

    @property
    def task(self) -> Task:
        """The kind of target."""
        return Task.of(self.classes)

    def fit(self, entry: Entry) -> Fit:
        """Fit a copy of an entry's model to the labels."""
        if not hasattr(entry.model, "fit"):  # A function needs no fitting.
            return Fit(entry, entry.model, entry.model, seconds=0.0)
        model = self._seeded(entry.model)
        start = time.perf_counter()
        model.fit(self.X_train, self.y_train)
        seconds = time.perf_counter() - start
        _raise_if_interrupted(model)
        return Fit(entry, model, unwrap(model).learner, seconds)

    def ask(self, black_box: Fit, n_queries: int | None) -> Lesson:
        """Ask a black box about the training rows, queries near them, and the test rows."""
        start = time.perf_counter()
        transfer_set = ask_black_box(
            black_box.model,
            self.X_train,
            n_queries=n_queries,
            is_numeric=self.task.is_regression,
            random_state=self.seed,
        )
        seconds = black_box.seconds + time.perf_counter() - start
        return Lesson(transfer_set, self.predict(black_box.model), seconds)

    def imitate(self, entry: Entry, lesson: Lesson) -> Fit:
        """Fit a copy of an entry's model to a black box's answers."""
        surrogate = self._seeded(self._as_surrogate(entry.model))
        start = time.perf_counter()
        surrogate.fit_transfer_set(lesson.transfer_set)
        seconds = lesson.seconds + time.perf_counter() - start
        _raise_if_interrupted(surrogate)

        model = surrogate
        learner = surrogate
        if not isinstance(entry.model, Surrogate):
            learner = unwrap(surrogate.surrogate_).learner
            if not hasattr(surrogate, "rules_"):  # The user's learner then needs no wrapper.
                model = surrogate.surrogate_
        imitated = lesson.test_answers
        if surrogate.event().threshold is not None:
            imitated = surrogate.black_box_answers(self.X_test)
        return Fit(entry, model, learner, seconds, imitated, surrogate.n_queries_)

    def predict(self, model: Any) -> Labels:
        """Return one answer for each test row, also from a function that gives scores."""
        if hasattr(model, "fit"):
            return np.ravel(model.predict(self.X_test))
        return Oracle(model, self.X_test).answers().targets

    def _as_surrogate(self, learner: Any) -> Surrogate:
        if isinstance(learner, Surrogate):
            return learner
        if self.task.is_regression:
            return SurrogateRegressor(surrogate=learner)
        return SurrogateClassifier(surrogate=learner)

    def _seeded(self, template: Any) -> Any:
        """Return a clone that has the fold's seed wherever it had none."""
        model = clone_model(template)
        for name, value in model.get_params().items():
            if name.split("__")[-1] == "random_state" and value is None:
                model.set_params(**{name: self.seed})
        return model


def _raise_if_interrupted(model: Any) -> None:
    """Keep a search that Ctrl-C cut short from passing as a result."""
    if getattr(unwrap(model).learner, "stop_reason_", None) == "interrupted":
        raise KeyboardInterrupt
