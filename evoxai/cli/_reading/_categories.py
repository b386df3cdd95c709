"""Reading a column as categories, spelt as in the file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans
from evoxai.cli._reading._cells import Cells
from evoxai.cli._reading._sheet import listed, single_spaced

_SLIP_SHARE = 0.1  # A spelling this much rarer than its usual form is a slip,
_SLIP_COUNT = 2  # and so is one that occurs no more often than this.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,18}")
_FRACTION = re.compile(r"-?\d+\.\d+")
_ARFF_MARKERS = {"?", "<null>"}


def category_key(word: str, keeps_case: bool = False) -> str:
    """Reduce a category to what stays the same when people retype it."""
    key = single_spaced(unicodedata.normalize("NFKC", word)).removesuffix(".")
    if keeps_case:
        return key
    return key.casefold()


def case_matters(counts: Mapping[str, int]) -> bool:
    """Tell whether spellings that differ only in case, such as AA and Aa, are each common."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in counts.items():
        spellings[category_key(word)][category_key(word, keeps_case=True)] += count
    for group in spellings.values():
        if len(group) > 1:
            n_commonest, n_second, *_ = sorted(group.values(), reverse=True)
            if n_second > max(_SLIP_COUNT, _SLIP_SHARE * n_commonest):
                return True
    return False


def word_counts(cells: Cells, chosen: Booleans) -> Counter[str]:
    """Count the rows that hold each of the chosen distinct cells."""
    counts: Counter[str] = Counter()
    words = compress(cells.words.tolist(), chosen)
    for word, count in zip(words, cells.counts[chosen].tolist(), strict=True):
        counts[word] += count
    return counts


class CategoryReader:
    """Converts columns, and keeps notes on how it cleaned them."""

    def __init__(self, cleans: bool) -> None:
        self._cleans = cleans
        self._columns_by_marker: dict[str, list[str]] = defaultdict(list)
        self._notes: list[str] = []

    def is_missing(self, cells: Cells, declared: Collection[str] = ()) -> Booleans:
        """Tell which distinct cells are missing values; no category that the file declares is."""
        is_missing = cells.is_missing_category.copy()
        for position in np.flatnonzero(is_missing):
            word = cells.words[position].as_py()
            if not word or cells.is_named_marker[position]:
                continue
            is_expected = bool(declared) and word in _ARFF_MARKERS
            if word in declared:
                is_missing[position] = False
            elif not is_expected and cells.name not in self._columns_by_marker[word]:
                self._columns_by_marker[word].append(cells.name)
        return is_missing

    def categories(
        self, cells: Cells, declared: Collection[str] = (), is_label: bool = False
    ) -> pd.Series:
        """Return a column as text, or as numbers or booleans where that loses no spelling."""
        is_kept = ~self.is_missing(cells, declared)
        if np.isnan(cells.stored[is_kept]).any():
            values = self._cleaned_words(cells, is_kept, declared, is_label)
        else:
            values = list(map(_int_or_float, compress(cells.originals, is_kept)))
        if is_kept.all() and not any(isinstance(value, str) for value in values):
            distinct = np.array(values)
        else:  # Beside NaN, whole numbers would become floats, which round long codes.
            distinct = np.full(len(is_kept), np.nan, object)
            distinct[is_kept] = values
        return pd.Series(distinct[cells.codes], cells.rows, distinct.dtype, cells.name, copy=False)

    def notes(self) -> list[str]:
        """Say what was cleaned in the columns read so far."""
        markers = [
            f"In {listed(names)}, {word!r} was read as a gap; --no-cleaning keeps it as a category."
            for word, names in self._columns_by_marker.items()
        ]
        return markers + self._notes

    def _cleaned_words(
        self, cells: Cells, is_kept: Booleans, declared: Collection[str], is_label: bool
    ) -> list[Any]:
        counts = word_counts(cells, is_kept)
        if self._cleans and not set(counts).issubset(declared):
            usual = self._usual_spellings(cells.name, counts)
        else:
            usual = {word: word for word in counts}
        typed = _typed(set(usual.values()), is_label)
        return [typed[usual[word]] for word in compress(cells.words.tolist(), is_kept)]

    def _usual_spellings(self, name: str, counts: Counter[str]) -> dict[str, str]:
        """Map each word to its commonest spelling."""
        is_flag = set(map(category_key, counts)) == {"true", "false"}
        keeps_case = not is_flag and case_matters(counts)
        if keeps_case:
            self._notes.append(
                f"In {name!r}, spellings that differ only in case are each common, so they were "
                "kept apart."
            )
        commonest: dict[str, str] = {}
        usual = {}
        for word in sorted(counts, key=lambda word: (-counts[word], word)):
            key = category_key(word, keeps_case)
            usual[word] = commonest.setdefault(key, word)
        slips = [word for word in usual if usual[word] != word]
        if slips:
            self._notes.append(
                f"In {name!r}, spellings such as {slips[0]!r} and {usual[slips[0]]!r} were merged; "
                "--no-cleaning keeps them apart."
            )
        return usual


def _int_or_float(number: Any) -> int | float:
    if isinstance(number, int):
        return number
    return float(number)


def _typed(words: set[str], is_label: bool) -> dict[str, Any]:
    """Give words the type that pandas would, so that the model also takes a data frame."""
    if all(_WHOLE.fullmatch(word) and abs(int(word)) < 2**63 for word in words):
        return {word: int(word) for word in words}
    if all(_FRACTION.fullmatch(word) and str(float(word)) == word for word in words):
        return {word: float(word) for word in words}
    spellings = sorted(word.title() for word in words)
    if is_label:  # A label is written out again, so TRUE must not become True.
        spellings = sorted(words)
    if spellings == ["False", "True"]:
        return {word: word.title() == "True" for word in words}
    return {word: word for word in words}
