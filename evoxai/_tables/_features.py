"""Encoded columns as the scaled, gap-free inputs that neurons need."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from evoxai._core.records import Record, finite, position_of, require
from evoxai._core.types import Floats
from evoxai._tables._schema import Schema
from evoxai._tables._training import TrainingSet

Scaling: TypeAlias = Literal["standard", "range", "rank"]

_MAX_INDICATORS = 32  # per column; rarer categories act like unseen ones
_LINEAR_SPREADS = 2  # interquartile ranges from the median within which scaling is linear
_TAIL_LEVELS = np.arange(-8.0, 9.0)
_N_RANKS = 17  # quantiles: enough to even out a skewed column, and few to store
_LARGEST = 1e150  # Squares must stay finite.


@dataclass(frozen=True)
class Feature:
    """One input: a column's number, a test for one category, or a test for a gap.

    ``value`` is the number that stands in for a gap, or the code of the category. A number is
    scaled along the straight lines from ``points`` in its own units to their ``levels``, and stays
    level beyond them.
    """

    column: int
    kind: Literal["number", "category", "missing"]
    value: float = 0.0
    points: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()

    def compute(self, cells: Floats) -> Floats:
        """Turn an encoded column into this input."""
        if self.kind == "number":
            return np.interp(np.where(np.isnan(cells), self.value, cells), self.points, self.levels)
        return (np.isnan(cells) if self.kind == "missing" else cells == self.value).astype(float)

    def in_units(self, level: float) -> float:
        """Undo the scaling of a number."""
        return float(np.interp(level, self.levels, self.points))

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
    def fit(cls, data: TrainingSet, scaling: Scaling) -> Self:
        """Choose the inputs and their scaling."""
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
                points, levels = (tuple(line.tolist()) for line in _scale(present, scaling))
                features.append(Feature(index, "number", float(np.median(present)), points, levels))
        return cls(tuple(features))

    def to_records(self, schema: Schema) -> list[Record]:
        """Return the stored form."""
        return [
            {"column": schema.columns[f.column].name, "kind": f.kind, "value": f.value}
            | {"points": f.points, "levels": f.levels}
            for f in self.features
        ]

    @classmethod
    def from_records(cls, records: list[Record], schema: Schema) -> Self:
        """Read the stored form."""
        features, names = [], schema.names
        for record in records:
            points, levels = (tuple(map(finite, record[part])) for part in ("points", "levels"))
            kind, column = record["kind"], position_of(names, record["column"])
            position_of(("number", "category", "missing"), kind)
            require(len(points) == len(levels) >= (kind == "number"), "a scaling is incomplete")
            features.append(Feature(column, kind, finite(record["value"]), points, levels))
        return cls(tuple(features))

    def __len__(self) -> int:
        return len(self.features)

    def transform(self, values: Floats, dtype: type = np.float64) -> Floats:
        """Return the inputs for encoded rows, with the shape (inputs, rows)."""
        inputs: Floats = np.empty((len(self), values.shape[1]), dtype)
        for row, feature in zip(inputs, self.features, strict=True):
            row[:] = feature.compute(values[feature.column])
        return inputs


def _scale(numbers: Floats, scaling: Scaling) -> tuple[Floats, Floats]:
    """Standardise, or map to [0, 1]: by the range, or half by range and half by rank.

    A long tail would crowd the other values together. So standardising shortens it first, about
    as a logarithm does, and ranks spread the crowd out.
    """
    numbers = numbers.clip(-_LARGEST, _LARGEST)
    if scaling == "standard":
        low, median, high = np.quantile(numbers, [0.25, 0.5, 0.75])
        reach = _LINEAR_SPREADS * (high - low or numbers.std())
        points = median + reach * np.sinh(_TAIL_LEVELS)
        tamed = np.interp(numbers, points, _TAIL_LEVELS)
        return points, (_TAIL_LEVELS - tamed.mean()) / tamed.std()
    ordered = np.sort(numbers)
    n_points = _N_RANKS if scaling == "rank" else 2
    points = np.unique(np.quantile(ordered, np.linspace(0, 1, n_points), method="nearest"))
    ranks = np.searchsorted(ordered, points) + np.searchsorted(ordered, points, side="right")
    return points, ((points - points[0]) / np.ptp(points) + (ranks - ranks[0]) / np.ptp(ranks)) / 2
