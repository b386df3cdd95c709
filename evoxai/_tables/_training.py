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
_RARE_CLASS_DIVISOR = 5  # In a sample, a class gets at least a fifth of an equal share of the rows.
_PER_ROW = ("values", "labels", "probabilities", "numbers", "weights", "counts", "real_counts")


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
        if is_numeric:
            targets = check_numbers(y, len(frame))
        else:
            targets = check_targets(y, len(frame))
        weights = combine_weights(targets, sample_weight, class_weight)
        kept: slice | Booleans = weights > 0
        if weights.all():
            kept = slice(None)  # A slice copies no rows.
        schema, values = Schema.read(frame.iloc[kept], has_names(X))
        classes, labels = split_targets(targets, is_numeric)
        counts = count_rows(sample_weight, len(frame))[kept]
        data = cls(schema, classes, values, labels[kept], weights[kept], counts, real_counts=counts)
        if is_numeric:
            data = replace(data, numbers=targets[kept])
        return data.merged()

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
    def effective_size(self) -> float:
        """The number of equally weighted rows that would tell as much (Kish, 1965)."""
        shares = self.weights / self.weights.sum()
        return float(1 / (shares**2 / self.counts).sum())

    @property
    def targets(self) -> Labels:
        """Each row's number, or its class."""
        if self.numbers is not None:
            return self.numbers
        return self.classes[self.labels]

    @property
    def real_class_counts(self) -> Floats:
        """The number of the user's own rows in each class."""
        return np.bincount(self.labels, self.real_counts, len(self.classes)).astype(float)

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
        taken = {}
        for name in _PER_ROW:
            array = getattr(self, name)
            if array is not None:
                taken[name] = array.take(rows, axis=-1)
        return replace(self, **taken)

    def without(self, columns: Iterable[int]) -> Self:
        """Blank some columns, so that no learner can use them."""
        blanked = list(columns)
        if not blanked:
            return self
        values = self.values.copy()
        values[blanked] = np.nan
        return replace(self, values=values)

    def merged(self) -> Self:
        """Sort rows and merge equal ones, so that their order and repetition change nothing."""
        if len(self) > _MAX_ROWS_TO_MERGE:
            return self
        target = self.labels if self.numbers is None else self.numbers
        rows = np.ascontiguousarray(np.vstack([self.values, target, self.is_real]).T)
        # As bytes, rows sort quickly, and missing values are equal.
        row_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, first_rows, groups = np.unique(row_bytes, return_index=True, return_inverse=True)
        return replace(
            self.take(first_rows),
            weights=np.bincount(groups, self.weights).astype(float),
            counts=np.bincount(groups, self.counts).astype(float),
            real_counts=np.bincount(groups, self.real_counts).astype(float),
        )

    def sample(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Draw about ``max_rows``. Rare classes get extra rows; every class keeps its weight."""
        if len(self) <= max_rows:
            return self
        rows_by_class = self._shuffled_classes(rng)
        least = max(max_rows // (_RARE_CLASS_DIVISOR * len(rows_by_class)), 2)
        drawn = []
        for rows in rows_by_class:
            proportional = len(rows) * max_rows // len(self)
            drawn.append(rows[: max(proportional, least)])
        sample = self.take(np.sort(np.concatenate(drawn)))
        scale = self.class_totals[sample.labels] / sample.class_totals[sample.labels]
        sample = replace(
            sample, weights=sample.weights * scale, real_counts=sample.real_counts * scale
        )
        if len(self) > _MAX_ROWS_TO_MERGE:  # The whole was too large to merge.
            return sample.merged()
        return sample

    def split(self, share: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """Hold out a share of each class. A table too small for that serves as both parts.

        The copies of a merged row are dealt to both parts, as they would be if it were repeated.
        """
        held_counts = np.zeros(len(self))
        for rows in self._shuffled_classes(rng):
            held_so_far = np.floor(share * np.cumsum(self.counts[rows]))
            held_counts[rows] = np.diff(held_so_far, prepend=0)
        if not held_counts.any():
            return self, self
        return self._recounted(self.counts - held_counts), self._recounted(held_counts)

    def _recounted(self, counts: Floats) -> Self:
        share = counts / self.counts
        part = replace(
            self, counts=counts, weights=self.weights * share, real_counts=self.real_counts * share
        )
        return part.take(np.flatnonzero(counts))

    def _shuffled_classes(self, rng: np.random.Generator) -> list[Integers]:
        """Return each class's rows in a random order. A number's rows are one class."""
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
    if (np.floor(weights) == weights).all():
        return weights
    return np.ones(n_rows)
