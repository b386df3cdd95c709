"""Charts of a comparison of pipelines."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evoxai._core.settings import check_choice
from evoxai.report._plots._style import BLUE, GREY, RED, axes, label

_SHARES = ("accuracy", "balanced_accuracy", "precision", "recall", "fidelity", "plain_fidelity")


class Ranked(Protocol):
    """The part of :class:`evoxai.experiments.Ranking` that is drawn."""

    @property
    def table(self) -> pd.DataFrame:
        """Each pipeline's mean ``rank``."""

    @property
    def p_value(self) -> float:
        """Friedman's."""

    @property
    def critical_difference(self) -> float:
        """Nemenyi's."""


def main_score(results: pd.DataFrame) -> str:
    """Name the score of some folds or a summary: accuracy, or R² if no target is a class."""
    has_classes = "accuracy" in results and results["accuracy"].notna().any()
    return "accuracy" if has_classes or "r2" not in results else "r2"


def plot_comparison(
    summary: pd.DataFrame, metric: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each pipeline's score against its size, averaged over datasets.

    A pipeline without rules, such as the network, is a level line.

    Parameters
    ----------
    summary : DataFrame
        The ``summary`` of a comparison.
    metric : str, optional
        By default accuracy, or R² for a target that is a number.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    metric = main_score(summary) if metric is None else metric
    check_choice("metric", metric, summary.columns)
    ax, scored = axes(ax), summary.dropna(subset=metric)
    means = scored.groupby("pipeline", sort=False)[["n_conditions", metric]].mean()
    for at, (name, size, score) in enumerate(means.itertuples()):
        colour, text = f"C{at}", label(name.replace("_", " "))
        if np.isnan(size):
            ax.axhline(score, linestyle="--", linewidth=1, color=colour, label=text)
        else:
            ax.plot(size, score, "osD^vPX"[at % 7], markersize=8, color=colour, label=text)
    ax.set(xlabel="conditions", ylabel="R²" if metric == "r2" else metric.replace("_", " "))
    ax.set_xlim(left=0)
    if metric in _SHARES and main_score(scored) == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    return ax


def plot_critical_difference(ranking: Ranked, ax: Axes | None = None) -> Axes:
    """Draw mean ranks, with a bar across each set of pipelines that cannot be told apart.

    This is Demšar's diagram, for Nemenyi's test at 5%.

    Parameters
    ----------
    ranking : Ranking
        From ``Comparison.ranking()`` or ``friedman_holm``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ranks, critical = ranking.table["rank"].sort_values(kind="stable"), ranking.critical_difference
    spans, n_left = _alike(ranks.to_numpy(), critical), (len(ranks) + 1) // 2
    ax = axes(ax, height=1.3 + 0.3 * n_left + 0.15 * len(spans))
    for row, span in enumerate(spans, 1):
        ax.plot(span, [row / 2] * 2, color=BLUE, linewidth=4, zorder=3, clip_on=False)
    right = max(len(ranks), 1 + critical)
    for at, (name, rank) in enumerate(ranks.items()):
        is_left = at < n_left
        edge, depth = 1 if is_left else right, len(spans) / 2 + 1 + min(at, len(ranks) - 1 - at)
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=1, clip_on=False)
        ax.annotate(
            f"{label(str(name).replace('_', ' '), max_lines=1)} ({rank:.2f})",
            (edge, depth),
            (-5 if is_left else 5, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    bottom = len(spans) / 2 + n_left + 1.3
    ax.plot([1, 1 + critical], [bottom] * 2, "|-", color=RED, clip_on=False)
    ax.text(1, bottom + 0.3, f"critical difference: {critical:.2f}", color=RED, va="top")
    ax.set(xlim=(1, right), ylim=(bottom + 1, 0), xticks=range(1, len(ranks) + 1), yticks=[])
    ax.set_xlabel(f"mean rank, 1 is best (Friedman's p = {ranking.p_value:.2g})")
    ax.xaxis.set(ticks_position="top", label_position="top")
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    return ax


def _alike(ranks: np.ndarray, critical: float) -> list[tuple[float, float]]:
    """Return the ends of each longest run of sorted ranks within the critical difference."""
    lasts = np.searchsorted(ranks, ranks + critical) - 1
    return [
        (ranks[first], ranks[last])
        for first, last in enumerate(lasts)
        if last > first and (first == 0 or last > lasts[first - 1])
    ]
