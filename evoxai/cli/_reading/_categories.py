"""Reading a column as categories, spelt as in the file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from evoxai.cli._reading._cells import Cells, GapWords
from evoxai.cli._reading._sheet import listed

_SLIP_SHARE = 0.1  # A spelling this much rarer than its usual form is a slip,
_SLIP_COUNT = 2  # and so is one that occurs no more often than this.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,18}")
_FRACTION = re.compile(r"-?\d+\.\d+")


def category_key(word: str, keeps_case: bool = False) -> str:
    """Reduce a category to what stays the same when people retype it."""
    key = " ".join(unicodedata.normalize("NFKC", word).split()).removesuffix(".")
    return key if keeps_case else key.casefold()


def case_matters(counts: Mapping[str, int]) -> bool:
    """Tell whether spellings that differ only in case, such as AA and Aa, are each common."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in counts.items():
        spellings[category_key(word)][category_key(word, keeps_case=True)] += count
    commonest = (group.most_common(2) for group in spellings.values() if len(group) > 1)
    return any(n > max(_SLIP_COUNT, _SLIP_SHARE * most) for (_, most), (_, n) in commonest)


def word_counts(cells: Cells, chosen: np.ndarray) -> Counter[str]:
    """Count the rows that hold each of the chosen distinct cells."""
    counts: Counter[str] = Counter()
    for word, count in compress(zip(cells.words.tolist(), cells.counts, strict=True), chosen):
        counts[word] += int(count)
    return counts


class CategoryReader:
    """Converts columns, and keeps notes on how it cleaned them."""

    def __init__(self, gaps: GapWords, cleans: bool) -> None:
        self._gaps, self._cleans = gaps, cleans
        self._gap_columns: dict[str, list[str]] = defaultdict(list)
        self._notes: list[str] = []

    def gaps(self, cells: Cells, declared: Collection[str] = ()) -> np.ndarray:
        """Tell which distinct cells are gaps; a category that the file declares is none."""
        is_gap = cells.is_gap.copy()
        for at in np.flatnonzero(is_gap):
            word = cells.words[at].as_py()
            if word and word.lower() not in self._gaps.asked:
                is_gap[at] = word not in declared
                if is_gap[at] and not (declared and word in {"?", "<null>"}):
                    self._gap_columns[word].append(cells.name)
        return is_gap

    def categories(
        self, cells: Cells, declared: Collection[str] = (), is_label: bool = False
    ) -> pd.Series:
        """Return a column as text, or as numbers or booleans where that loses no spelling."""
        is_kept = ~self.gaps(cells, declared)
        if not np.isnan(cells.stored[is_kept]).any():
            values = [
                c if isinstance(c, int) else float(c) for c in compress(cells.originals, is_kept)
            ]
        else:
            counts = word_counts(cells, is_kept)
            merges = self._cleans and not set(counts).issubset(declared)
            usual = self._usual(cells.name, counts) if merges else {word: word for word in counts}
            typed = _typed(set(usual.values()), is_label)
            values = [typed[usual[word]] for word in compress(cells.words.tolist(), is_kept)]
        distinct: np.ndarray = np.full(len(is_kept), np.nan, object)
        distinct[is_kept] = values
        if is_kept.all() and not any(isinstance(value, str) for value in values):
            distinct = np.array(values)  # With gaps they would become floats, which round codes.
        return pd.Series(distinct[cells.codes], cells.rows, distinct.dtype, cells.name, copy=False)

    def notes(self) -> list[str]:
        """Say what was cleaned in the columns read so far."""
        gaps = [
            f"In {listed(list(dict.fromkeys(names)))}, {word!r} was read as a gap; "
            "--no-cleaning keeps it as a category."
            for word, names in self._gap_columns.items()
        ]
        return gaps + self._notes

    def _usual(self, name: str, counts: Counter[str]) -> dict[str, str]:
        """Map each word to its commonest spelling."""
        is_flag = set(map(category_key, counts)) == {"true", "false"}
        if keeps_case := not is_flag and case_matters(counts):
            self._notes.append(
                f"In {name!r}, spellings that differ only in case are each common, so they were "
                "kept apart."
            )
        first: dict[str, str] = {}
        usual = {
            word: first.setdefault(category_key(word, keeps_case), word)
            for word in sorted(counts, key=lambda word: (-counts[word], word))
        }
        if rare := next((word for word in usual if usual[word] != word), None):
            self._notes.append(
                f"In {name!r}, spellings such as {rare!r} and {usual[rare]!r} were merged; "
                "--no-cleaning keeps them apart."
            )
        return usual


def _typed(words: set[str], is_label: bool) -> dict[str, Any]:
    """Give words the type that pandas would, so that the model also takes a data frame."""
    if all(_WHOLE.fullmatch(word) and abs(int(word)) < 2**63 for word in words):
        return {word: int(word) for word in words}
    if all(_FRACTION.fullmatch(word) and str(float(word)) == word for word in words):
        return {word: float(word) for word in words}
    # A label is written out again, so TRUE must not become True.
    if {word if is_label else word.title() for word in words} == {"True", "False"} and len(
        words
    ) == 2:
        return {word: word.title() == "True" for word in words}
    return {word: word for word in words}
