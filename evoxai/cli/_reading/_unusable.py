"""Why a column cannot predict: it is empty, or holds identifiers, free text or dates."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from evoxai._core.types import Floats
from evoxai._tables import MAX_CATEGORIES, TIME_KINDS
from evoxai.cli._reading._cells import Cells
from evoxai.cli._reading._numerals import matching

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?i)^(?:[a-z]+day,? |[a-z]{{3}}, )?(?:\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d"
    rf"|\d{{1,2}}[a-z.]*[- ]{_MONTH}[-, .]+\d+|{_MONTH}[-. ]+\d+[a-z]*,? \d+|\d{{1,2}}:\d\d\b)"
    r"(?:[ t,:].*)?$"
)
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])id\W*$|^id[\W_]|^unnamed|(client|customer|user|patient|row)id$)|[a-z]I[Dd]$"
)
# These also name quantities, such as a price index, so nearly every cell must differ.
_COUNTER_NAME = re.compile(
    r"(?i)(^|[\W_])(key|no|nr|index|row.?(names?|num(ber)?)?|obs|serial|(code|case).number)\W*$|^#$"
)
_FEW = 20  # Fewer different cells are too few to tell an identifier by.

_EMPTY, _TIMES, _IDENTIFIER = (
    "it is empty",
    "it holds dates or times",
    "it looks like an identifier",
)


def unreadable_reason(column: pd.Series) -> str | None:
    """Say what a typed column holds, if that is neither numbers nor categories."""
    if column.dtype != object or not (filled := column.notna()).any():
        return None
    cell = column.iloc[filled.argmax()]
    if isinstance(cell, list | np.ndarray | Mapping):
        return "it holds lists or records"
    return "it holds binary data" if isinstance(cell, bytes) else None


def reason_against_numbers(name: str, numbers: Floats) -> str | None:
    """Say why a column of numbers should be left out, if it should."""
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return _EMPTY
    if (numbers != np.floor(numbers)).any():
        return None
    n_distinct = len(pd.unique(numbers))
    share = n_distinct / len(numbers)
    if share >= 0.95 and (_IDENTIFIER_NAME.search(name) or _COUNTER_NAME.search(name)):
        return _IDENTIFIER
    if n_distinct <= _FEW or share <= 0.5:
        return None
    # A counter may skip the rows that were filtered out, or restart where two files were joined.
    steps = np.diff(numbers) * np.sign(np.median(np.diff(numbers)))
    counts_rows = (steps == 1).mean() > 0.8 or ((steps > 0).all() and np.median(steps) <= 2)
    return _IDENTIFIER if counts_rows or _IDENTIFIER_NAME.search(name) else None


def reason_against_categories(column: pd.Series, cells: Cells) -> str | None:
    """Say why a column of anything but numbers should be left out, if it should."""
    counts = np.where(cells.is_gap, 0, cells.counts)
    n_cells, n_distinct = counts.sum(), np.count_nonzero(counts)
    if not n_cells:
        return _EMPTY
    if dtypes.infer_dtype(column) in TIME_KINDS or (
        re.search(rb"\d", cells.signs)  # The long pattern is slow to compile.
        and matching(cells.words, r"\d\D+\d").any()
        and counts[matching(cells.words, _DATE)].sum() > 0.8 * n_cells
    ):
        return _TIMES
    if n_distinct > n_cells / 2 and (n_distinct > _FEW or n_distinct == n_cells > 5):
        return f"{_IDENTIFIER} or free text"
    if n_distinct > MAX_CATEGORIES:
        return f"it has {n_distinct:,} categories, and the limit is {MAX_CATEGORIES:,}"
    return None


def is_named_identifier(cells: Cells) -> bool:
    """Tell an identifier by its name, whatever mix of numbers and words it holds."""
    return bool(_IDENTIFIER_NAME.search(cells.name)) and len(cells.counts) > len(cells.codes) / 2
