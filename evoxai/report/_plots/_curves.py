"""A comparison's scores against the limit on size."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from evoxai._core.settings import check_choice
from evoxai.report._plots._comparisons import MARKERS, SHARES, label_score_against_size, main_score
from evoxai.report._plots._style import axes, label


def plot_curves(curves: pd.DataFrame, metric: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each pipeline's held-out score against its size, with a 95% interval.

    The interval is that of the mean over these datasets. It allows for the training rows that
    folds share, as the corrected resampled t-test does.

    Parameters
    ----------
    curves : DataFrame
        The ``curves`` of a comparison that was given ``sizes``.
    metric : str, optional
        By default fidelity if every pipeline has one, else accuracy or R².
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if "size" not in curves or curves.empty:
        raise ValueError("There are no curves: pass sizes to compare.")
    if metric is None:
        metric = _default_metric(curves)
    check_choice("metric", metric, curves.select_dtypes(float).columns)
    ax = axes(ax)
    scored = curves.dropna(subset=metric)
    markers = cycle(MARKERS)
    for name, folds in scored.groupby("pipeline", sort=False):
        points = [_mean_and_margin(rows, metric) for _, rows in folds.groupby("size")]
        means, margins = np.transpose(points)
        sizes = np.unique(folds["size"])
        text = label(name.replace("_", " "))
        (line,) = ax.plot(sizes, means, marker=next(markers), markersize=5, label=text)
        low = means - margins
        high = means + margins
        if metric in SHARES or metric == "r2":
            high = np.minimum(high, 1)
        ax.fill_between(sizes, low, high, color=line.get_color(), alpha=0.15, linewidth=0)

    sizes = np.unique(curves["size"])
    ax.set_xscale("log")
    ax.set_xticks(sizes, [str(size) for size in sizes])
    ax.set_xticks([], minor=True)
    label_score_against_size(ax, scored, metric)
    ax.set_xlabel("conditions, at most")
    return ax


def _default_metric(curves: pd.DataFrame) -> str:
    has_fidelity = curves.groupby("pipeline")["fidelity"].count() > 0
    if has_fidelity.all():
        return "fidelity"
    return main_score(curves)


def _mean_and_margin(folds: pd.DataFrame, metric: str) -> tuple[float, float]:
    """Return the mean over datasets, and half the width of its interval. One fold gives none."""
    by_dataset = folds.groupby("dataset")
    scores = by_dataset[metric]
    test_to_train = by_dataset["n_test"].sum() / by_dataset["n_train"].sum()
    # The variance of each dataset's mean is Nadeau and Bengio's (2003).
    variances = scores.var() * (1 / scores.count() + test_to_train)
    error = np.sqrt(variances.sum(skipna=False)) / len(variances)
    freedom = len(folds) - len(variances)
    return scores.mean().mean(), stats.t.ppf(0.975, freedom) * error
