"""Fitting a black box, and then a learner to its answers: what classes and numbers share."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_regressor

from evoxai._core.control import SearchControl
from evoxai._core.types import Table
from evoxai._learning import Monotone, RuleEstimator
from evoxai._methods import METHODS, default_method
from evoxai._tables import TrainingSet, as_frame, check_size
from evoxai.surrogate._black_box import Oracle, check_black_box, unfreeze
from evoxai.surrogate._fitted import FittedSurrogate
from evoxai.surrogate._learners import (
    check_learner,
    check_monotone,
    fit_rules,
    fit_to_table,
    gives_rules,
    uses_probabilities,
    without_columns,
)
from evoxai.surrogate._parts import clone_model, configure_part, fit_black_box, is_precomputed
from evoxai.surrogate._queries import Streams, check_n_queries, rows_to_ask
from evoxai.surrogate._transfer_set import TransferSet, ask_oracle

_GRACE_SECONDS = 0.3  # what the rules get when the time is already up
_FITTED = ("stop_reason_", "surrogate_", "rules_", "front_", "unconstrained_rules_")


class Surrogate(FittedSurrogate):
    """A black box and the learner that imitates it, as one estimator."""

    stored_attributes = ("rules_", "front_", "surrogate_", "black_box_", "n_queries_")
    optional_attributes = ("unconstrained_rules_",)
    transient_settings = ("surrogate",)  # unless it is one of evoxai's own
    default_black_box: ClassVar[type]
    black_box: Any
    surrogate: Any
    n_queries: int | None
    monotone: Monotone

    def __sklearn_clone__(self) -> Self:
        without_box = copy.copy(self)
        without_box.black_box = None
        other = super(Surrogate, without_box).__sklearn_clone__()
        other.black_box = clone_model(self.black_box)
        return other

    def fit(
        self, X: Table, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the black box to ``y``, then the rules to its answers.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The raw table.
        y : array-like of shape (n_rows,), optional
            The true targets. A black box that is already fitted needs none.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        with self._start_fit() as control:
            streams = Streams.of(self.random_state)
            oracle = self._make_oracle(X, y, sample_weight, streams, control)
            self._ask_and_imitate(oracle, sample_weight, streams, control)
        if y is not None and hasattr(self, "rules_") and not is_precomputed(self.black_box):
            self.record_truth(X, y)
        return self

    def fit_oracle(self, oracle: Oracle, sample_weight: ArrayLike | None) -> Self:
        """Imitate a fitted black box that may already have been asked about its table."""
        with self._start_fit() as control:
            streams = Streams.of(self.random_state)
            return self._ask_and_imitate(oracle, sample_weight, streams, control)

    def make_transfer_set(self, X: Table, y: ArrayLike | None = None) -> TransferSet:
        """Do the first half of ``fit``: fit the black box, and ask it for any learner's needs."""
        with self._start_fit() as control:
            streams = Streams.of(self.random_state)
            oracle = self._make_oracle(X, y, None, streams, control)
            return self._ask(oracle, None, streams.queries, control, with_probabilities=True)

    def fit_transfer_set(self, transfer: TransferSet) -> Self:
        """Do the second half of ``fit``, whatever ``black_box`` and ``n_queries`` are."""
        with self._start_fit() as control:
            control.record(transfer.stop_reason)
            oracle = transfer.oracle
            if oracle.event != self.event():  # The queries are the same, but not the answers.
                oracle = Oracle(oracle.model, oracle.form.X, self.event())
                transfer = TransferSet.ask(
                    oracle, transfer.questions, control, is_numeric=False, with_probabilities=True
                )
            self._check_oracle(oracle)
            return self._imitate(transfer, Streams.of(self.random_state).learner, control)

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        check_n_queries(self.n_queries)
        if self.black_box is not None and not is_precomputed(self.black_box):
            check_black_box(self.black_box)
        check_learner(self.learner(), is_numeric=is_regressor(self))
        check_monotone(self.learner(), self.monotone)
        self.event()

    def learner(self) -> Any:
        """Return the unfitted learner."""
        if self.surrogate is not None:
            return self.surrogate
        is_numeric = is_regressor(self)
        return METHODS[default_method(is_numeric=is_numeric)].learner(is_numeric=is_numeric)

    def _start_fit(self) -> SearchControl:
        """Forget any earlier fit, and start the clock. Each part shows its own progress bar."""
        self.check_settings()
        for name in _FITTED:
            self.__dict__.pop(name, None)
        return SearchControl(self.title, self.n_jobs, self.max_time, verbose=False)

    def _make_oracle(
        self,
        X: Table,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        streams: Streams,
        control: SearchControl,
    ) -> Oracle:
        check_size(*as_frame(X).shape)
        if is_precomputed(self.black_box):
            if self.event().threshold is not None:
                raise ValueError(
                    "A surrogate inside a pipeline or a search gets only the black box's answers, "
                    "so it can have no threshold."
                )
            return Oracle.of_answers(X, y)
        template = self.black_box
        if template is None:
            template = self.default_black_box()
        model = fit_black_box(template, self, X, y, sample_weight, streams.black_box, control)
        oracle = Oracle(model, rows_to_ask(X, sample_weight), self.event())
        if model is not unfreeze(template):  # It was trained on this very table.
            oracle.form.doubts.clear()
        return oracle

    def _ask_and_imitate(
        self,
        oracle: Oracle,
        sample_weight: ArrayLike | None,
        streams: Streams,
        control: SearchControl,
    ) -> Self:
        with_probabilities = uses_probabilities(self.learner())
        transfer = self._ask(oracle, sample_weight, streams.queries, control, with_probabilities)
        return self._imitate(transfer, streams.learner, control)

    def _ask(
        self,
        oracle: Oracle,
        sample_weight: ArrayLike | None,
        rng: np.random.Generator,
        control: SearchControl,
        with_probabilities: bool,
    ) -> TransferSet:
        self._check_oracle(oracle)
        n_queries = self.n_queries
        if is_precomputed(self.black_box):
            n_queries = 0
        return ask_oracle(
            oracle,
            n_queries,
            sample_weight,
            is_numeric=is_regressor(self),
            with_probabilities=with_probabilities,
            rng=rng,
            control=control,
        )

    def _imitate(
        self, transfer: TransferSet, rng: np.random.Generator, control: SearchControl
    ) -> Self:
        oracle = transfer.oracle
        self._record_columns(_header(oracle))
        self.black_box_ = oracle.model
        self.n_queries_ = transfer.n_queries
        if not uses_probabilities(self.learner()):
            transfer = transfer.without_probabilities()
        class_weight = getattr(self, "class_weight", None)
        data, template = self._adapt(transfer.training_set(class_weight), self.learner(), oracle)
        excluded = [data.schema.find(name, "exclude") for name in self._excluded_names()]

        def configured(learner: Any) -> Any:
            return configure_part(learner, self, rng, control.seconds_left(least=_GRACE_SECONDS))

        if gives_rules(template):
            header = _header(oracle, data.schema.left_out)
            learner = configured(self._constrained(template, oracle))
            self.surrogate_, holder = fit_rules(learner, data.without(excluded), header, control)
            self._finish(holder, oracle)
            self.rules_ = holder.rules_
            self.front_ = holder.front_
            if (excluded or self.monotone) and not control.should_stop():  # to show what they cost
                _, unconstrained = fit_rules(configured(template), data, header, control)
                self.unconstrained_rules_ = unconstrained.rules_
        else:
            positions = self._excluded_positions(oracle.frame)
            learner = configured(template)
            self.surrogate_ = fit_to_table(learner, transfer, positions, class_weight, control)
        self.stop_reason_ = control.reason
        return self

    def _check_oracle(self, oracle: Oracle) -> None:
        """Refuse a black box whose answers are of the other kind."""

    def _adapt(self, data: TrainingSet, learner: Any, oracle: Oracle) -> tuple[TrainingSet, Any]:
        """Return the rows and the learner to use, now that the answers are known."""
        return data, learner

    def _signs(self, oracle: Oracle) -> Monotone:
        """Return ``monotone`` as the learner takes it."""
        return self.monotone

    def _finish(self, holder: RuleEstimator, oracle: Oracle) -> None:
        """Add to fitted rules what their learner does not know."""

    def _constrained(self, learner: Any, oracle: Oracle) -> Any:
        if self.monotone and hasattr(learner, "monotone"):
            return clone(learner).set_params(monotone=self._signs(oracle))
        return learner


def _header(oracle: Oracle, left_out: Sequence[int] = ()) -> Table:
    """Return one row, from which an estimator records the columns."""
    row = without_columns(oracle.frame.iloc[:1], left_out)
    if oracle.form.is_named:
        return row
    return row.to_numpy()
