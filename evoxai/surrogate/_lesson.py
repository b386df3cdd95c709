"""What a surrogate learns from: the black box's answers on real rows and on queries."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.control import SearchControl
from evoxai._core.types import ClassWeight, Floats, Labels, Table
from evoxai.surrogate._black_box import BlackBox, ask
from evoxai.surrogate._queries import make_queries
from evoxai.tables._schema import as_frame
from evoxai.tables._training import check_targets, combine_weights

_ENOUGH_ROWS = 12_000
_QUERIES_AT_ONCE = 1_000  # A slow model still lets the fit stop promptly.
_REAL_SHARE = 0.3  # The real rows keep at least this much of the weight.


class Lesson(NamedTuple):
    """Rows, answers and weights. The real rows come first, with ``real_weights`` as given."""

    table: Table
    answers: Labels
    weights: Floats
    real_weights: Floats


def prepare_lesson(
    model: BlackBox,
    X: Table,
    n_queries: int | None,
    sample_weight: ArrayLike | None,
    class_weight: ClassWeight,
    rng: np.random.Generator,
    control: SearchControl,
) -> Lesson:
    """Ask the black box about every row and about as many queries as the budget allows."""
    frame = as_frame(X)
    answers = check_targets(ask(model, X), len(frame))
    real_weights = combine_weights(answers, sample_weight, class_weight)
    budget = max(_ENOUGH_ROWS - len(frame), 0) if n_queries is None else n_queries
    if budget == 0 or len(pd.unique(answers)) == 1:
        return Lesson(X, answers, real_weights, real_weights)

    kept = np.flatnonzero(real_weights)
    origins = np.resize(rng.permutation(len(kept)), budget)
    queries = make_queries(frame.iloc[kept], origins, rng)
    all_answers = [answers]
    for start in range(0, budget, _QUERIES_AT_ONCE):
        if control.should_stop():
            break
        batch = _like(X, queries.iloc[start : start + _QUERIES_AT_ONCE])
        all_answers.append(ask(model, batch))

    table = pd.concat([frame, queries], ignore_index=True).iloc[: sum(map(len, all_answers))]
    answers = check_targets(np.concatenate(all_answers), len(table))
    n_asked = len(table) - len(frame)
    row_weights = combine_weights(all_answers[0], sample_weight, None)
    discount = min(1, (1 - _REAL_SHARE) / _REAL_SHARE * len(kept) / max(n_asked, 1))
    weights = np.append(row_weights, discount * row_weights[kept[origins[:n_asked]]])
    weights = combine_weights(answers, weights, class_weight)
    return Lesson(_like(X, table), answers, weights, real_weights)


def _like(X: Table, frame: pd.DataFrame) -> Table:
    if isinstance(X, pd.DataFrame):
        return frame
    return frame.to_numpy(dtype=X.dtype if isinstance(X, np.ndarray) else object)
