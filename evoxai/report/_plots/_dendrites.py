"""Pictures of a dendritic neuron and of its trees."""

import numpy as np
from matplotlib.axes import Axes

from evoxai.dendritic import STATE_NAMES, DendriticModel
from evoxai.report._plots._style import BLUE, GREEN, GREY, ORANGE, RED, axes, label
from evoxai.rules import RuleBase
from evoxai.rules._text.rule_text import format_conditions

_MARKS = [("o", BLUE, BLUE), ("s", ORANGE, ORANGE), ("o", "white", GREY), ("X", "black", "white")]
_TREES_PER_ROW = 3
_BOX_WIDTH, _BOX_LINES = 26, 10  # characters in a line, and lines before a condition is cut short


def neuron_size(model: DendriticModel) -> tuple[float, float]:
    """Return a figure size, in inches, at which the neuron's marks stay apart."""
    return max(6, 0.26 * len(_wired_inputs(model)) + 2.5), 0.24 * max(model.n_branches, 4) + 2.2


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
    ax, inputs = axes(ax, *neuron_size(model)), _wired_inputs(model)
    membrane, top = len(inputs) - 0.3, 0
    soma = membrane + 0.6 + 0.04 * len(inputs)
    for neuron in model.neurons:
        heights = top + np.arange(max(len(neuron.w), 1))
        ax.hlines(heights[: len(neuron.w)], -0.5, membrane, color=GREY, linewidth=1, zorder=1)
        ax.plot([membrane] * 2, [top - 0.3, heights[-1] + 0.3], color=GREY, linewidth=3)
        ax.plot([membrane, soma], [heights.mean()] * 2, color=GREY, zorder=1)
        ax.scatter(soma, heights.mean(), s=260, color=RED, clip_on=False)
        name, place = label(model.classes[neuron.label], 16), (soma, heights.mean())
        ax.annotate(name, place, (12, 0), textcoords="offset points", va="center", size=9)
        for state, (marker, face, edge) in enumerate(_MARKS):
            rows, columns = np.nonzero(((neuron.states == state) & neuron.connected)[:, inputs])
            legend = "" if top else STATE_NAMES[state]
            ax.scatter(columns, top + rows, 55, face, marker=marker, edgecolors=edge, label=legend)
        top = heights[-1] + 2
    names = [label(model.inputs.features[at].describe(model.schema), 26, 1) for at in inputs]
    ax.set_xticks(
        range(len(inputs)), names, rotation=45, ha="right", rotation_mode="anchor", size=8
    )
    ax.set(yticks=[], ylim=(top - 1.2, -0.8), xlim=(-0.6, soma + 0.1))
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize=8)
    return ax


def _wired_inputs(model: DendriticModel) -> np.ndarray:
    return np.flatnonzero(np.vstack([neuron.connected for neuron in model.neurons]).any(axis=0))


def _grid(rules: RuleBase) -> tuple[int, int, float]:
    """Return the columns and rows of trees, and the height of a row in levels."""
    n_columns = min(max(rules.n_rules, 1), _TREES_PER_ROW)
    depth = max((len(rule.conditions) for rule in rules.rules), default=0)
    return n_columns, max(-(-rules.n_rules // n_columns), 1), depth + 1.6


def trees_size(rules: RuleBase) -> tuple[float, float]:
    """Return a figure size, in inches, that fits the trees."""
    n_columns, n_rows, height = _grid(rules)
    texts = (label(c.describe(rules.schema), _BOX_WIDTH, _BOX_LINES) for c in rules.conditions)
    n_lines = max([3, *(text.count("\n") + 1 for text in texts)])
    return 3.3 * n_columns, (0.38 + 0.14 * n_lines) * n_rows * height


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
    ax, (n_columns, n_rows, height) = axes(ax, *trees_size(rules)), _grid(rules)
    *answers, default = rules.outcomes
    joint = "OR " if len(set(answers)) == 1 else "ELSE "

    def box(x: float, y: float, text: object, colour: str, width: int) -> None:
        frame = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": colour}
        ax.text(x, y, label(text, width, _BOX_LINES), ha="center", va="center", size=8, bbox=frame)

    for at, (rule, answer) in enumerate(zip(rules.rules, answers, strict=True)):
        x, top = at % n_columns + 0.33, at // n_columns * height + 0.75
        ax.text(x, top - 0.55, f"{joint if at else ''}tree {at + 1}", ha="center", weight="bold")
        is_last = at == rules.n_rules - 1
        for y, condition in enumerate(format_conditions(rules, rule)):
            ax.plot([x + 0.48, x, x], [top + y + 0.55, top + y, top + y + 1], color=GREY, zorder=1)
            ax.text(x - 0.02, top + y + 0.55, "yes", ha="right", va="center", size=7, color=GREY)
            ax.text(x + 0.27, top + y + 0.5, "no", ha="center", va="center", size=7, color=GREY)
            box(x, top + y, condition, BLUE, _BOX_WIDTH)
            box(x + 0.48, top + y + 0.55, default if is_last else f"tree {at + 2}", GREY, 14)
        box(x, top + len(rule.conditions), answer, GREEN, _BOX_WIDTH)
    if not rules.n_rules:
        box(0.5, 0.75, default, GREEN, _BOX_WIDTH)
    ax.set(xlim=(0, n_columns), ylim=(n_rows * height - 0.3, 0))
    ax.set_axis_off()
    return ax
