"""The features of a table for a sparse network, which may be small enough to read."""

import math
from dataclasses import replace

import numpy as np

from evoxai._tables import Feature, FeatureMap, TrainingSet

_STRAY_SHARE = 0.002  # So few values at either end are not worth a bend in a printed scaling.
_SHORT_TAIL = 1.5  # Nor is a tail that ends within this many times the reach of the straight part.
# Among a thousand categories without effect, one is this far from the mean once in 2,000 tables.
_CLEAR_DEVIATIONS = 5
_COMMON_SHARE = 0.1  # A category this common has rows enough to pay for its weight's decay.


def simplify_scaling(features: FeatureMap, data: TrainingSet) -> FeatureMap:
    """Cut each scaling to the rows' range. Without long tails, it is then one straight line."""
    return FeatureMap(tuple(_trimmed(feature, data) for feature in features.features))


def _trimmed(feature: Feature, data: TrainingSet) -> Feature:
    if feature.kind != "number":
        return feature
    cells = data.values[feature.column]
    shares = [0, _STRAY_SHARE, 1 - _STRAY_SHARE, 1]
    lowest, low, high, highest = np.quantile(cells[~np.isnan(cells)], shares)
    points = np.array(feature.points)
    middle = len(points) // 2  # The scaling runs straight through this point.
    median = points[middle]
    reach = points[middle + 1] - median
    limit = _SHORT_TAIL * reach
    if max(median - low, high - median) < limit:
        ends = np.clip([lowest, highest], median - limit, median + limit)
        slope = (feature.levels[middle + 1] - feature.levels[middle]) / reach
        levels = feature.levels[middle] + slope * (ends - median)
        return replace(feature, points=tuple(ends.tolist()), levels=tuple(levels.tolist()))

    bends = np.unique(np.delete(points, middle).clip(lowest, highest))
    levels = np.interp(bends, feature.points, feature.levels)
    return replace(feature, points=tuple(bends.tolist()), levels=tuple(levels.tolist()))


def telling_categories(features: FeatureMap, data: TrainingSet) -> dict[Feature, float]:
    """Return the rare categories whose targets clearly stand out, each with a gain for its input.

    The ranking cannot see how far a few rows lie from the rest. And without the gain, weight decay
    would cost more than so few rows could repay.
    """
    if data.numbers is None:
        targets = np.array([data.labels == label for label in np.unique(data.labels)], float)
    else:
        targets = data.numbers[np.newaxis]
    offsets = targets - np.average(targets, axis=1, weights=data.counts, keepdims=True)
    variances = np.average(offsets**2, axis=1, weights=data.counts)

    gains = {}
    for feature in features.features:
        if feature.kind == "number":
            continue
        rows = np.flatnonzero(feature.compute(data.values[feature.column]))
        n_rows = data.counts[rows].sum()
        share = n_rows / data.sample_size
        if n_rows < 2 or share >= _COMMON_SHARE:
            continue
        # The most extreme row is left out, since a single outlier says nothing of its category.
        sums = abs((offsets[:, rows] * data.counts[rows]).sum(axis=1))
        sums -= abs(offsets[:, rows]).max(axis=1)
        if (sums > _CLEAR_DEVIATIONS * np.sqrt(variances * (n_rows - 1))).any():
            gains[feature] = math.sqrt(_COMMON_SHARE / share)
    return gains
