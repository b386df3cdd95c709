"""The rows that a black box is asked about: the real ones, and made-up queries near them.

Asking about made-up rows follows Craven and Shavlik, "Extracting tree-structured representations
of trained networks" (1996).
"""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import _safe_indexing

from evoxai import _learning
from evoxai._core.settings import check_count, draw_seed, make_generator
from evoxai._core.types import Floats, Integers, Seed, Table
from evoxai._tables import (
    Schema,
    as_frame,
    check_weights,
    count_rows,
    has_names,
    like,
    unusable_reason,
)

_ENOUGH_ROWS = 12_000  # Agreement is then known to about the penalty of one condition.
_ENOUGH_CELLS = 2_400_000  # A very wide table gets fewer, or making them would outlast the search.
_MAX_ASKED_ROWS = 250_000  # No learner reads more.
_MAX_QUERIES = 1_000_000
_REAL_SHARE = 0.3  # The real rows keep at least this much of the weight.


def make_queries(X: Table, n_queries: int | None = None, random_state: Seed = None) -> Any:
    """Make up rows near the real ones, for a black box to answer.

    They keep the table's ranges, whole numbers, categories, missing values and correlations.
    A surrogate with the same table, ``n_queries`` and seed asks about exactly these.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_columns)
    n_queries : int, optional
        How many. By default, as many as bring the table to 12,000 rows.
    random_state : int, optional
        The seed.

    Returns
    -------
    table of shape (n_queries, n_columns)
        Of the same kind as ``X``, with its dtypes. It holds the queries alone.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> make_queries(load_iris().data, 500, random_state=0).shape
    (500, 4)
    """
    check_n_queries(n_queries)
    X = rows_to_ask(X, None)
    rng = Streams.of(random_state).queries
    questions = Questions.draw(as_frame(X), has_names(X), None, n_queries, rng)
    return like(X, questions.queries)


class Streams(NamedTuple):
    """A generator for each step, so that one step's result does not depend on who ran the rest."""

    black_box: np.random.Generator
    queries: np.random.Generator
    learner: np.random.Generator

    @classmethod
    def of(cls, random_state: Seed) -> Self:
        """Derive them all from a surrogate's seed."""
        seed = draw_seed(make_generator(random_state))
        return cls(*np.random.default_rng(seed).spawn(len(cls._fields)))


@dataclass(frozen=True, eq=False)
class Questions:
    """The real rows that have weight, and the queries.

    Attributes
    ----------
    values : ndarray of shape (columns, rows)
        The encoded real rows, then the encoded queries.
    kept : ndarray
        The positions of the real rows in the user's table.
    real_weights, real_counts : ndarray
        For each real row, its weight and how many rows it stands for.
    origins : ndarray
        For each query, the real row that it started from.
    """

    schema: Schema
    values: Floats
    kept: Integers
    real_weights: Floats
    real_counts: Floats
    queries: pd.DataFrame
    origins: Integers

    @classmethod
    def draw(
        cls,
        frame: pd.DataFrame,
        is_named: bool,
        sample_weight: ArrayLike | None,
        n_queries: int | None,
        rng: np.random.Generator,
        unread: Collection[Any] = (),
    ) -> Self:
        """Encode a table and make its queries. The black box ignores the columns ``unread``."""
        weights = check_weights(sample_weight, len(frame))
        counts = count_rows(sample_weight, len(frame))
        kept = np.flatnonzero(weights)
        real = frame.iloc[kept]
        schema, values = Schema.read(real, is_named, _left_out_columns(real, unread))

        if n_queries is None:
            n_queries = _default_n_queries(real)
        origins = _learning.spread_origins(len(real), n_queries, rng)
        queries = real.iloc[:0]
        if n_queries > 0:
            encoded = _learning.make_queries(schema, values, origins, rng)
            queries = schema.write(real, values, origins, encoded).reset_index(drop=True)
            values = np.hstack([values, encoded])
        return cls(schema, values, kept, weights[kept], counts[kept], queries, origins)

    def weights(self, n_queries: int) -> Floats:
        """Weigh the real rows and the first queries: each as its origin, or less if many."""
        most_query_weight = (1 - _REAL_SHARE) / _REAL_SHARE * len(self.kept)
        discount = min(1, most_query_weight / max(n_queries, 1))
        query_weights = discount * self.real_weights[self.origins[:n_queries]]
        return np.append(self.real_weights, query_weights)


def check_n_queries(n_queries: int | None) -> None:
    """Refuse an impossible number of queries."""
    if n_queries is not None:
        check_count("n_queries", n_queries, least=0, most=_MAX_QUERIES)


def rows_to_ask(X: Table, sample_weight: ArrayLike | None) -> Table:
    """Cut a huge table down to as many rows as the learners read, unless its rows have weights."""
    n_rows = len(as_frame(X))
    if n_rows <= _MAX_ASKED_ROWS or sample_weight is not None:
        return X
    rows = np.random.default_rng(n_rows).choice(n_rows, _MAX_ASKED_ROWS, replace=False)
    return _safe_indexing(X, np.sort(rows))


def _default_n_queries(frame: pd.DataFrame) -> int:
    n_rows, n_columns = frame.shape
    enough_rows = min(_ENOUGH_ROWS, _ENOUGH_CELLS // n_columns)
    return max(enough_rows - n_rows, 0)


def _left_out_columns(frame: pd.DataFrame, unread: Collection[Any]) -> list[int]:
    """Find the columns that rules cannot read, such as dates, or that would mislead in them."""
    positions = []
    for position, (name, cells) in enumerate(frame.items()):
        reason = unusable_reason(cells)
        if name in unread:
            reason = "the black box does not read"
        if reason:
            warnings.warn(f"The rules leave out {name!r}, which {reason}.", stacklevel=7)
            positions.append(position)
    return positions
