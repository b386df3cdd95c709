"""Matching a file's cells to the categories that a model knows."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Scalar
from evoxai._tables import Column, spelling
from evoxai.cli._reading._categories import case_matters, category_key, word_counts
from evoxai.cli._reading._numbers import NumberReader


class CategoryMatcher:
    """Reads cells as a model's categories: as spelt if it knows them so, else once cleaned."""

    def __init__(
        self, reader: NumberReader, name: str, column: Column, is_complete: bool, cleans: bool
    ) -> None:
        cells = reader.cells(name)
        known = column.categories or ()
        self._cells = cells
        self._is_complete = is_complete
        self._cleans = cleans
        self._is_new = np.zeros(len(cells.words), bool)

        # Rules that name only AA do not say that Aa is the same, so there the file decides.
        self._keeps_case = False
        if not is_complete:
            self._keeps_case = case_matters(word_counts(cells, ~cells.is_missing_category))

        self._by_spelling = {spelling(value): value for value in known}
        self._by_spelling |= {str(value): value for value in known}
        self._by_key = _unambiguous(known, lambda value: self._key(str(value)))
        self._by_truth = {str(bool(value)).lower(): value for value in known if value in {0, 1}}
        self._by_number = _unambiguous(known, _exact_number)

        self._knows_only_numbers = not any(isinstance(value, str) for value in known)
        self._numbers = cells.stored
        if self._knows_only_numbers:
            self._numbers = cells.values(cells.proven_mark or ".").copy()
            with suppress(ValueError):  # A stray word is only a new category.
                self._numbers[cells.codes] = reader.numbers(name)

    def categories(self) -> pd.Categorical:
        """Return the column, with the cells that match nothing as they are."""
        words = self._cells.words.tolist()
        matched = [self._match(position, word) for position, word in enumerate(words)]
        codes, values = pd.factorize(np.array(matched, object))
        return pd.Categorical.from_codes(codes[self._cells.codes], pd.Index(values, object))

    def notes(self) -> list[str]:
        """Say which cells matched nothing, unless the model names only some categories."""
        if not (self._is_complete and self._is_new.any()):
            return []
        row, word = self._cells.example(self._is_new)
        return [
            f"{self._cells.counts[self._is_new].sum()} cells of {self._cells.name!r}, such as "
            f"{word!r} in row {row}, are new to the model and match none of its categories."
        ]

    def _key(self, word: str) -> str:
        return category_key(word, self._keeps_case)

    def _match(self, position: int, word: str) -> Scalar | None:
        """Return the category of a distinct cell, or ``None`` for a missing value."""
        cells = self._cells
        if cells.is_named_marker[position]:
            return None
        for spelt in (cells.originals[position], word):
            if spelt in self._by_spelling:
                return self._by_spelling[spelt]
        if self._numbers[position] in self._by_number:
            return self._by_number[self._numbers[position]]
        if word.lower() in self._by_truth:
            return self._by_truth[word.lower()]
        if cells.is_missing_category[position]:
            return None
        if self._knows_only_numbers and not cells.is_filled[position]:
            return None
        if self._cleans and self._key(word) in self._by_key:
            return self._by_key[self._key(word)]
        self._is_new[position] = True
        return word


def _unambiguous(values: Iterable[Scalar], key: Callable[[Scalar], Any]) -> dict[Any, Scalar]:
    """Index values by a key, leaving out those that share one."""
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return {shared: group[0] for shared, group in groups.items() if len(group) == 1}


def _exact_number(value: Scalar) -> float | None:
    """Return a category's value, unless its neighbours would round to the same float."""
    try:
        number = float(value)
    except ValueError:
        return None
    if abs(number) < 2**53:
        return number
    return None
