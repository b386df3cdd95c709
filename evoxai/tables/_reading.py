"""From a sheet of cells to a table for training, or for a fitted model."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from evoxai.tables._cells import CellReader, category_key
from evoxai.tables._files import FileOptions, Sheet
from evoxai.tables._schema import TIME_KINDS, UNSEEN, Column, Schema, spelling

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?:[a-z]+day,? |[a-z]{{3}}, )?(?:\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d"
    rf"|\d{{1,2}}[a-z.]*[- ]{_MONTH}[-, .]+\d+|{_MONTH}[-. ]+\d+[a-z]*,? \d+|\d{{1,2}}:\d\d\b)"
    r"(?:[ t,:].*)?"
)
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|index)\W*$|^id[\W_]|^unnamed|(client|customer|user|patient)id$)"
    r"|[a-z]I[Dd]$"
)
_FEW = 20


@dataclass(frozen=True)
class ColumnChoices:
    """The user's overrides, by column name."""

    target: str | None = None
    numeric: Collection[str] = ()
    categorical: Collection[str] = ()
    ignore: Collection[str] = ()


class TrainingTable(NamedTuple):
    """A table to learn from, and what was done to get it."""

    X: pd.DataFrame
    y: pd.Series
    notes: list[str]


def table_for_training(sheet: Sheet, choices: ColumnChoices, options: FileOptions) -> TrainingTable:
    """Type a sheet's columns, and leave out those that cannot predict."""
    target = sheet.find(choices.target) if choices.target else sheet.cells.columns[-1]
    if not choices.target:
        sheet.notes.append(f"The target is the last column, {target!r}; --target names another.")
    numeric, categorical, ignored = (
        set(map(sheet.find, names))
        for names in (choices.numeric, choices.categorical, choices.ignore)
    )
    reader = CellReader(sheet, options)
    _drop_unlabelled(sheet, reader.text(target).isna())

    columns = {}
    for name in sheet.cells.columns.drop(target):
        if name in ignored:
            sheet.notes.append(f"Left out {name!r}, as asked.")
        elif name in numeric:
            columns[name] = reader.numbers(name).astype(float)
        elif name in categorical:
            columns[name] = _typed(reader, name, lenient=True).astype("category")
        elif reason := _reason_to_leave_out(name, cells := _typed(reader, name)):
            sheet.notes.append(f"Left out {name!r}: {reason}. --numeric or --categorical keeps it.")
        else:
            columns[name] = cells
    if not columns:
        raise ValueError(" ".join(["No column is left to learn from.", *sheet.notes]))
    y = _typed(reader, target, lenient=target in categorical).rename(target)
    if target not in categorical:
        _refuse_quantity(y)
    return TrainingTable(pd.DataFrame(columns), y, sheet.notes)


def table_for_prediction(
    sheet: Sheet, schema: Schema, needed: Collection[str], options: FileOptions
) -> pd.DataFrame:
    """Return a model's columns, with the ``needed`` ones filled from a sheet by name."""
    reader = CellReader(sheet, options)
    table = pd.DataFrame(np.nan, sheet.cells.index, schema.names)
    for column in schema.columns:
        if column.name not in needed:
            continue
        name = sheet.find(column.name)
        if column.categories is None:
            table[column.name] = reader.numbers(name)
            continue
        table[column.name] = _known_categories(reader, name, column)
        if (unseen := column.encode(table[column.name]) == UNSEEN).any():
            row = table.index[unseen.argmax()]
            sheet.notes.append(
                f"{unseen.sum()} cells of {name!r}, such as {sheet.cells[name][row]!r} in row "
                f"{row}, are new to the model and match none of its categories."
            )
    if (has_gap := table[list(needed)].isna().any(axis=1)).any():
        sheet.notes.append(
            f"{has_gap.sum()} row(s) have a gap in a column that the model reads; the first is row "
            f"{has_gap.idxmax()}."
        )
    return table


def _drop_unlabelled(sheet: Sheet, is_unlabelled: pd.Series) -> None:
    if is_unlabelled.all():
        raise ValueError(f"The target {is_unlabelled.name!r} is empty in every row.")
    if is_unlabelled.any():
        count, first = is_unlabelled.sum(), is_unlabelled.idxmax()
        sheet.notes.append(f"Dropped {count} row(s) without a target; the first is row {first}.")
        sheet.cells = sheet.cells[~is_unlabelled]


def _typed(reader: CellReader, name: str, lenient: bool = False) -> pd.Series:
    """Read numbers or categories. If ``lenient``, a stray word makes the column categories."""
    if not (reader.is_text(name) and reader.looks_numeric(name)):
        return reader.categories(name)
    try:
        numbers = reader.numbers(name)
    except ValueError as error:
        if lenient:
            return reader.categories(name)
        raise ValueError(f"{error} If the column is categories, add --categorical.") from error
    is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.astype(np.int64) if is_whole else numbers


def _known_categories(reader: CellReader, name: str, column: Column) -> pd.Series:
    """Read cells as the model's categories, however they were typed."""
    categories = column.categories or ()
    has_words = any(isinstance(value, str) for value in categories)
    cells = reader.text(name) if has_words and reader.is_text(name) else _typed(reader, name, True)
    known = {category_key(spelling(value)): value for value in categories}
    known = (
        {"true": True, "false": False} | known | {spelling(value): value for value in categories}
    )

    def match(cell: object) -> object:
        return known.get(spelling(cell), known.get(category_key(spelling(cell)), cell))

    return cells.astype(object).map({cell: match(cell) for cell in cells.dropna().unique()})


def _reason_to_leave_out(name: str, cells: pd.Series) -> str | None:
    cells, kind = cells.dropna(), dtypes.infer_dtype(cells)
    if cells.empty:
        return "it is empty"
    if kind in TIME_KINDS or (
        kind == "string" and cells.str.lower().str.fullmatch(_DATE).mean() > 0.8
    ):
        return "it holds dates or times"
    n_distinct = cells.astype(str).nunique() if kind == "mixed" else cells.nunique()
    if dtypes.is_numeric_dtype(cells) and not dtypes.is_bool_dtype(cells):
        if n_distinct < 0.95 * len(cells) or (cells % 1 != 0).any():
            return None
        counts_rows = n_distinct > _FEW and cells.max() - cells.min() == len(cells) - 1
        is_identifier = _IDENTIFIER_NAME.search(name) or (
            counts_rows and cells.is_monotonic_increasing
        )
        return "it looks like an identifier" if is_identifier else None
    if n_distinct > len(cells) / 2 and (n_distinct > _FEW or n_distinct == len(cells) > 5):
        return "it looks like an identifier or free text"
    return None


def _refuse_quantity(y: pd.Series) -> None:
    """Refuse a target such as age, whose whole numbers would pass as many tiny classes."""
    counts = y.value_counts()
    if dtypes.is_numeric_dtype(y) and len(counts) > _FEW and counts.min() < 5:
        raise ValueError(
            f"The target {y.name!r} is continuous ({len(counts):,} different numbers), and evoxai "
            "only classifies. Cut it into classes, or add --categorical if these are classes."
        )
