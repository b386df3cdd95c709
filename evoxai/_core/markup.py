"""Tables as HTML, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate
from typing import Any

import pandas as pd

from evoxai._core import latex

# Without these classes, a notebook sets whatever lies between two dollar signs as a formula.
_NOT_MATHS = "tex2jax_ignore mathjax_ignore"


@dataclass(frozen=True)
class Latex:
    """A cell that is LaTeX already, and so is never a user's text."""

    source: str


def _rows(frame: pd.DataFrame, digits: int, escape: Callable[[str], str]) -> list[list[str]]:
    """Return the header and the rows as text."""

    def format_cell(cell: object) -> str:
        if isinstance(cell, Latex):
            return cell.source
        if pd.isna(cell):
            return ""
        if isinstance(cell, float):
            return escape(f"{cell:.{digits}f}")
        return escape(str(cell))

    rows = [frame.columns, *frame.itertuples(index=False)]
    return [list(map(format_cell, row)) for row in rows]


def _alignments(frame: pd.DataFrame, left: str, right: str) -> list[str]:
    """Set numbers to the right, and all else to the left."""
    return [right if dtype.kind in "if" else left for dtype in frame.dtypes]


def latex_table(
    frame: pd.DataFrame, digits: int = 3, layout: str | None = None, sections: Sequence[int] = ()
) -> str:
    """Return a ``tabular`` that needs no package, ruled below each section of so many rows."""
    layout = layout or "".join(_alignments(frame, left="l", right="r"))
    ruled_rows = {0, *accumulate(sections), len(frame)}
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline"]
    for number, row in enumerate(_rows(frame, digits, latex.escape)):
        lines.append(" & ".join(row) + r" \\")
        if number in ruled_rows:
            lines.append(r"\hline")
    lines.append(r"\end{tabular}")
    table = "\n".join(lines) + "\n"
    return latex.font_note(table) + table


def markdown_table(frame: pd.DataFrame, digits: int = 3) -> str:
    """Return a pipe table."""
    header, *body = _rows(frame, digits, _escape_markdown)
    rule = _alignments(frame, left="---", right="--:")
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body])


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\|*`<\[]", r"\\\g<0>", text).replace("\n", " ")


def html_table(frame: pd.DataFrame, **options: Any) -> str:
    """Return a table for a notebook, with its text on the left. Options are ``to_html``'s."""
    options = {"index": False, "max_rows": 60} | options
    html = frame.to_html(border=0, justify="left", classes=_NOT_MATHS, **options)
    return html.replace("<td>", '<td style="text-align: left">')


def html_text(*lines: str, tag: str = "p") -> str:
    """Return lines of text for a notebook."""
    return f'<{tag} class="{_NOT_MATHS}">{"<br>".join(map(escape, lines))}</{tag}>'
