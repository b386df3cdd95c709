"""From a sheet to the columns of a fitted model."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Scalar
from evoxai._tables import Column, Schema, spelling
from evoxai.cli._reading._categories import case_matters, category_key, word_counts
from evoxai.cli._reading._cells import Cells
from evoxai.cli._reading._numbers import NumberReader
from evoxai.cli._reading._sheet import FileOptions, Sheet
from evoxai.cli._reading._unusable import unreadable_reason


def table_for_prediction(
    sheet: Sheet, schema: Schema, needed: Collection[str], options: FileOptions
) -> pd.DataFrame:
    """Return a model's columns, with the ``needed`` ones filled from a sheet by name."""
    is_positional = not options.has_header and len(schema.columns) == sheet.cells.shape[1]
    if is_positional and schema.complete and not set(needed).issubset(sheet.cells):
        sheet.cells = sheet.cells.set_axis(schema.names, axis=1)
        sheet.notes.append("They were taken as the model's columns, in order, and renamed.")
    sources = {name: sheet.find(name) for name in needed}
    numeric = [column.name for column in schema.columns if column.categories is None]
    witnesses = [source for name in numeric for source in sheet.matches(name)]
    reader = NumberReader(sheet, options, witnesses, schema.percent_as_fraction)
    columns: dict[str, Any] = dict.fromkeys(schema.names, np.broadcast_to(np.nan, len(sheet.cells)))
    has_gap = np.zeros(len(sheet.cells), bool)
    for column in schema.columns:
        if (source := sources.get(column.name)) is None:
            continue
        if reason := unreadable_reason(reader.columns[source]):
            raise ValueError(f"Column {source!r} cannot be used: {reason}.")
        if column.categories is None:
            columns[column.name] = reader.numbers(source)
        else:
            matcher = _Matcher(reader, source, column, schema.complete, options.cleans)
            columns[column.name] = matcher.categories()
            sheet.notes += matcher.notes()
        has_gap |= pd.isna(columns[column.name])
    sheet.notes += reader.notes()
    if has_gap.any():
        sheet.notes.append(
            f"{has_gap.sum()} row(s) have a gap in a column that the model reads; the first is row "
            f"{sheet.cells.index[has_gap.argmax()]}."
        )
    return pd.DataFrame(columns, sheet.cells.index, copy=False)


class _Matcher:
    """Reads cells as a model's categories: as spelt if it knows them so, else once cleaned."""

    def __init__(
        self, reader: NumberReader, name: str, column: Column, is_complete: bool, cleans: bool
    ) -> None:
        self._cells: Cells = reader.cells(name)
        self._is_complete, self._cleans, self._asked_gaps = is_complete, cleans, reader.gaps.asked
        known = column.categories or ()
        self._exact = {spelling(value): value for value in known}
        self._exact |= {str(value): value for value in known}
        # Rules that name only AA do not say that Aa is the same, so there the file decides.
        self._keeps_case = not is_complete and case_matters(
            word_counts(self._cells, ~self._cells.is_gap)
        )
        self._retyped = _unambiguous(known, lambda value: self._key(str(value)))
        self._truths = {str(bool(value)).lower(): value for value in known if value in {0, 1}}
        self._by_number = _unambiguous(known, _number)
        self._holds_numbers = not any(isinstance(value, str) for value in known)
        self._numbers = self._cells.stored.copy()
        if self._holds_numbers:
            self._numbers = self._cells.reading(self._cells.proven_mark or ".").copy()
            with suppress(ValueError):  # A stray word is only a new category.
                self._numbers[self._cells.codes] = reader.numbers(name)
        self._is_new = np.zeros(len(self._numbers), bool)

    def categories(self) -> pd.Categorical:
        """Return the column, with the cells that match nothing as they are."""
        cells = self._cells
        words = cells.words.tolist()
        matched = np.array([self._match(at, word) for at, word in enumerate(words)], object)
        codes, values = pd.factorize(matched)
        return pd.Categorical.from_codes(codes[cells.codes], pd.Index(values, object))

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

    def _match(self, at: int, word: str) -> Scalar | None:
        cells = self._cells
        if word.lower() in self._asked_gaps:
            return None
        for spelt in (cells.originals[at], word):
            if spelt in self._exact:
                return self._exact[spelt]
        if self._numbers[at] in self._by_number:
            return self._by_number[self._numbers[at]]
        if word.lower() in self._truths:
            return self._truths[word.lower()]
        if cells.is_gap[at] or (self._holds_numbers and not cells.is_filled[at]):
            return None
        if self._cleans and self._key(word) in self._retyped:
            return self._retyped[self._key(word)]
        self._is_new[at] = True
        return word


def _unambiguous(values: Iterable[Scalar], key: Callable[[Scalar], Any]) -> dict[Any, Scalar]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return {shared: group[0] for shared, group in groups.items() if len(group) == 1}


def _number(value: Scalar) -> float | None:
    """Return a category's value, unless its neighbours would round to the same float."""
    with suppress(ValueError):
        return float(value) if abs(float(value)) < 2**53 else None
    return None
