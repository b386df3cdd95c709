"""The words and codes that mark a missing value."""

import re

import numpy as np
import pyarrow as pa

from evoxai._core.types import Booleans, Floats
from evoxai._tables import FileOptions, format_number
from evoxai._tables.numerals import MISSING_NUMBER_WORDS, MISSING_WORDS
from evoxai.cli._reading._numerals import parse

_LEADING_ZERO = re.compile(r"0\d")
_NINES = re.compile(r"-?9+[89](\.9+)?")  # 99, 998 and -999.9, as surveys and loggers write them
_LEAST_USES = 3
_MOST_CODES = 3
_LEAST_MEASURED_VALUES = 10  # With fewer, the column holds grades, of which -1 may be one.
_SAMPLE_SIZE = 5_000
_STANDS_OUT = 4  # times the usual count of a value, or the usual step between values


class MissingMarkers:
    """The markers, in lower case: those that the user names, and all for each type of column."""

    def __init__(self, options: FileOptions) -> None:
        self.named = {word.strip().lower() for word in options.missing}
        self.codes = _values_of(self.named)
        self.among_numbers = pa.array(self.named | MISSING_NUMBER_WORDS)
        self.among_categories = pa.array(self.named | {""})
        if options.cleans:
            self.among_categories = pa.array(self.named | {""} | MISSING_WORDS)

    def is_code(self, values: Floats) -> Booleans:
        """Tell which numbers equal a named code, however either is written."""
        return np.isin(values, self.codes)


def _values_of(words: set[str]) -> list[float]:
    """Return the numbers among some words. One such as 000 is a word, unlike 0."""
    numerals = pa.array([word for word in words if not _LEADING_ZERO.match(word)], pa.string())
    with_point = parse(numerals, ".", percent_as_fraction=False)
    with_comma = parse(numerals, ",", percent_as_fraction=False)
    values = np.where(np.isnan(with_point), with_comma, with_point)
    values = values[~np.isnan(values)]
    fractions = values[values % 1 != 0]
    stored_as_float32 = fractions.astype(np.float32)
    return [*values.tolist(), *stored_as_float32.tolist()]


def likely_code_notes(name: str, numbers: Floats) -> list[str]:
    """Point out numbers that look like codes for a missing value."""
    notes = []
    for code in _likely_codes(numbers[~np.isnan(numbers)]):
        count = np.count_nonzero(numbers == code)
        text = format_number(code)
        notes.append(
            f"In {name!r}, {count:,} cells are {text}, unlike all the others. If that marks a gap, "
            f"add --missing={text}."
        )
    return notes


def _likely_codes(numbers: Floats) -> list[float]:
    if len(numbers) <= _LEAST_MEASURED_VALUES:
        return []
    codes = _negative_codes(numbers)
    for extreme in (float(numbers.min()), float(numbers.max())):
        if extreme not in codes and _is_distant_nines(extreme, numbers):
            codes.append(extreme)
    return codes


def _negative_codes(numbers: Floats) -> list[float]:
    """Return the few negative whole numbers that recur in a column of positive measurements."""
    is_negative = numbers < 0
    if not is_negative.any():
        return []
    candidates, counts = np.unique(numbers[is_negative], return_counts=True)
    if len(candidates) > _MOST_CODES or (candidates % 1).any():
        return []
    others = numbers[~is_negative]
    measured, measured_counts = np.unique(others[:_SAMPLE_SIZE], return_counts=True)
    if len(measured) < _LEAST_MEASURED_VALUES:
        return []
    # In a column of whole numbers from -1 to 20, the -1 is neither far off nor unusually common.
    is_far = measured[0] - candidates.max() > _STANDS_OUT * np.median(np.diff(measured))
    usual_share = measured_counts.max() / measured_counts.sum()
    is_common = counts / len(others) > _STANDS_OUT * usual_share
    return candidates[(counts >= _LEAST_USES) & (is_far | is_common)].tolist()


def _is_distant_nines(extreme: float, numbers: Floats) -> bool:
    """Tell a number such as 999 that recurs, further from the others than they are wide."""
    if not _NINES.fullmatch(format_number(extreme)):
        return False
    others = numbers[numbers != extreme]
    if len(numbers) - len(others) < _LEAST_USES or len(others) == 0:
        return False
    return bool(np.abs(others - extreme).min() > np.ptp(others) > 0)
