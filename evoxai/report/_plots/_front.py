"""The trade-off that a front holds."""

from typing import Any, Protocol

from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator, PercentFormatter

from evoxai._core.trade_off import TradeOff
from evoxai.report._plots._style import BLUE, GREY, RED, axes


class _HasTradeOff(Protocol):
    def trade_off(self) -> TradeOff: ...


def plot_front(front: _HasTradeOff, chosen: Any = None, ax: Axes | None = None) -> Axes:
    """Draw rules' fidelity or networks' loss against their size, or a search's objectives.

    Parameters
    ----------
    front : Front, NetworkFront or SearchResult
        Of a search's objectives the first three are drawn, the third as a colour.
    chosen : RuleBase, Scorecard or Network, optional
        The model whose size to mark.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if not hasattr(front, "trade_off"):
        raise TypeError(
            "plot_front needs an estimator's front_ or a search's whole result, "
            f"not a {type(front).__name__}."
        )
    trade_off = front.trade_off()
    if chosen is not None and trade_off.size_attribute is None:
        raise ValueError("chosen marks a model's size, and a search's front has no sizes.")

    ax = axes(ax)
    if trade_off.size_attribute is None:
        _draw_points(trade_off, ax)
    else:
        _draw_steps(trade_off, ax)
        if chosen is not None:
            size = getattr(chosen, trade_off.size_attribute)
            ax.axvline(size, color=RED, linestyle=":", label="chosen")
    if trade_off.other_readings or chosen is not None:
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2)

    across, up, *_ = trade_off.objectives
    ax.set(xlabel=across, ylabel=up)
    if trade_off.is_log:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(LogFormatter())
        ax.xaxis.set_minor_formatter(LogFormatter())
    if trade_off.is_share:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def _draw_steps(trade_off: TradeOff, ax: Axes) -> None:
    """Draw the best that each size allows, which holds until the next larger member."""
    sizes, scores = trade_off.objectives.values()
    ax.step(sizes, scores, "o-", where="post", color=BLUE)
    for name, other_scores in trade_off.other_readings.items():
        ax.step(sizes, other_scores, ".-", where="post", color=GREY, label=name)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_points(trade_off: TradeOff, ax: Axes) -> None:
    names = list(trade_off.objectives)
    across, up, *further = trade_off.objectives.values()
    if further:
        points = ax.scatter(across, up, c=further[0])
        ax.figure.colorbar(points, ax=ax, label=names[2])
    else:
        ax.plot(across, up, "o", color=BLUE)
