"""``evoxai predict``."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import evoxai
from evoxai._core.markup import csv_table
from evoxai._model_file import read_rules
from evoxai.cli._input import file_options, open_data
from evoxai.cli._output import claim, write_all
from evoxai.reading import table_for_prediction

_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".arff", ".gz", ".bz2", ".xz", ".zip"}


def run(arguments: Namespace) -> None:
    """Write every input row, in order, with its prediction as the last column."""
    model, out = _plain_model(Path(arguments.model)), arguments.out
    if out and out.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"--out writes CSV, so it cannot be named {out.name}.")
    if out:
        claim(out.parent, [out.name], arguments.force)
    options = file_options(arguments)
    sheet = open_data(arguments.data, model.schema.names, options)
    predictions = model.predict(table_for_prediction(sheet, model.schema, model.columns, options))
    for note in sheet.notes:
        print(note, file=sys.stderr)

    name = "prediction"
    while name in sheet.cells:
        name = f"new_{name}"
    text = csv_table(sheet.cells.assign(**{name: predictions}).rename(columns=sheet.headings))
    if out:
        write_all(out.parent, {out.name: text}, arguments.force)
        print(f"Wrote {len(predictions):,} rows to {out}", file=sys.stderr)
    else:
        # The console's encoding may lack the user's letters.
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        sys.stdout.write(text)


def _plain_model(path: Path) -> Any:
    """Read rules without their estimator, whose imports take longer than predicting does."""
    if (rules := read_rules(path)) is not None:
        return rules
    estimator: Any = evoxai.load(path)
    return getattr(estimator, estimator.model_attribute)
