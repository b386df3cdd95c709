"""From a sheet to the columns of a fitted model."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from evoxai._tables import FileOptions, Schema
from evoxai.cli._reading._matching import CategoryMatcher
from evoxai.cli._reading._numbers import NumberReader
from evoxai.cli._reading._sheet import Sheet
from evoxai.cli._reading._unusable import check_readable


def table_for_prediction(
    sheet: Sheet, schema: Schema, needed: Collection[str], options: FileOptions
) -> pd.DataFrame:
    """Return a model's columns, with the ``needed`` ones filled from a sheet by name."""
    if not sheet.has_header:
        _name_in_order(sheet, schema, needed)
    sources = {name: sheet.find(name) for name in needed}
    reader = NumberReader(
        sheet, options, _numeric_sources(sheet, schema), schema.percent_as_fraction
    )
    unread = np.broadcast_to(np.nan, len(sheet.cells))
    columns: dict[str, Any] = dict.fromkeys(schema.names, unread)
    has_missing = np.zeros(len(sheet.cells), bool)
    for column in schema.columns:
        if column.name not in sources:
            continue
        source = sources[column.name]
        check_readable(source, reader.columns[source])
        if column.categories is None:
            columns[column.name] = reader.numbers(source)
            reader.note_likely_codes(source, columns[column.name])
        else:
            matcher = CategoryMatcher(reader, source, column, schema.complete, options.cleans)
            columns[column.name] = matcher.categories()
            sheet.notes += matcher.notes()
        has_missing |= pd.isna(columns[column.name])
    sheet.notes += reader.notes()
    if has_missing.any():
        sheet.notes.append(
            f"{has_missing.sum()} row(s) have a gap in a column that the model reads; the first is "
            f"row {sheet.cells.index[has_missing.argmax()]}."
        )
    return pd.DataFrame(columns, sheet.cells.index, copy=False)


def _name_in_order(sheet: Sheet, schema: Schema, needed: Collection[str]) -> None:
    """Give a file without a header the model's names, if it has as many columns."""
    has_same_width = len(schema.columns) == sheet.cells.shape[1]
    if has_same_width and schema.complete and not set(needed).issubset(sheet.cells):
        sheet.cells = sheet.cells.set_axis(schema.names, axis=1)
        sheet.notes.append("They were taken as the model's columns, in order, and renamed.")


def _numeric_sources(sheet: Sheet, schema: Schema) -> list[str]:
    sources = []
    for column in schema.columns:
        if column.categories is None:
            sources += sheet.matches(column.name)
    return sources
