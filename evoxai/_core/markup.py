"""Tables as CSV, Markdown and LaTeX, in which users' text stays text."""

import re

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


def _cells(frame: pd.DataFrame, digits: int) -> list[list[str]]:
    def spell(cell: object) -> str:
        if pd.isna(cell):
            return ""
        return f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)

    return [list(map(spell, row)) for row in [frame.columns, *frame.itertuples(index=False)]]


def latex_table(frame: pd.DataFrame, digits: int = 3, layout: str | None = None) -> str:
    """Return a ``tabular`` that needs no package."""
    layout = layout or "".join("r" if dtype.kind in "if" else "l" for dtype in frame.dtypes)
    head, *body = (
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in _cells(frame, digits)
    )
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def markdown_table(frame: pd.DataFrame, digits: int = 3) -> str:
    """Return a pipe table."""
    head, *body = (
        [re.sub(r"[\\|*`<\[]", r"\\\g<0>", cell).replace("\n", " ") for cell in row]
        for row in _cells(frame, digits)
    )
    rule = ["--:" if dtype.kind in "if" else "---" for dtype in frame.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])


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
