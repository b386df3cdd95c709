"""Means over the folds of a comparison."""

from itertools import combinations

import numpy as np
import pandas as pd

from evoxai.experiments._metrics import DETAILS, KEYS

_MAIN_SCORES = ("accuracy", "r2")


def measures_in(folds: pd.DataFrame) -> list[str]:
    """Name the columns that can be averaged, tested and ranked."""
    return [name for name in folds if name not in KEYS and name not in DETAILS]


def keys_in(table: pd.DataFrame) -> list[str]:
    """Name the columns that tell a table's rows apart."""
    return [name for name in KEYS if name in table]


def summarise(folds: pd.DataFrame) -> pd.DataFrame:
    """Return a row per dataset, pipeline and size, indexed by pipeline."""
    keys = keys_in(folds)
    keys.remove("fold")
    groups = folds.groupby(keys, sort=False, dropna=False)
    summary = groups[measures_in(folds)].mean()
    for score in summary.columns.intersection(_MAIN_SCORES):
        beside_mean = summary.columns.get_loc(score) + 1
        summary.insert(beside_mean, f"{score}_sd", groups[score].std().to_numpy())
    summary["stability"] = groups["columns"].agg(_stability).to_numpy(float)
    summary["n_failed"] = groups["error"].count().to_numpy()
    return summary.reset_index().set_index("pipeline")


def _stability(columns_by_fold: pd.Series) -> float:
    """Return the mean Jaccard index over all pairs of folds."""
    used = [set(columns) for columns in columns_by_fold.dropna()]
    if len(used) < 2:
        return np.nan
    return float(np.mean([_jaccard(first, second) for first, second in combinations(used, 2)]))


def _jaccard(first: set[str], second: set[str]) -> float:
    if not first and not second:
        return 1.0
    return len(first & second) / len(first | second)
