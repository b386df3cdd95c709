"""Loading what DATA names, and saying what was done to it."""

import codecs
from argparse import Namespace
from pathlib import Path

import pandas as pd

from evoxai import datasets
from evoxai.tables._files import FileOptions, Sheet, read_sheet
from evoxai.tables._reading import ColumnChoices, TrainingTable, table_for_training
from evoxai.tables._schema import Schema

_LISTED = 12


def file_options(arguments: Namespace) -> FileOptions:
    """Collect the flags on how to read files."""
    try:
        encoding = arguments.encoding and codecs.lookup(arguments.encoding).name
    except LookupError as error:
        raise ValueError(f"--encoding: {error}") from error
    separator = "\t" if arguments.separator == "tab" else arguments.separator
    return FileOptions(separator, arguments.decimal, encoding, arguments.sheet, arguments.missing)


def open_data(data: str, expected: list[str], options: FileOptions) -> Sheet:
    """Read a file or, if there is none of that name, a named dataset."""
    if _is_file(data):
        return read_sheet(Path(data), expected, options)
    if data not in datasets.names():
        raise FileNotFoundError(
            f"{data!r} is neither a file nor a dataset. Datasets: {', '.join(datasets.names())}."
        )
    dataset = datasets.load(data)
    cells = pd.concat([dataset.X, dataset.y], axis=1).set_axis(range(1, len(dataset.y) + 1))
    return Sheet(cells, notes=[f"Data: {dataset.credit}."])


def load_training_table(data: str, arguments: Namespace) -> TrainingTable:
    """Return the table, with notes that begin with its size and its columns' types."""
    options = file_options(arguments)
    sheet = open_data(data, [arguments.target] if arguments.target else [], options)
    target = arguments.target or (None if _is_file(data) else sheet.cells.columns[-1])
    choices = ColumnChoices(target, arguments.numeric, arguments.categorical, arguments.ignore)
    X, y, notes = table_for_training(sheet, choices, options)
    by_type: dict[str, list[str]] = {"Numbers": [], "Categories": []}
    for column in Schema.infer(X, named=True).columns:
        details = [f"{len(column.categories)} distinct"] if column.categories else []
        if n_missing := X[column.name].isna().sum():
            details.append(f"{n_missing} missing")
        described = f"{column.name} ({', '.join(details)})" if details else column.name
        by_type["Numbers" if column.categories is None else "Categories"].append(described)
    classes = ", ".join(f"{label} ({n:,})" for label, n in y.value_counts().head(_LISTED).items())
    more = ", ..." if y.nunique() > _LISTED else "."
    size = f"{len(X):,} rows; the target {y.name!r} has {y.nunique():,} classes: {classes}{more}"
    types = [f"{kind}: {', '.join(names)}" for kind, names in by_type.items() if names]
    return TrainingTable(X, y, [size, *types, *notes])


def _is_file(data: str) -> bool:
    return Path(data).exists() and not Path(data).is_dir()  # A pipe counts too.
