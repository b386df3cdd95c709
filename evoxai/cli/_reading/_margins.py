"""Rows at a table's edges that hold no case: units or types above, and totals below."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evoxai.cli._reading._header import Row, column_of, holds_amounts, is_amount, is_filled
from evoxai.cli._reading._numerals import parse

_MOST_ROWS = 3  # such as names in another language, units and types; or total, mean and maximum
_LEAST_ROWS = 3  # of data, to tell these from
_LIMIT_OF_DETECTION = re.compile("[<>≤≥~]")
_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|sum|average|mean|summe|gesamt|totaal|totale|итого|合计|合計):?",
    re.IGNORECASE,
)
_ROUNDING = 0.005  # A total of rounded numbers is itself a little off.
_FIRST_ROWS = 100


def count_description_rows(body: list[Row]) -> int:
    """Count the first rows under a header that describe its columns, as units or types do."""
    for count in range(min(_MOST_ROWS, len(body) - 1), 0, -1):
        if all(_describes(row, body[count:]) for row in body[:count]):
            return count
    return 0


def _describes(row: Row, data: list[Row]) -> bool:
    """Tell a row with words where the data has numbers, and with nothing that the data has."""
    if set(row.cells) - {""} == {"-"}:  # "No unit", in every column.
        return True
    n_words_above_numbers = 0
    for place, cell in enumerate(row.cells):
        if not is_filled(cell):
            continue
        column = column_of(data, place)
        if is_amount(cell) or cell in column or _LIMIT_OF_DETECTION.match(cell):
            return False
        if holds_amounts(column):
            n_words_above_numbers += 1
    if len(data) < _LEAST_ROWS:
        return n_words_above_numbers > 1
    return n_words_above_numbers > 0


def count_summary_rows(cells: pd.DataFrame) -> int:
    """Count a table's last rows that sum up the rest."""
    for count in range(min(_MOST_ROWS, len(cells) - _LEAST_ROWS), 0, -1):
        data = cells.iloc[:-count]
        last_rows = cells.iloc[-count:].to_numpy(object).tolist()
        if all(_sums_up(row, data) for row in last_rows):
            return count
    return 0


def _sums_up(row: list[Any], data: pd.DataFrame) -> bool:
    """Tell a row of numbers with a label such as Total, or without one but with true sums."""
    texts = [str(cell).strip() for cell in row]
    filled = [place for place, text in enumerate(texts) if is_filled(text)]
    amounts = [place for place in filled if is_amount(texts[place])]
    words = [place for place in filled if place not in amounts]
    has_blank = len(filled) < len(row)
    if not amounts or len(words) > 1:
        return False
    if not words:
        is_evidence = has_blank or len(amounts) > 1
        return is_evidence and all(_is_sum(row[place], data.iloc[:, place]) for place in amounts)

    label = texts[words[0]]
    if not _SUMMARY.fullmatch(label):
        return False
    labelled_column = data.iloc[:, words[0]].astype(str).str.strip()
    if (labelled_column == label).any():  # Then it is a category, as in "total loss".
        return False
    if has_blank or holds_amounts(labelled_column.head(_FIRST_ROWS).tolist()):
        return True
    return any(_is_sum_or_mean(row[place], data.iloc[:, place]) for place in amounts)


def _is_sum(cell: Any, column: pd.Series) -> bool:
    for decimal in ".,":
        (value,) = _values([cell], decimal)
        first = _values(column.head(_FIRST_ROWS).tolist(), decimal)
        # Most last rows are no larger than the first ones, and the column need not be read.
        if not abs(value) > np.abs(np.nan_to_num(first)).max():
            continue
        if np.isclose(value, np.nansum(_values(column.tolist(), decimal)), rtol=_ROUNDING):
            return True
    return False


def _is_sum_or_mean(cell: Any, column: pd.Series) -> bool:
    for decimal in ".,":
        (value,) = _values([cell], decimal)
        values = _values(column.tolist(), decimal)
        values = values[~np.isnan(values)]
        if len(values) and np.isclose(value, [values.sum(), values.mean()], rtol=_ROUNDING).any():
            return True
    return False


def _values(cells: list[Any], decimal: str) -> np.ndarray:
    words = pa.array([str(cell).strip() for cell in cells], pa.string())
    return parse(words, decimal, percent_as_fraction=True)
