"""The features of a table for a sparse network, which may be small enough to read."""

from dataclasses import replace

import numpy as np

from evoxai._core.types import Floats
from evoxai._tables import Feature, FeatureMap, TrainingSet

_STRAY_SHARE = 0.002  # So few values at either end are not worth a bend in a printed scaling.
# Among a thousand categories without effect, one is this far from the mean once in 2,000 tables.
_CLEAR_DEVIATIONS = 5


def simplify_scaling(features: FeatureMap, data: TrainingSet) -> FeatureMap:
    """Keep only the bends that the rows need. Without long tails, a scaling is a straight line."""
    return FeatureMap(tuple(_trimmed(feature, data) for feature in features.features))


def _trimmed(feature: Feature, data: TrainingSet) -> Feature:
    if feature.kind != "number":
        return feature
    cells = data.values[feature.column]
    low, high = np.quantile(cells[~np.isnan(cells)], [_STRAY_SHARE, 1 - _STRAY_SHARE])
    points = np.array(feature.points)
    middle = len(points) // 2  # The scaling runs straight through this point.
    first = np.clip(np.searchsorted(points, low, "right") - 1, 0, middle - 1)
    last = np.clip(np.searchsorted(points, high), middle + 1, len(points) - 1)
    kept = [at for at in range(first, last + 1) if at != middle]
    return replace(
        feature,
        points=tuple(feature.points[at] for at in kept),
        levels=tuple(feature.levels[at] for at in kept),
    )


def telling_categories(data: TrainingSet) -> list[Feature]:
    """Return a feature for each category whose targets clearly differ from the other rows'.

    The usual features cover only a column's commonest categories, and are ranked in a way that
    cannot see how far a few rows lie from the rest.
    """
    if data.numbers is None:
        targets = [data.labels == label for label in np.unique(data.labels)]
    else:
        targets = [data.numbers]
    features = []
    for column, cells in enumerate(data.values):
        categories = data.schema.columns[column].categories
        if categories is None or len(categories) <= 2:  # One feature already tells two apart.
            continue
        deviations = np.max([_deviations(cells, target, data.counts) for target in targets], axis=0)
        codes = np.flatnonzero(deviations > _CLEAR_DEVIATIONS)
        features += [Feature(column, "category", float(code)) for code in codes]
    return features


def _deviations(cells: Floats, target: np.ndarray, counts: Floats) -> Floats:
    """Return how many standard errors each category's mean target is from that of all rows."""
    offsets = target - np.average(target, weights=counts)
    variance = np.average(offsets**2, weights=counts)
    is_present = cells >= 0
    codes = cells[is_present].astype(int)
    n_rows = np.bincount(codes, counts[is_present])
    sums = np.bincount(codes, (offsets * counts)[is_present])
    # The most extreme row is left out, since a single outlier says nothing of its category.
    extremes = np.zeros(len(sums))
    np.maximum.at(extremes, codes, abs(offsets[is_present]))
    return (abs(sums) - extremes) / np.sqrt(np.maximum(variance * n_rows, 1e-300))
