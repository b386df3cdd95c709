"""``evoxai predict``."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import evoxai
from evoxai._core.spreadsheet import csv_table
from evoxai._storage import read_rules
from evoxai._tables import unused_name
from evoxai.cli._input import file_options, open_data
from evoxai.cli._output import check_writable, write_all
from evoxai.cli._reading import table_for_prediction

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".arff", ".gz", ".bz2", ".xz", ".zip"}


def run(arguments: Namespace) -> None:
    """Write every input row, in order, followed by its prediction and any reasons."""
    model, out = _plain_model(Path(arguments.model)), arguments.out
    if arguments.why and not hasattr(model, "why"):
        raise ValueError(f"--why needs rules, and {arguments.model} holds a network or a neuron.")
    if out and out.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"--out writes CSV, so it cannot be named {out.name}.")
    if out:
        check_writable(out.parent, [out.name], arguments.force)
    options = file_options(arguments)
    sheet = open_data(arguments.data, model.schema.names, options)
    table = table_for_prediction(sheet, model.schema, model.columns, options)
    added = _with_reasons(model, table) if arguments.why else {"prediction": model.predict(table)}
    for note in sheet.notes:
        print(note, file=sys.stderr)

    added = {unused_name(name, sheet.cells): cells for name, cells in added.items()}
    text = csv_table(sheet.cells.assign(**added).rename(columns=sheet.headings))
    if out:
        write_all(out.parent, {out.name: text}, arguments.force)
        print(f"Wrote {len(table):,} rows to {out}", file=sys.stderr)
    else:
        # The console's encoding may lack the user's letters.
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        sys.stdout.write(text)


def _with_reasons(rules: Any, table: Any) -> dict[str, Any]:
    summary = rules.why(table).summary().round({"probability": 4})
    return {name: cells.to_numpy() for name, cells in summary.items()}


def _plain_model(path: Path) -> Any:
    """Read rules without their estimator, whose imports take longer than predicting does."""
    if (rules := read_rules(path)) is not None:
        return rules
    estimator: Any = evoxai.load(path)
    return getattr(estimator, estimator.model_attribute)
