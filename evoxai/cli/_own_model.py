"""``evoxai explain --model``: a user's saved model, and the table as that model needs it."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from evoxai.cli._input import column_choices, describe, file_options, open_data
from evoxai.cli._reading import table_for_training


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
    if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
        raise ValueError(f"{path} holds a {type(model).__name__}, which has no predict method.")
    return model


def table_for_model(
    model: Any, arguments: Namespace
) -> tuple[pd.DataFrame, pd.Series | None, list[str]]:
    """Return the model's columns, even identifiers; the target, if there is one; and notes."""
    options, names = (
        file_options(arguments),
        list(map(str, getattr(model, "feature_names_in_", []))),
    )
    sheet = open_data(arguments.data, names, options)
    choices, present = column_choices(arguments), list(sheet.cells)
    needed = list(map(sheet.find, names))
    others = [name for name in present if name not in map(sheet.find, choices.ignore)]
    if not names and getattr(model, "n_features_in_", None) == len(others):
        needed = others
    target = sheet.find(choices.target or sheet.target or present[-1])
    has_target = target not in needed
    if choices.target and not has_target:
        raise ValueError(f"The model reads {target!r}, so that cannot be the target.")
    if not has_target:  # The reader wants one.
        target = " ".join(present) + " target"
        sheet = replace(sheet, cells=sheet.cells.assign(**{target: "none"}), target=target)
    needed = needed or [name for name in others if name != target]
    unused = [name for name in present if name not in needed and name != target]
    table = table_for_training(sheet, replace(choices, ignore=unused, keep=needed), options)
    if lost := [name for name in needed if name not in table.X]:
        raise ValueError(f"The model needs {lost}, which cannot be read. {' '.join(table.notes)}")
    X = table.X[needed].set_axis(names or needed, axis=1)
    notes = [
        note.replace(", as asked.", ": the model does not read it.") for note in describe(table)
    ]
    if has_target:
        return X, table.y, notes
    return X, None, [f"{len(X):,} rows, with no target beside the model's columns.", *notes[1:]]
