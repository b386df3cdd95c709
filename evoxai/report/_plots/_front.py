"""The trade-off between size and fidelity."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from evoxai.report._plots._style import BLUE, GREY, RED, axes
from evoxai.rules import Front, RuleBase, Scorecard


def plot_front(
    front: Front, chosen: RuleBase | Scorecard | None = None, ax: Axes | None = None
) -> Axes:
    """Draw training fidelity against size.

    Parameters
    ----------
    front : Front
    chosen : RuleBase or Scorecard, optional
        The rules whose size to mark.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    frame = front.to_frame()
    sizes = frame["n_conditions"]
    ax.step(sizes, frame["fidelity"], "o-", where="post", color=BLUE)
    if "plain_fidelity" in frame:
        plain = frame["plain_fidelity"]
        ax.step(sizes, plain, ".-", where="post", color=GREY, label="read plainly")
    if chosen is not None:
        ax.axvline(chosen.n_conditions, color=RED, linestyle=":", label="chosen")
    if "plain_fidelity" in frame or chosen is not None:
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2)

    ax.set_xlabel("conditions")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if front[0].task.is_regression:
        ax.set_ylabel("R² on training rows")
    else:
        ax.set_ylabel("fidelity on training rows")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
