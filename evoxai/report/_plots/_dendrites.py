"""Pictures of a dendritic neuron and of its trees."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from evoxai.dendritic import STATE_NAMES, DendriticModel
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label
from evoxai.rules import RuleBase

_TREES_PER_ROW = 3
_BOX_WIDTH = 26  # characters in a line
_BOX_LINES = 10  # before a condition is cut short
_STATE_STYLES: dict[str, dict[str, Any]] = {
    "direct": {"marker": "o", "c": BLUE, "edgecolors": BLUE},
    "inverse": {"marker": "s", "c": ORANGE, "edgecolors": ORANGE},
    "constant 1": {"marker": "o", "c": "white", "edgecolors": GREY},
    "constant 0": {"marker": "X", "c": "black", "edgecolors": "white"},
}


def neuron_size(model: DendriticModel) -> tuple[float, float]:
    """Return a figure size, in inches, at which the neuron's marks stay apart."""
    width = max(6, 0.26 * len(model.wired_inputs) + 2.5)
    height = 0.24 * max(model.n_branches, 4) + 2.2
    return width, height


def plot_neuron(model: DendriticModel, ax: Axes | None = None) -> Axes:
    """Draw each branch as a line into its soma, with a mark for each synapse's state.

    Parameters
    ----------
    model : DendriticModel
        An estimator's ``neuron_`` or ``pruned_``.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    ax = axes(ax, *neuron_size(model))
    inputs = model.wired_inputs
    # An input takes one unit across, and a branch one unit down.
    membrane = len(inputs) - 0.3
    soma = membrane + 0.6 + 0.04 * len(inputs)
    top = 0
    for neuron in model.neurons:
        heights = top + np.arange(max(len(neuron.w), 1))
        middle = heights.mean()
        ax.hlines(heights[: len(neuron.w)], -0.5, membrane, color=GREY, linewidth=1, zorder=1)
        ax.plot([membrane, membrane], [top - 0.3, heights[-1] + 0.3], color=GREY, linewidth=3)
        ax.plot([membrane, soma], [middle, middle], color=GREY, zorder=1)
        ax.scatter(soma, middle, s=260, color=RED, clip_on=False)
        name = label(model.classes[neuron.label], 16)
        ax.annotate(name, (soma, middle), (12, 0), textcoords="offset points", va="center", size=9)
        for state, state_name in enumerate(STATE_NAMES):
            is_marked = (neuron.states == state) & neuron.connected
            rows, columns = np.nonzero(is_marked[:, inputs])
            legend = state_name if top == 0 else ""
            ax.scatter(columns, top + rows, s=55, label=legend, **_STATE_STYLES[state_name])
        top = heights[-1] + 2
    names = [label(model.inputs.features[at].describe(model.schema), 26, 1) for at in inputs]
    ax.set_xticks(
        range(len(inputs)), names, rotation=45, ha="right", rotation_mode="anchor", size=8
    )
    ax.set(yticks=[], ylim=(top - 1.2, -0.8), xlim=(-0.6, soma + 0.1))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize=8)
    return ax


class _Grid(NamedTuple):
    """How the trees are laid out. A tree takes one unit across, and a condition one unit down."""

    n_columns: int
    n_rows: int
    row_height: float

    @classmethod
    def of(cls, rules: RuleBase) -> "_Grid":
        n_trees = max(rules.n_rules, 1)
        n_columns = min(n_trees, _TREES_PER_ROW)
        depth = max((len(rule.conditions) for rule in rules.rules), default=0)
        return cls(n_columns, math.ceil(n_trees / n_columns), depth + 1.6)


def trees_size(rules: RuleBase) -> tuple[float, float]:
    """Return a figure size, in inches, that fits the trees."""
    grid = _Grid.of(rules)
    n_lines = 3
    for condition in rules.conditions:
        text = label(condition.describe(rules.schema), _BOX_WIDTH, _BOX_LINES)
        n_lines = max(n_lines, len(text.splitlines()))
    return 3.3 * grid.n_columns, (0.38 + 0.14 * n_lines) * grid.n_rows * grid.row_height


def plot_trees(rules: RuleBase, ax: Axes | None = None) -> Axes:
    """Draw crisp rules as trees: a row that fails one tree goes on to the next.

    Trees for one class are joined by OR. Among several classes the order matters, so by ELSE.

    Parameters
    ----------
    rules : RuleBase
        The ``rules_`` of an MDT or a rule list.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    if rules.is_fuzzy:
        raise ValueError("Only crisp rules are trees; these are fuzzy.")
    ax = axes(ax, *trees_size(rules))
    grid = _Grid.of(rules)
    *answers, default = rules.outcomes
    joint = "OR" if len(set(answers)) == 1 else "ELSE"
    for at, rule in enumerate(rules.rules):
        row, column = divmod(at, grid.n_columns)
        x = column + 0.33
        top = row * grid.row_height + 0.75
        title = f"tree {at + 1}"
        if at > 0:
            title = f"{joint} {title}"
        ax.text(x, top - 0.55, title, ha="center", weight="bold")
        otherwise = default if at == rules.n_rules - 1 else f"tree {at + 2}"
        for depth, condition in enumerate(rules.format_conditions(rule)):
            _draw_split(ax, x, top + depth, condition, otherwise)
        _draw_box(ax, x, top + len(rule.conditions), answers[at], GREEN)
    if not rules.n_rules:
        _draw_box(ax, 0.5, 0.75, default, GREEN)
    ax.set(xlim=(0, grid.n_columns), ylim=(grid.n_rows * grid.row_height - 0.3, 0))
    ax.set_axis_off()
    return ax


def _draw_split(ax: Axes, x: float, y: float, condition: str, otherwise: object) -> None:
    """Draw a condition, with "yes" leading down and "no" leading aside."""
    ax.plot([x + 0.48, x, x], [y + 0.55, y, y + 1], color=GREY, zorder=1)
    ax.text(x - 0.02, y + 0.55, "yes", ha="right", va="center", size=7, color=GREY)
    ax.text(x + 0.27, y + 0.5, "no", ha="center", va="center", size=7, color=GREY)
    _draw_box(ax, x, y, condition, BLUE)
    _draw_box(ax, x + 0.48, y + 0.55, otherwise, GREY, width=14)


def _draw_box(
    ax: Axes, x: float, y: float, text: object, colour: str, width: int = _BOX_WIDTH
) -> None:
    frame = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": colour}
    ax.text(x, y, label(text, width, _BOX_LINES), ha="center", va="center", size=8, bbox=frame)
