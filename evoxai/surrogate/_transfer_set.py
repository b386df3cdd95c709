"""What a surrogate learns from: the black box's answers on real rows and on queries.

Asking about made-up rows follows Craven and Shavlik, "Extracting tree-structured representations
of trained networks" (1996).
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from evoxai._core.control import SearchControl
from evoxai._core.types import ClassWeight, Floats, Integers, Labels, Table
from evoxai._learning import make_queries, spread_origins
from evoxai._tables import (
    Schema,
    TrainingSet,
    as_frame,
    check_numbers,
    check_targets,
    check_weights,
    combine_weights,
    count_rows,
    split_targets,
    unusable_reason,
)
from evoxai.surrogate._black_box import Answers, Oracle

_ENOUGH_ROWS = 12_000  # Agreement is then known to about the penalty of one condition.
_ENOUGH_CELLS = 2_400_000  # A very wide table gets fewer, or making them would outlast the search.
_MAX_ASKED_ROWS = 250_000  # No learner reads more.
_QUERIES_AT_ONCE = 2_000  # A slow model still lets the fit stop promptly.
_REAL_SHARE = 0.3  # The real rows keep at least this much of the weight.
_LEAST_PROBABILITY = 1e-12  # Its logarithm must be finite.


@dataclass(frozen=True, eq=False)
class TransferSet:
    """The real rows, then the queries, each with the black box's answer.

    Attributes
    ----------
    values : ndarray of shape (columns, rows)
        The encoded rows.
    weights : ndarray
        One for each row, before classes are weighed.
    real_counts : ndarray
        For each real row, how many it stands for.
    """

    oracle: Oracle
    schema: Schema
    values: Floats
    answers: Answers
    weights: Floats
    real_counts: Floats
    is_numeric: bool

    @property
    def n_queries(self) -> int:
        """The number of made-up rows."""
        return len(self.weights) - len(self.real_counts)

    def training_set(self, class_weight: ClassWeight) -> TrainingSet:
        """Return the rows as a learner takes them. Those without weight are dropped."""
        targets, probabilities = self.answers
        weights = combine_weights(targets, self.weights, class_weight)
        classes, labels = split_targets(targets, self.is_numeric)
        real_targets = targets[: len(self.real_counts)]
        if probabilities is not None and _is_rare_risk(Answers(real_targets, probabilities)):
            classes = np.sort(np.array(probabilities.columns.tolist()))
            labels = np.searchsorted(classes, targets)
        data = TrainingSet(
            self.schema,
            classes,
            self.values,
            labels,
            weights,
            counts=np.append(self.real_counts, np.ones(self.n_queries)),
            real_counts=np.append(self.real_counts, np.zeros(self.n_queries)),
            is_imitation=True,
        )
        if self.is_numeric:
            data = replace(data, numbers=targets)
        elif probabilities is not None:
            data = replace(data, probabilities=_among(classes, probabilities))
        if weights.all():
            return data
        return data.take(np.flatnonzero(weights))


def rows_to_ask(X: Table, sample_weight: ArrayLike | None) -> Table:
    """Cut a huge table down to as many rows as the learners read, unless its rows have weights."""
    n_rows = len(as_frame(X))
    if n_rows <= _MAX_ASKED_ROWS or sample_weight is not None:
        return X
    rows = np.random.default_rng(n_rows).choice(n_rows, _MAX_ASKED_ROWS, replace=False)
    return _safe_indexing(X, np.sort(rows))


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
    """Ask the black box about every row, and about as many queries as time allows."""
    weights = check_weights(sample_weight, len(oracle.frame))
    kept = np.flatnonzero(weights)
    frame = oracle.frame.iloc[kept]
    schema, values = Schema.read(frame, oracle.is_named, _unusable_columns(frame))
    real_answers = _join([_take(oracle.answers(None, with_probabilities), kept)], is_numeric)

    if n_queries is None:
        n_queries = _default_n_queries(frame)
    if _is_constant(real_answers) and not _is_rare_risk(real_answers):
        n_queries = 0
    origins = spread_origins(len(frame), n_queries, rng)
    batches = [real_answers]
    if n_queries and not control.should_stop():
        queries = make_queries(schema, values, origins, rng)
        rows = schema.write(frame, values, origins, queries).reset_index(drop=True)
        values = np.hstack([values, queries])
        for start in range(0, n_queries, _QUERIES_AT_ONCE):
            if control.should_stop():
                break
            batch = rows.iloc[start : start + _QUERIES_AT_ONCE]
            batches.append(oracle.answers(batch, with_probabilities))

    answers = _join(batches, is_numeric)
    n_answered = len(answers.targets)
    return TransferSet(
        oracle,
        schema,
        values[:, :n_answered],
        answers,
        _with_query_weights(weights[kept], origins[: n_answered - len(frame)]),
        count_rows(sample_weight, len(oracle.frame))[kept],
        is_numeric,
    )


def _default_n_queries(frame: pd.DataFrame) -> int:
    n_rows, n_columns = frame.shape
    enough_rows = min(_ENOUGH_ROWS, _ENOUGH_CELLS // n_columns)
    return max(enough_rows - n_rows, 0)


def _with_query_weights(weights: Floats, origins: Integers) -> Floats:
    """Give each query the weight of the row that it started from, or less if there are many."""
    most_query_weight = (1 - _REAL_SHARE) / _REAL_SHARE * len(weights)
    discount = min(1, most_query_weight / max(len(origins), 1))
    return np.append(weights, discount * weights[origins])


def _unusable_columns(frame: pd.DataFrame) -> list[int]:
    """Find the columns that a pipeline can read and rules cannot, such as dates."""
    positions = []
    for position, (name, cells) in enumerate(frame.items()):
        reason = unusable_reason(cells)
        if reason:
            warnings.warn(f"The rules leave out {name!r}, which {reason}.", stacklevel=6)
            positions.append(position)
    return positions


def _take(answers: Answers, rows: Integers) -> Answers:
    if answers.probabilities is None:
        return Answers(answers.targets[rows])
    return Answers(answers.targets[rows], answers.probabilities.iloc[rows])


def _join(batches: list[Answers], is_numeric: bool) -> Answers:
    """Join batches of answers, and check that they are numbers, or classes."""
    targets = np.concatenate([batch.targets for batch in batches])
    if is_numeric:
        return Answers(check_numbers(targets, len(targets)))
    targets = check_targets(targets, len(targets))
    if any(batch.probabilities is None for batch in batches):
        return Answers(targets)
    return Answers(targets, pd.concat([batch.probabilities for batch in batches]))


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
