"""CSV that is safe to open in a spreadsheet.

Arrow writes the cells, since it is several times faster than ``DataFrame.to_csv``.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# A spreadsheet would run such a cell as a formula. An amount or a lone sign is harmless.
_SIGNED = r"^\s*[-+=@]"
_HARMLESS = r"^\s*(?:--|[-+](?:[\d.,'\p{Zs}$€£¥₹%]*(?:[eE][-+]?\d+)?%?|(?i:inf|infinity)))$"


def csv_table(frame: pd.DataFrame) -> str:
    """Return CSV in which an apostrophe precedes any text that would run as a formula."""
    headings = _csv_cells(pd.Series(frame.columns, dtype=object))
    header = ",".join(headings.tolist())
    if len(frame) == 0:
        return f"{header}\n"
    columns = [_csv_cells(cells) for _, cells in frame.items()]
    lines = pc.binary_join_element_wise(*columns, _scalar(","))
    if len(columns) == 1:  # Readers skip an empty line.
        lines = pc.replace_substring_regex(lines, "^$", '""')
    all_lines = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    body = pc.binary_join(all_lines, _scalar("\n"))[0].as_py()
    return f"{header}\n{body}\n"


def _csv_cells(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind in "iuf":
        return _format_numbers(cells)
    if cells.dtype.kind == "M":  # As a column, dates lose a time of 00:00:00.
        cells = cells.astype(str).mask(cells.isna())
    elif not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(_format_object, na_action="ignore").astype(object)
    text = _as_text(cells).fill_null("")
    return _quote(_defuse_formulas(text))


def _format_numbers(cells: pd.Series) -> pa.Array:
    text = _as_text(cells)
    if cells.dtype.kind == "f":  # Arrow writes 2.0 as 2.
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        text = pc.if_else(is_whole, _joined(text, _scalar(".0")), text)
    return text.fill_null("")


def _format_object(cell: object) -> str:
    if isinstance(cell, bytes):
        return f"0x{cell.hex()}"
    if isinstance(cell, np.ndarray):
        return str(cell.tolist())
    return str(cell)


def _defuse_formulas(text: pa.Array) -> pa.Array:
    is_signed = pc.match_substring_regex(text, _SIGNED)
    if not pc.any(is_signed).as_py():
        return text
    is_formula = pc.and_not(is_signed, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(is_formula, _joined(_scalar("'"), text), text)


def _quote(text: pa.Array) -> pa.Array:
    """Put quotes round the cells that hold a quote, a comma or a line break."""
    _, _, content = text.buffers()
    characters = bytes(content or b"")  # One look at all of them is faster than a look at each.
    if not any(special in characters for special in b'",\r\n'):
        return text
    quoted = _joined(_scalar('"'), pc.replace_substring(text, '"', '""'), _scalar('"'))
    return pc.if_else(pc.match_substring_regex(text, r'[",\r\n]'), quoted, text)


def _as_text(cells: pd.Series) -> pa.Array:
    array = pa.array(cells, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    return array.cast(pa.large_string())


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _scalar(""))
