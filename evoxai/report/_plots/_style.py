"""What the plots share: colours, labels and axes."""

import re
import textwrap

from matplotlib.axes import Axes

# From Okabe and Ito's palette, which stays distinct for colour-blind readers.
GREEN, BLUE, RED, ORANGE, GREY = "#009e73", "#0072b2", "#d55e00", "#e69f00", "#8a8f98"


def axes(ax: Axes | None, width: float = 6.4, height: float = 3.8) -> Axes:
    """Return the given axes, or those of a new figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot  # Importing pyplot picks a backend, which reports never need.

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(text: object, width: int = 30, max_lines: int = 2) -> str:
    """Wrap a user's text, and keep matplotlib from reading it as a formula."""
    text = re.sub(r"[\x00-\x1f]", " ", str(text))  # SVG cannot hold control characters.
    lines = textwrap.wrap(text, width)
    if len(lines) > max_lines:  # Long names tend to differ at their ends.
        lines = [*lines[: max_lines - 1], "\N{HORIZONTAL ELLIPSIS}" + text[1 - width :]]
    return "\n".join(lines).replace("$", r"\$")
