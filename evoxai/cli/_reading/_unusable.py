"""Why a column cannot predict: it is empty, or holds identifiers, free text or dates."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from evoxai._core.types import Floats, Integers
from evoxai._tables import MAX_CATEGORIES, TIME_KINDS
from evoxai.cli._reading._cells import Cells
from evoxai.cli._reading._words import matching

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
_NEARLY_ALL = 0.95
_MOST = 0.8

_EMPTY = "it is empty"
HOLDS_TIMES = "it holds dates or times"
_IDENTIFIER = "it looks like an identifier"


def unreadable_reason(column: pd.Series) -> str | None:
    """Say what a typed column holds, if that is neither numbers nor categories."""
    if column.dtype != object or column.isna().all():
        return None
    cell = column.iloc[column.notna().argmax()]
    if isinstance(cell, list | np.ndarray | Mapping):
        return "it holds lists or records"
    if isinstance(cell, bytes):
        return "it holds binary data"
    return None


def check_readable(name: str, column: pd.Series) -> None:
    """Refuse a column that is needed, but holds neither numbers nor categories."""
    reason = unreadable_reason(column)
    if reason:
        raise ValueError(f"Column {name!r} cannot be used: {reason}.")


def reason_against_numbers(name: str, numbers: Floats) -> str | None:
    """Say why a column of numbers should be left out, if it should."""
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return _EMPTY
    if (numbers != np.floor(numbers)).any():
        return None
    n_distinct = len(pd.unique(numbers))
    share = n_distinct / len(numbers)
    if share >= _NEARLY_ALL and (_IDENTIFIER_NAME.search(name) or _COUNTER_NAME.search(name)):
        return _IDENTIFIER
    if n_distinct <= _FEW or share <= 0.5:
        return None
    if _counts_rows(numbers) or _IDENTIFIER_NAME.search(name):
        return _IDENTIFIER
    return None


def _counts_rows(numbers: Floats) -> bool:
    """Tell a counter, which may skip filtered rows, or restart where two files were joined."""
    steps = np.diff(numbers)
    steps *= np.sign(np.median(steps))  # It may count down.
    if (steps == 1).mean() > _MOST:
        return True
    return bool((steps > 0).all() and np.median(steps) <= 2)


def reason_against_categories(column: pd.Series, cells: Cells) -> str | None:
    """Say why a column of anything but numbers should be left out, if it should."""
    counts = np.where(cells.is_missing_category, 0, cells.counts)
    n_cells = counts.sum()
    n_distinct = np.count_nonzero(counts)
    if not n_cells:
        return _EMPTY
    if dtypes.infer_dtype(column) in TIME_KINDS or _holds_written_dates(cells, counts):
        return HOLDS_TIMES
    if n_distinct > n_cells / 2 and (n_distinct > _FEW or n_distinct == n_cells > 5):
        return f"{_IDENTIFIER} or free text"
    if n_distinct > MAX_CATEGORIES:
        return f"it has {n_distinct:,} categories, and the limit is {MAX_CATEGORIES:,}"
    return None


def _holds_written_dates(cells: Cells, counts: Integers) -> bool:
    # Two quick tests come first, since the long pattern is slow to compile.
    if not re.search(rb"\d", cells.characters) or not matching(cells.words, r"\d\D+\d").any():
        return False
    return bool(counts[matching(cells.words, _DATE)].sum() > _MOST * counts.sum())


def is_named_identifier(cells: Cells) -> bool:
    """Tell an identifier by its name, whatever mix of numbers and words it holds."""
    return bool(_IDENTIFIER_NAME.search(cells.name)) and len(cells.counts) > len(cells.codes) / 2
