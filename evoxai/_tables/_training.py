"""Encoded training rows with their targets and weights."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Booleans, ClassWeight, Floats, Integers, Labels, Table
from evoxai._tables._frames import as_frame, has_names
from evoxai._tables._schema import Schema
from evoxai._tables._targets import check_numbers, check_targets, check_weights, combine_weights
from evoxai._tables._task import Task

_MAX_ROWS_TO_MERGE = 50_000  # Sorting more would cost as much as searching a sample does.
_ADDITIVE = ("weights", "counts", "real_counts")
_PER_ROW = ("values", "labels", "probabilities", "numbers", *_ADDITIVE)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a search learns from. Equal rows are merged, so ``len`` is not the sample size.

    Attributes
    ----------
    classes : ndarray
        Empty if the target is a number.
    values : ndarray of shape (columns, rows)
    labels : ndarray
        Positions in ``classes``; all 0 if the target is a number.
    counts : ndarray
        How many rows each one stands for. Whole-number sample weights count as repeated rows.
    real_counts : ndarray
        How many of the user's own rows each stands for, in a sample too; 0 if it is made up.
    probabilities : ndarray of shape (classes, rows), optional
        A softer target than ``labels``, for learners that can use one.
    numbers : ndarray, optional
        A regressor's target.
    is_imitation : bool
        Whether the targets are a model's answers, and so free of noise.
    cutoff : float
        For two classes, the probability of the second from which it is the label.
    """

    schema: Schema
    classes: Labels
    values: Floats
    labels: Integers
    weights: Floats
    counts: Floats
    real_counts: Floats
    probabilities: Floats | None = None
    numbers: Floats | None = None
    is_imitation: bool = False
    cutoff: float = 0.5

    @classmethod
    def build(
        cls,
        X: Table,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        *,
        is_numeric: bool = False,
    ) -> Self:
        """Check and encode a user's table. Rows without weight are dropped."""
        frame = as_frame(X)
        targets = (check_numbers if is_numeric else check_targets)(y, len(frame))
        weights = combine_weights(targets, sample_weight, class_weight)
        kept = slice(None) if weights.all() else weights > 0
        schema, values = Schema.read(frame.iloc[kept], has_names(X))
        classes, labels = split_targets(targets, is_numeric)
        counts = count_rows(sample_weight, len(frame))[kept]
        data = cls(schema, classes, values, labels[kept], weights[kept], counts, counts)
        return replace(data, numbers=targets[kept] if is_numeric else None).merged()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def task(self) -> Task:
        """The kind of target."""
        return Task.of(self.classes)

    @property
    def sample_size(self) -> float:
        """The number of rows before merging, made-up ones included."""
        return float(self.counts.sum())

    @property
    def is_real(self) -> Booleans:
        """False for made-up rows."""
        return self.real_counts > 0

    @property
    def class_totals(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(float)

    def take(self, rows: Integers) -> Self:
        """Keep some rows."""
        arrays = {name: getattr(self, name) for name in _PER_ROW}
        return replace(self, **{n: a.take(rows, -1) for n, a in arrays.items() if a is not None})

    def without(self, columns: Iterable[int]) -> Self:
        """Blank some columns, so that no learner can use them."""
        if not (blank := list(columns)):
            return self
        values = self.values.copy()
        values[blank] = np.nan
        return replace(self, values=values)

    def merged(self) -> Self:
        """Sort rows and merge equal ones, so that their order and repetition change nothing."""
        if len(self) > _MAX_ROWS_TO_MERGE:
            return self
        target = self.labels if self.numbers is None else self.numbers
        rows = np.ascontiguousarray(np.vstack([self.values, target, self.is_real]).T)
        as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
        sums = {name: np.bincount(group, getattr(self, name)) for name in _ADDITIVE}
        return replace(self.take(first), **sums)  # type: ignore[arg-type]

    def sample(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Draw about ``max_rows``. Rare classes get extra rows; every class keeps its weight."""
        if len(self) <= max_rows:
            return self
        groups = self._shuffled_classes(rng)
        least = max(max_rows // (5 * len(groups)), 2)
        drawn = [rows[: max(len(rows) * max_rows // len(self), least)] for rows in groups]
        sample = self.take(np.sort(np.concatenate(drawn)))
        scale = self.class_totals[sample.labels] / sample.class_totals[sample.labels]
        sample = replace(sample, weights=sample.weights * scale)
        sample = replace(sample, real_counts=sample.real_counts * scale)
        return sample.merged() if len(self) > _MAX_ROWS_TO_MERGE else sample

    def split(self, share: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """Hold out a share of each class. A table too small for that serves as both parts.

        The copies of a merged row are dealt to both parts, as they would be if it were repeated.
        """
        held = np.zeros(len(self))
        for rows in self._shuffled_classes(rng):
            held[rows] = np.diff(np.floor(share * np.cumsum(self.counts[rows])), prepend=0)
        if not held.any():
            return self, self
        return self._recounted(self.counts - held), self._recounted(held)

    def _recounted(self, counts: Floats) -> Self:
        share = counts / self.counts
        part = replace(self, weights=self.weights * share, real_counts=self.real_counts * share)
        return replace(part, counts=counts).take(np.flatnonzero(counts))

    def _shuffled_classes(self, rng: np.random.Generator) -> list[Integers]:
        labels = range(max(len(self.classes), 1))
        return [rng.permutation(np.flatnonzero(self.labels == label)) for label in labels]


def split_targets(targets: Labels, is_numeric: bool) -> tuple[Labels, Integers]:
    """Return the sorted classes, and each row's position among them."""
    if is_numeric:
        return np.empty(0), np.zeros(len(targets), np.int64)
    classes = np.sort(pd.unique(targets)).astype(targets.dtype)  # Faster than sorting every row.
    return classes, np.searchsorted(classes, targets)


def count_rows(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return how many rows each one stands for: its weight, if all weights are whole numbers."""
    weights = check_weights(sample_weight, n_rows)
    return weights if (np.floor(weights) == weights).all() else np.ones(n_rows)
