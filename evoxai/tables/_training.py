"""Encoded training rows with their classes and weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import ClassWeight, Floats, Integers, Labels, Table
from evoxai.tables._limits import MAX_CLASSES
from evoxai.tables._schema import Schema, as_frame

_MAX_ROWS_TO_MERGE = 50_000


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a search learns from. ``values`` has the shape (columns, rows)."""

    schema: Schema
    classes: Labels
    values: Floats
    labels: Integers
    weights: Floats

    @classmethod
    def build(
        cls, X: Table, y: ArrayLike, sample_weight: ArrayLike | None, class_weight: ClassWeight
    ) -> Self:
        """Check and encode a user's table. Rows without weight are dropped."""
        frame = as_frame(X)
        targets = check_targets(y, len(frame))
        weights = combine_weights(targets, sample_weight, class_weight)
        classes, labels = np.unique(targets, return_inverse=True)
        if not weights.all():
            frame, labels, weights = frame[weights > 0], labels[weights > 0], weights[weights > 0]
        schema = Schema.infer(frame, named=isinstance(X, pd.DataFrame))
        data = cls(schema, classes, schema.encode(frame), labels, weights)
        return data._merged() if len(data) <= _MAX_ROWS_TO_MERGE else data

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_totals(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(float)

    @property
    def balance(self) -> float:
        """1 until a class holds 75% of the weight, then falling to 0 as it takes all of it."""
        totals = self.class_totals
        return float(min(1, (1 - totals.max() / totals.sum()) / 0.25))

    def take(self, rows: Integers) -> Self:
        """Keep some rows."""
        values = self.values.take(rows, axis=1)
        return replace(self, values=values, labels=self.labels[rows], weights=self.weights[rows])

    def _merged(self) -> Self:
        """Sort rows and merge equal ones, so that their order and repetition change nothing."""
        rows = np.ascontiguousarray(np.vstack([self.values, self.labels]).T)
        as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
        _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
        return replace(self.take(first), weights=np.bincount(group, self.weights).astype(float))

    def sample(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Draw about ``max_rows``. Rare classes get extra rows; every class keeps its weight."""
        if len(self) <= max_rows:
            return self
        counts = np.bincount(self.labels, minlength=len(self.classes))
        least = max(max_rows // (5 * len(counts)), 2)
        quotas = np.maximum(counts * max_rows // len(self), least)
        groups = zip(self._shuffled_classes(rng), quotas, strict=True)
        sample = self.take(np.concatenate([rows[:quota] for rows, quota in groups]))
        scale = self.class_totals[sample.labels] / sample.class_totals[sample.labels]
        return replace(sample, weights=sample.weights * scale)

    def split(self, share: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """Hold out a share of each class. A table too small for that serves as both parts."""
        held = [rows[: int(share * len(rows))] for rows in self._shuffled_classes(rng)]
        held_out = np.concatenate(held)
        if not len(held_out):
            return self, self
        return self.take(np.setdiff1d(np.arange(len(self)), held_out)), self.take(held_out)

    def _shuffled_classes(self, rng: np.random.Generator) -> list[Integers]:
        return [rng.permutation(np.flatnonzero(self.labels == c)) for c in range(len(self.classes))]


def check_targets(y: ArrayLike | None, n_rows: int) -> Labels:
    """Return class labels as an array, or say why they are not class labels."""
    from sklearn.utils import assert_all_finite, column_or_1d  # Too slow for `evoxai predict`.

    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    if isinstance(y, pd.Series) and not y.hasnans:
        y = np.asarray(y)  # scikit-learn would turn nullable integers and booleans into floats.
    targets = column_or_1d(y, warn=True)
    if len(targets) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(targets)}: the lengths must match.")
    if (gaps := pd.isna(targets)).any():
        raise ValueError(f"The target is missing (NaN) in {gaps.sum()} of the rows; drop them.")
    if targets.dtype == object:
        kind = pd.api.types.infer_dtype(targets)
        if kind in {"integer", "floating", "mixed-integer-float", "boolean"}:
            targets = np.array(targets.tolist())
        elif kind != "string":
            raise ValueError("Unknown label type: labels must be all text or all numbers.")
    n_classes = len(pd.unique(targets))
    if targets.dtype.kind == "f":
        assert_all_finite(targets, input_name="y")
        # A few repeated fractions, such as grades 0.5 and 1.5, are classes too.
        if (targets % 1).any() and n_classes > min(10, len(targets) / 5):
            raise ValueError(
                f"The target is continuous ({n_classes:,} different numbers, with fractions), and "
                "evoxai only classifies. Cut it into classes first."
            )
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The target has {n_classes:,} classes; the limit is {MAX_CLASSES}. If it is a "
            "continuous quantity, cut it into classes first."
        )
    return targets


def combine_weights(
    targets: Labels, sample_weight: ArrayLike | None, class_weight: ClassWeight
) -> Floats:
    """Multiply the rows' weights by their classes' weights."""
    weights = np.ones(len(targets)) if sample_weight is None else np.array(sample_weight, float)
    if weights.shape != targets.shape:
        raise ValueError(f"sample_weight has shape {weights.shape}, not {targets.shape}.")
    classes, labels = np.unique(targets, return_inverse=True)
    if isinstance(class_weight, dict):
        unknown = [label for label in class_weight if label not in classes.tolist()]
        # A fold may lack a class, so an extra name is a mistake only beside a class left out.
        if unknown and not all(label in class_weight for label in classes.tolist()):
            raise ValueError(f"class_weight names {unknown}; the classes are {classes.tolist()}.")
        weights *= np.array([class_weight.get(label, 1.0) for label in classes.tolist()])[labels]
    elif class_weight == "balanced":
        totals = np.bincount(labels, weights)
        weights *= (totals.mean() / np.where(totals > 0, totals, 1))[labels]
    elif class_weight is not None:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every row's weight is zero.")
    return weights
