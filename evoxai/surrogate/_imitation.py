"""What a surrogate learns from: the black box's answers on real rows and on queries."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from evoxai._core.control import SearchControl
from evoxai._core.types import ClassWeight, Floats, Table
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

_ENOUGH_ROWS = 12_000  # Agreement is then known to about a condition's price.
_ENOUGH_CELLS = 2_400_000  # A very wide table gets fewer, or making them would outlast the search.
_MAX_ASKED_ROWS = 250_000  # No learner reads more.
_QUERIES_AT_ONCE = 2_000  # A slow model still lets the fit stop promptly.
_REAL_SHARE = 0.3  # The real rows keep at least this much of the weight.


def rows_to_ask(X: Table, sample_weight: ArrayLike | None) -> tuple[Table, ArrayLike | None]:
    """Cut a huge table down to as many rows as the learners read, and as the weights allow."""
    if (n_rows := len(as_frame(X))) <= _MAX_ASKED_ROWS or sample_weight is not None:
        return X, sample_weight
    rows = np.sort(np.random.default_rng(n_rows).choice(n_rows, _MAX_ASKED_ROWS, replace=False))
    return _safe_indexing(X, rows), None


def imitation_set(
    oracle: Oracle,
    n_queries: int | None,
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight,
    *,
    is_numeric: bool,
    with_probabilities: bool,
    rng: np.random.Generator,
    control: SearchControl,
) -> TrainingSet:
    """Ask the black box about every row, and about as many queries as the budget allows."""
    weights = check_weights(sample_weight, len(oracle.frame))
    kept = slice(None) if weights.all() else np.flatnonzero(weights)
    frame, weights = oracle.frame.iloc[kept], weights[kept]
    schema, values = Schema.read(frame, oracle.is_named, _unusable_columns(frame))
    targets, shares = oracle.answers(None, with_probabilities)
    parts = [Answers(targets[kept], None if shares is None else shares.iloc[kept])]
    check = check_numbers if is_numeric else check_targets
    is_constant = len(pd.unique(check(parts[0].targets, len(frame)))) == 1
    # A rare risk may never be the answer, and its probability is still worth imitating.
    is_rare_risk = (
        is_constant and with_probabilities and shares is not None and shares.shape[1] == 2
    )

    if n_queries is None:
        n_queries = max(min(_ENOUGH_ROWS, _ENOUGH_CELLS // frame.shape[1]) - len(frame), 0)
    origins = spread_origins(len(frame), 0 if is_constant and not is_rare_risk else n_queries, rng)
    if len(origins) and not control.should_stop():
        queries = make_queries(schema, values, origins, rng)
        rows = schema.write(frame, values, origins, queries).reset_index(drop=True)
        for start in range(0, len(rows), _QUERIES_AT_ONCE):
            if not control.should_stop():
                batch = rows.iloc[start : start + _QUERIES_AT_ONCE]
                parts.append(oracle.answers(batch, with_probabilities))
        values = np.hstack([values, queries[:, : sum(len(part.targets) for part in parts[1:])]])
    origins = origins[: values.shape[1] - len(frame)]

    targets = check(np.concatenate([part.targets for part in parts]), values.shape[1])
    discount = min(1, (1 - _REAL_SHARE) / _REAL_SHARE * len(frame) / max(len(origins), 1))
    weights = combine_weights(
        targets, np.append(weights, discount * weights[origins]), class_weight
    )
    classes, labels = split_targets(targets, is_numeric)
    if is_rare_risk and shares is not None:
        classes = np.sort(np.array(shares.columns.tolist()))
        labels = np.searchsorted(classes, targets)
    counts = count_rows(sample_weight, len(oracle.frame))[kept]
    data = TrainingSet(
        schema,
        classes,
        values,
        labels,
        weights,
        counts=np.append(counts, np.ones(len(origins))),
        real_counts=np.append(counts, np.zeros(len(origins))),
        numbers=targets if is_numeric else None,
        is_imitation=True,
    )
    if with_probabilities:
        data = replace(data, probabilities=_probabilities(parts, data))
    return data if weights.all() else data.take(np.flatnonzero(weights))


def _unusable_columns(frame: pd.DataFrame) -> list[int]:
    """Find the columns that a pipeline can read and rules cannot, such as dates."""
    places = []
    for place, (name, cells) in enumerate(frame.items()):
        if reason := unusable_reason(cells):
            warnings.warn(f"The rules leave out {name!r}, which {reason}.", stacklevel=6)
            places.append(place)
    return places


def _probabilities(parts: list[Answers], data: TrainingSet) -> Floats | None:
    """Join the probabilities of the classes that the black box ever answers."""
    if any(part.probabilities is None for part in parts) or data.task.is_regression:
        return None
    table = pd.concat([part.probabilities for part in parts])
    shares = table.reindex(columns=data.classes, fill_value=0).to_numpy(float).T + 1e-12
    return shares / shares.sum(axis=0)
