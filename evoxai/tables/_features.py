"""Encoded columns as the scaled, gap-free inputs that neurons need."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from evoxai._core.types import Floats
from evoxai.tables._schema import Schema
from evoxai.tables._training import TrainingSet

_MAX_INDICATORS = 32  # per column; rarer categories act like unseen ones
_CLIP = 1e3  # keeps a wild value at predict time finite in float32


@dataclass(frozen=True)
class Feature:
    """One input: a column's number, a test for one category, or a test for a gap.

    ``value`` is the number that stands in for a gap, or the code of the category.
    """

    column: int
    kind: Literal["number", "category", "missing"]
    value: float = 0.0
    offset: float = 0.0
    scale: float = 1.0

    def compute(self, cells: Floats) -> Floats:
        """Turn an encoded column into this input."""
        if self.kind == "number":
            raw = np.where(np.isnan(cells), self.value, cells)
        else:
            raw = np.isnan(cells) if self.kind == "missing" else cells == self.value
        return np.clip((raw - self.offset) / self.scale, -_CLIP, _CLIP)

    def describe(self, schema: Schema) -> str:
        """Name the input in the user's words."""
        column = schema.columns[self.column]
        if self.kind == "category":
            return f"{column.name} is {column.decode([int(self.value)])[0]}"
        return f"{column.name} is missing" if self.kind == "missing" else column.name


@dataclass(frozen=True)
class FeatureMap:
    """All inputs of a model. Constant columns give none."""

    features: tuple[Feature, ...]

    @classmethod
    def fit(cls, data: TrainingSet, scaling: Literal["standard", "unit"]) -> Self:
        """Choose inputs, with numbers standardised or scaled to [0, 1]."""
        features = []
        for index, (column, cells) in enumerate(zip(data.schema.columns, data.values, strict=True)):
            present = cells[~np.isnan(cells)]
            if 0 < len(present) < len(cells):
                features.append(Feature(index, "missing"))
            if not len(present) or present.min() == present.max():
                continue
            if column.categories is not None:
                counts = np.bincount(present.astype(int))
                codes = np.sort(np.argsort(-counts, kind="stable")[:_MAX_INDICATORS])
                is_flag = len(codes) == 2 and len(present) == len(cells)
                features += [Feature(index, "category", float(c)) for c in codes[int(is_flag) :]]
            else:
                if scaling == "standard":
                    offset, scale = present.mean(), present.std()
                else:
                    offset, scale = present.min(), np.ptp(present)
                numbers = map(float, (np.median(present), offset, scale))
                features.append(Feature(index, "number", *numbers))
        return cls(tuple(features))

    def __len__(self) -> int:
        return len(self.features)

    def transform(self, values: Floats, dtype: type = np.float64) -> Floats:
        """Return the inputs for encoded rows, with the shape (inputs, rows)."""
        inputs: Floats = np.empty((len(self), values.shape[1]), dtype)
        for row, feature in zip(inputs, self.features, strict=True):
            row[:] = feature.compute(values[feature.column])
        return inputs
