"""Tables as CSV, HTML, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evoxai._core import latex

# A spreadsheet would run such a cell as a formula. An amount or a lone sign is harmless.
_SIGNED = r"^\s*[-+=@]"
_HARMLESS = r"^\s*(?:--|[-+](?:[\d.,'\p{Zs}$€£¥₹%]*(?:[eE][-+]?\d+)?%?|(?i:inf|infinity)))$"
# Without these classes, a notebook sets whatever lies between two dollar signs as a formula.
_NOT_MATHS = "tex2jax_ignore mathjax_ignore"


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
    for at, row in enumerate(_cells(frame, digits, latex.escape)):
        lines += [" & ".join(row) + r" \\"] + [r"\hline"] * (at in ruled)
    table = "\n".join([*lines, r"\end{tabular}", ""])
    return latex.font_note(table) + table


def markdown_table(frame: pd.DataFrame, digits: int = 3) -> str:
    """Return a pipe table."""
    head, *body = _cells(
        frame, digits, lambda text: re.sub(r"[\\|*`<\[]", r"\\\g<0>", text).replace("\n", " ")
    )
    rule = ["--:" if dtype.kind in "if" else "---" for dtype in frame.dtypes]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, rule, *body])


def html_table(frame: pd.DataFrame, **options: Any) -> str:
    """Return a table for a notebook, with its text on the left. Options are ``to_html``'s."""
    options = {"index": False, "max_rows": 60} | options
    html = frame.to_html(border=0, justify="left", classes=_NOT_MATHS, **options)
    return html.replace("<td>", '<td style="text-align: left">')


def html_text(*lines: str, tag: str = "p") -> str:
    """Return lines of text for a notebook."""
    return f'<{tag} class="{_NOT_MATHS}">{"<br>".join(map(escape, lines))}</{tag}>'


def csv_table(frame: pd.DataFrame) -> str:
    """Return CSV in which an apostrophe precedes any text that would run as a formula."""
    header = ",".join(_csv_cells(pd.Series(frame.columns, dtype=object)).tolist())
    columns = [_csv_cells(cells) for _, cells in frame.items()]
    lines = pc.binary_join_element_wise(*columns, _text(","))
    if len(columns) == 1:  # Readers skip an empty line.
        lines = pc.replace_substring_regex(lines, "^$", '""')
    body = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _text("\n"))
    return f"{header}\n{body[0].as_py()}\n" if len(lines) else f"{header}\n"


def _csv_cells(cells: pd.Series) -> pa.Array:
    """Spell a column with Arrow, which is several times faster than ``DataFrame.to_csv``."""
    if cells.dtype.kind in "iuf":
        text = _whole_array(cells).cast(pa.large_string())
        if cells.dtype.kind == "f":  # Arrow writes 2.0 as 2.
            is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
            text = pc.if_else(is_whole, _joined(text, _text(".0")), text)
        return text.fill_null("")
    if cells.dtype.kind == "M":  # As a column, dates lose a time of 00:00:00.
        cells = cells.astype(str).mask(cells.isna())
    elif not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(_spell, na_action="ignore").astype(object)
    text = _whole_array(cells).cast(pa.large_string()).fill_null("")
    is_signed = pc.match_substring_regex(text, _SIGNED)
    if pc.any(is_signed).as_py():
        is_formula = pc.and_not(is_signed, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(is_formula, _joined(_text("'"), text), text)
    characters = bytes(text.buffers()[2] or b"")
    if any(special in characters for special in b'",\r\n'):
        quoted = _joined(_text('"'), pc.replace_substring(text, '"', '""'), _text('"'))
        text = pc.if_else(pc.match_substring_regex(text, r'[",\r\n]'), quoted, text)
    return text


def _spell(cell: object) -> str:
    if isinstance(cell, bytes):
        return f"0x{cell.hex()}"
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def _whole_array(cells: pd.Series) -> pa.Array:
    array = pa.array(cells, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _text(""))
