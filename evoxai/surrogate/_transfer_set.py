"""What a surrogate learns from: the black box's answers, asked once for any number of learners."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl, StopReason
from evoxai._core.types import ClassWeight, Floats, Labels, Seed, Table
from evoxai._tables import (
    TrainingSet,
    check_numbers,
    check_targets,
    combine_weights,
    split_targets,
)
from evoxai.surrogate._black_box import Oracle, unfreeze
from evoxai.surrogate._outputs import Answers
from evoxai.surrogate._queries import Questions, Streams, check_n_queries, rows_to_ask

_QUERIES_AT_ONCE = 2_000  # A slow model still lets the fit stop promptly.
_LEAST_PROBABILITY = 1e-12  # Its logarithm must be finite.


@dataclass(frozen=True, eq=False)
class TransferSet:
    """A black box's answers on the real rows, and then on as many queries as it was asked."""

    oracle: Oracle
    questions: Questions
    answers: Answers
    is_numeric: bool
    stop_reason: StopReason

    @classmethod
    def ask(
        cls,
        oracle: Oracle,
        questions: Questions,
        control: SearchControl,
        *,
        is_numeric: bool,
        with_probabilities: bool,
    ) -> Self:
        """Ask about every real row, and about the queries until time is up."""
        real_answers = oracle.answers(None, with_probabilities).take(questions.kept)
        batches = [_checked(real_answers, is_numeric)]
        queries = questions.queries
        if _is_constant(real_answers) and not _is_rare_risk(real_answers):
            queries = queries.iloc[:0]  # There is no border to find.
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            if control.should_stop():
                break
            batch = queries.iloc[start : start + _QUERIES_AT_ONCE]
            batches.append(oracle.answers(batch, with_probabilities))
        answers = _checked(Answers.join(batches), is_numeric)
        return cls(oracle, questions, answers, is_numeric, control.reason)

    @property
    def n_queries(self) -> int:
        """The number of queries that were answered."""
        return len(self.answers.targets) - len(self.questions.kept)

    def real_answers(self) -> Answers:
        """Return the answers on the real rows alone."""
        return self.answers.take(np.arange(len(self.questions.kept)))

    def frame(self) -> pd.DataFrame:
        """Return the answered rows in their own units."""
        real = self.oracle.frame.iloc[self.questions.kept]
        queries = self.questions.queries.iloc[: self.n_queries]
        return pd.concat([real, queries], ignore_index=True)

    def weights(self, class_weight: ClassWeight) -> Floats:
        """Return the weight of each answered row."""
        weights = self.questions.weights(self.n_queries)
        return combine_weights(self.answers.targets, weights, class_weight)

    def without_probabilities(self) -> Self:
        """Keep only the answers, for a learner that reads no more."""
        return replace(self, answers=Answers(self.answers.targets))

    def training_set(self, class_weight: ClassWeight) -> TrainingSet:
        """Return the answered rows, encoded. Those without weight are dropped."""
        targets, probabilities = self.answers
        real_counts = self.questions.real_counts
        classes, labels = split_targets(targets, self.is_numeric)
        if probabilities is not None and _is_rare_risk(self.real_answers()):
            classes = np.sort(np.array(probabilities.columns.tolist()))
            labels = np.searchsorted(classes, targets)
        data = TrainingSet(
            self.questions.schema,
            classes,
            self.questions.values[:, : len(targets)],
            labels,
            self.weights(class_weight),
            counts=np.append(real_counts, np.ones(self.n_queries)),
            real_counts=np.append(real_counts, np.zeros(self.n_queries)),
            is_imitation=True,
        )
        if self.is_numeric:
            data = replace(data, numbers=targets)
        elif probabilities is not None and len(classes) > 1:
            data = replace(data, probabilities=_among(classes, probabilities))
        if data.weights.all():
            return data
        return data.take(np.flatnonzero(data.weights))


def ask_black_box(
    model: Any,
    X: Table,
    n_queries: int | None = None,
    *,
    is_numeric: bool,
    random_state: Seed = None,
) -> TransferSet:
    """Ask a fitted black box once, for several surrogates' ``fit_transfer_set``."""
    check_n_queries(n_queries)
    oracle = Oracle(unfreeze(model), rows_to_ask(X, None))
    with SearchControl("Queries", n_jobs=None, max_time=None, verbose=False) as control:
        return ask_oracle(
            oracle,
            n_queries,
            None,
            is_numeric=is_numeric,
            with_probabilities=True,
            rng=Streams.of(random_state).queries,
            control=control,
        )


def ask_oracle(
    oracle: Oracle,
    n_queries: int | None,
    sample_weight: ArrayLike | None,
    *,
    is_numeric: bool,
    with_probabilities: bool,
    rng: np.random.Generator,
    control: SearchControl,
) -> TransferSet:
    """Make queries near the oracle's table, and ask about both."""
    form = oracle.form
    for doubt in form.doubts:
        warnings.warn(f"The black box ({oracle.name}) {doubt}.", stacklevel=5)
    if control.should_stop():
        n_queries = 0
    questions = Questions.draw(
        form.frame, form.is_named, sample_weight, n_queries, rng, form.unread
    )
    return TransferSet.ask(
        oracle, questions, control, is_numeric=is_numeric, with_probabilities=with_probabilities
    )


def _checked(answers: Answers, is_numeric: bool) -> Answers:
    """Make sure that the answers are numbers, or classes."""
    n_rows = len(answers.targets)
    if is_numeric:
        return Answers(check_numbers(answers.targets, n_rows))
    return Answers(check_targets(answers.targets, n_rows), answers.probabilities)


def _is_constant(answers: Answers) -> bool:
    return len(pd.unique(answers.targets)) == 1


def _is_rare_risk(answers: Answers) -> bool:
    """Tell a risk that is never the answer, but whose probability is still worth imitating."""
    if answers.probabilities is None:
        return False
    return _is_constant(answers) and answers.probabilities.shape[1] == 2


def _among(classes: Labels, probabilities: pd.DataFrame) -> Floats:
    """Spread each row's probability over these classes alone, with the shape (classes, rows)."""
    shares = probabilities.reindex(columns=classes, fill_value=0).to_numpy(float).T
    shares = shares + _LEAST_PROBABILITY
    return shares / shares.sum(axis=0)
