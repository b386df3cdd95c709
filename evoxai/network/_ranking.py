"""Which features a network is offered, and in what order."""

import numpy as np
from scipy.special import chdtrc

from evoxai._core.types import Floats, Integers
from evoxai._tables import FeatureMap, TrainingSet

_MAX_INPUTS = 128  # With more, a hidden layer has thousands of weights.
_LEAST_INPUTS = 8  # of a wider table: one for each input block
_FALSE_DISCOVERY_RATE = 0.3  # among them; generous, since the search can still leave inputs out
_TARGET_BANDS = 4  # for a numeric target: enough to see a hump as well as a slope
_MANY_FEATURES = 8  # A column with more can fit noise through the sheer number of its weights.
_CHANCE_DEVIATIONS = 3  # Noise passes this about once in 200 times.


def rank_features(data: TrainingSet, features: FeatureMap) -> tuple[list[int], list[int]]:
    """Return features by falling relevance, and apart from them the doubtful ones.

    Those are the categories of a many-valued column that as a whole tells no more than chance. A
    few of them always look relevant, and would crowd out real inputs.
    """
    groups = data.labels if data.numbers is None else _bands(data.numbers)
    shares = np.array(
        [
            _explained_share(feature.compute(data.values[feature.column]), groups, data.weights)
            for feature in features.features
        ]
    )
    columns = np.array([feature.column for feature in features.features], int)
    sizes = np.bincount(columns)
    # By chance, a column's shares times the effective number of rows are about chi-squared.
    n_rows = data.weights.sum() ** 2 / (data.weights**2 / data.counts).sum()
    n_contrasts = len(np.unique(groups)) - 1
    freedom = sizes * n_contrasts
    chance = freedom + _CHANCE_DEVIATIONS * np.sqrt(2 * freedom)
    is_doubtful = (sizes > _MANY_FEATURES) & (n_rows * np.bincount(columns, shares) < chance)
    order = np.lexsort((-shares, is_doubtful[columns]))
    if len(order) > _MAX_INPUTS:
        n_kept = _count_discoveries(chdtrc(n_contrasts, n_rows * shares))
        order = order[: np.clip(n_kept, _LEAST_INPUTS, _MAX_INPUTS)]
    doubtful = is_doubtful[columns[order]]
    return order[~doubtful].tolist(), order[doubtful].tolist()


def _count_discoveries(p_values: Floats) -> int:
    """Count the features that beat chance, by Benjamini and Hochberg's rule.

    The best of very many noise columns fit the held-out rows too, since those helped to rank them.
    """
    ranks = np.arange(1, len(p_values) + 1)
    return int(
        ranks[np.sort(p_values) <= _FALSE_DISCOVERY_RATE * ranks / len(ranks)].max(initial=0)
    )


def _bands(numbers: Floats) -> Integers:
    edges = np.quantile(numbers, np.arange(1, _TARGET_BANDS) / _TARGET_BANDS)
    return np.searchsorted(edges, numbers) + np.searchsorted(edges, numbers, side="right")


def _explained_share(cells: Floats, groups: Integers, weights: Floats) -> float:
    """Return the share of a feature's variance that lies between the groups."""
    cells = cells - (cells * weights).sum() / weights.sum()
    sums, totals = np.bincount(groups, cells * weights), np.bincount(groups, weights)
    return float((sums**2 / np.maximum(totals, 1e-300)).sum() / (cells**2 * weights).sum())
