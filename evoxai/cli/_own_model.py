"""``evoxai explain --model``: a user's saved model, and the table as that model needs it."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from evoxai._tables import FileOptions, unused_name
from evoxai.cli._input import column_choices, describe, file_options, open_data
from evoxai.cli._reading import Sheet, TrainingTable, table_for_training
from evoxai.surrogate import check_black_box, owner_of, trained_inputs


def load_black_box(path: Path) -> Any:
    """Read a model that joblib or pickle saved. This runs code from the file."""
    try:
        model = joblib.load(path)
    except OSError:
        raise
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(
            f"{path} is not a model saved by joblib, or needs a library: {error!r}"
        ) from error
    try:
        check_black_box(model)
    except TypeError as error:
        kind = type(model).__name__
        raise ValueError(f"{path} holds a {kind}, which has no predict method.") from error
    return model


def table_for_model(
    model: Any, arguments: Namespace
) -> tuple[pd.DataFrame, pd.Series | None, list[str], FileOptions]:
    """Return the model's columns, even identifiers; any target; notes; and how all was read."""
    trained = trained_inputs(owner_of(model))
    options = file_options(arguments)
    if trained.category_positions:  # It knows its categories by their spelling, such as "?".
        options = replace(options, cleans=False)
    choices = column_choices(arguments)
    sheet = open_data(arguments.data, trained.names, options)
    present = list(sheet.cells)
    target = sheet.find(choices.target or sheet.target or present[-1])

    if trained.names:
        headings = {trained.stored_name(name): name for name in present}
        needed = [headings.get(name) or sheet.find(name) for name in trained.names]
    else:
        ignored = [sheet.find(name) for name in choices.ignore]
        needed = [name for name in present if name not in ignored]
        if len(needed) != trained.width:
            needed = [name for name in needed if name != target]
    has_target = target not in needed
    if not has_target:
        if choices.target:
            raise ValueError(f"The model reads {target!r}, so that cannot be the target.")
        sheet = _with_blank_target(sheet)

    unused = [name for name in present if name not in needed and name != target]
    categorical = [name for at, name in enumerate(needed) if at in trained.category_positions]
    choices = replace(
        choices, categorical=[*choices.categorical, *categorical], ignore=unused, keep=needed
    )
    table = table_for_training(sheet, choices, options)
    lost = [name for name in needed if name not in table.X]
    if lost:
        raise ValueError(f"The model needs {lost}, which cannot be read. {' '.join(table.notes)}")
    X = table.X[needed]
    if trained.names and trained.names != [trained.stored_name(name) for name in needed]:
        X = X.set_axis(trained.names, axis=1)  # The file spells them in another letter case.
    notes = _describe(table, has_target)
    if has_target:
        return X, table.y, notes, table.options
    return X, None, notes, table.options


def _with_blank_target(sheet: Sheet) -> Sheet:
    """Add a target that says nothing, because the reader wants one."""
    target = unused_name("target", sheet.cells)
    return replace(sheet, cells=sheet.cells.assign(**{target: "none"}), target=target)


def _describe(table: TrainingTable, has_target: bool) -> list[str]:
    on_target, *others = describe(table)
    if not has_target:
        on_target = f"{len(table.X):,} rows, with no target beside the model's columns."
    others = [note.replace(", as asked.", ": the model does not read it.") for note in others]
    return [on_target, *others]
