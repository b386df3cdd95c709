"""Loading what DATA names, and saying what was done to it."""

import codecs
from argparse import Namespace
from pathlib import Path

import pandas as pd

from evoxai import datasets
from evoxai._tables import Column
from evoxai.cli._reading import (
    ColumnChoices,
    FileOptions,
    Sheet,
    TrainingTable,
    read_sheet,
    table_for_training,
)

_LISTED = 12


def file_options(arguments: Namespace) -> FileOptions:
    """Collect the flags on how to read files."""
    try:
        encoding = arguments.encoding and codecs.lookup(arguments.encoding).name
        "".encode(encoding or "utf-8")  # Some codecs, such as hex, are not for text.
    except LookupError as error:
        raise ValueError(f"--encoding: {error}") from error
    return FileOptions(
        separator={"tab": "\t", "space": " "}.get(arguments.separator, arguments.separator),
        decimal=arguments.decimal,
        encoding=encoding,
        sheet=arguments.sheet,
        missing=arguments.missing,
        has_header=not arguments.no_header,
        cleans=not arguments.no_cleaning,
    )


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
    return Sheet(cells, notes=[f"Data: {dataset.credit}."], target=cells.columns[-1])


def load_training_table(data: str, arguments: Namespace) -> TrainingTable:
    """Return the table, with notes that begin with its size and its columns' types."""
    options = file_options(arguments)
    sheet = open_data(data, [arguments.target] if arguments.target else [], options)
    table = table_for_training(sheet, column_choices(arguments), options)
    return table._replace(notes=describe(table))


def column_choices(arguments: Namespace) -> ColumnChoices:
    """Collect the flags on columns."""
    return ColumnChoices(
        arguments.target, arguments.numeric, arguments.categorical, arguments.ignore
    )


def describe(table: TrainingTable) -> list[str]:
    """Say what the target and the columns are, and then what was done to them."""
    return [_describe_target(table), *_describe_columns(table.X), *table.notes]


def _describe_target(table: TrainingTable) -> str:
    y = table.y
    start = f"{len(y):,} rows; the target {y.name!r}"
    if table.is_continuous:
        return (
            f"{start} is a number from {y.min():.10g} to {y.max():.10g}, with {y.nunique():,} "
            "different values; --categorical makes them classes."
        )
    classes = ", ".join(f"{label} ({n:,})" for label, n in y.value_counts().head(_LISTED).items())
    return (
        f"{start} has {y.nunique():,} classes: {classes}{', ...' if y.nunique() > _LISTED else '.'}"
    )


def _describe_columns(X: pd.DataFrame) -> list[str]:
    by_type: dict[str, list[str]] = {"Numbers": [], "Categories": []}
    for name, cells in X.items():
        values = cells.to_numpy(None if cells.dtype.kind in "iuf" else object)
        is_gap = pd.isna(values)
        is_numeric = cells.dtype.kind in "iuf" and Column.infer(cells).categories is None
        details = [] if is_numeric else [f"{len(pd.unique(values[~is_gap]))} distinct"]
        if is_gap.any():
            details.append(f"{is_gap.sum()} missing")
        described = f"{name} ({', '.join(details)})" if details else name
        by_type["Numbers" if is_numeric else "Categories"].append(described)
    return [f"{kind}: {', '.join(names)}" for kind, names in by_type.items() if names]


def _is_file(data: str) -> bool:
    return Path(data).exists() and not Path(data).is_dir()  # A pipe counts too.
