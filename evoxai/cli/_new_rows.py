"""Reading the rows that ``evoxai check`` scores: all the model's columns, and the true targets."""

from dataclasses import replace
from typing import Any

import pandas as pd

from evoxai._tables import Column, plain
from evoxai.cli._cut_target import cut_target, threshold_in
from evoxai.cli._reading import FileOptions, Sheet, table_for_prediction


def with_other_columns(
    table: pd.DataFrame, sheet: Sheet, rules: Any, options: FileOptions
) -> tuple[pd.DataFrame, list[str]]:
    """Add the columns whose drift is measured to those that the rules use, and note any skipped.

    What ``predict`` can read, this can too: a fault in a column that no rule uses only skips it.
    """
    schema = rules.schema
    columns = {name: table[name] for name in rules.columns}
    skipped = []
    for name in schema.names:
        if name in columns:
            continue
        if schema.profile(name) is not None and sheet.matches(name):
            try:
                columns[name] = _read_quietly(sheet, schema, name, options)
            except ValueError as error:
                skipped.append(f"The drift of {name!r} is not measured. {error}")
    if not schema.named:  # Its columns go by their places, so none may be left out.
        return table.assign(**columns), skipped
    return pd.DataFrame(columns, table.index, copy=False), skipped


def read_targets(
    sheet: Sheet, rules: Any, target: str | None, options: FileOptions
) -> pd.Series | None:
    """Return the named column, else the one that the fit used, else a last one of the classes."""
    if target is not None:
        return _read_target(sheet, rules, sheet.find(target), options)
    fitted_to = getattr(rules.training, "target_name", None)
    if fitted_to is not None:
        if not sheet.matches(fitted_to):
            return None
        return _read_target(sheet, rules, sheet.find(fitted_to), options)

    last = sheet.target or sheet.cells.columns[-1]
    is_an_input = any(last in sheet.matches(name) for name in rules.schema.names)
    # `predict` writes its answers last, and scoring them against themselves would flatter.
    if rules.task.is_regression or is_an_input or last.endswith("prediction"):
        return None
    try:
        labels = _read_target(sheet, rules, last, options)
    except ValueError:
        return None
    if not labels.dropna().isin([plain(label) for label in rules.classes]).all():
        return None
    sheet.notes.append(f"The last column, {last!r}, was taken as the true labels; see --target.")
    return labels


def _read_target(sheet: Sheet, rules: Any, name: str, options: FileOptions) -> pd.Series:
    if rules.task.is_regression:
        return _read_as(sheet, rules, Column(name), options)
    labels = tuple(plain(label) for label in rules.classes)
    threshold = threshold_in(labels[-1], name)
    if threshold is None:
        return _read_as(sheet, rules, Column(name, labels), options)
    return cut_target(_read_as(sheet, rules, Column(name), options), threshold)


def _read_as(sheet: Sheet, rules: Any, column: Column, options: FileOptions) -> pd.Series:
    """Read one more column beside the model's, whose numbers may prove the decimal mark."""
    others = [own for own in rules.schema.columns if own.name != column.name]
    schema = replace(rules.schema, columns=(*others, column))
    return _read_quietly(sheet, schema, column.name, options)


def _read_quietly(sheet: Sheet, schema: Any, name: str, options: FileOptions) -> pd.Series:
    """Read a column without the notes, which speak of what the rules read."""
    return table_for_prediction(replace(sheet, notes=[]), schema, [name], options)[name]
