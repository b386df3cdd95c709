"""Tables as CSV, HTML, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import pandas as pd

# A spreadsheet would run such a cell as a formula. A number or a lone sign is harmless.
_FORMULA = re.compile(r"(?![-+][\d.,]*(?:[eE][-+]?\d+)?%?\Z)\s*[-+=@]")
_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
    }
)


@dataclass(frozen=True)
class Latex:
    """A cell that is LaTeX already, and so is never a user's text."""

    source: str


def _cells(frame: pd.DataFrame, digits: int, escape: Callable[[str], str]) -> list[list[str]]:
    def spell(cell: object) -> str:
        if isinstance(cell, Latex):
            return cell.source
        if pd.isna(cell):
            return ""
        return escape(f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell))

    return [list(map(spell, row)) for row in [frame.columns, *frame.itertuples(index=False)]]


def latex_table(
    frame: pd.DataFrame, digits: int = 3, layout: str | None = None, sections: Sequence[int] = ()
) -> str:
    """Return a ``tabular`` that needs no package, ruled below each section of so many rows."""
    layout = layout or "".join("r" if dtype.kind in "if" else "l" for dtype in frame.dtypes)
    ruled = {0, *accumulate(sections), len(frame)}
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline"]
    for at, row in enumerate(_cells(frame, digits, lambda text: text.translate(_LATEX))):
        lines += [" & ".join(row) + r" \\"] + [r"\hline"] * (at in ruled)
    return "\n".join([*lines, r"\end{tabular}", ""])


def markdown_table(frame: pd.DataFrame, digits: int = 3) -> str:
    """Return a pipe table."""
    head, *body = _cells(
        frame, digits, lambda text: re.sub(r"[\\|*`<\[]", r"\\\g<0>", text).replace("\n", " ")
    )
    rule = ["--:" if dtype.kind in "if" else "---" for dtype in frame.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])


def html_table(frame: pd.DataFrame, index: bool = False) -> str:
    """Return a table for a notebook, with its text in full and on the left."""
    html = frame.to_html(index=index, border=0, justify="left", max_rows=60)
    return html.replace("<td>", '<td style="text-align: left">')


def csv_table(frame: pd.DataFrame) -> str:
    """Return CSV in which an apostrophe precedes any text that would run as a formula."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    texts = {
        name: cells.astype(object).map(guard)
        for name, cells in frame.items()
        if cells.dtype.kind in "OU"
    }
    return frame.assign(**texts).rename(columns=guard).to_csv(index=False, lineterminator="\n")
