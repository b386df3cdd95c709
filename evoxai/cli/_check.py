"""``evoxai check``."""

import math
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from evoxai._core.spreadsheet import csv_table
from evoxai._storage import read_rules
from evoxai.cli._input import file_options, open_for_model
from evoxai.cli._new_rows import read_targets, with_other_columns
from evoxai.cli._output import check_writable, write_all
from evoxai.cli._reading import table_for_prediction
from evoxai.monitoring import Check, check_tables, drifted

_FAILED = 3  # the exit status; 1 is for bad input, and 2 for a wrong flag
_PAGE = "check.html"
_CHANGES = "changes.csv"


def run(arguments: Namespace) -> int:
    """Print the check, write its files, and return the exit status."""
    rules = _rules_in(arguments.model)
    older = None if arguments.against is None else _rules_in(arguments.against)
    if arguments.fail_drift is not None and rules.training is None:
        raise ValueError(
            f"--fail-drift needs a summary of the training rows, and {arguments.model} has none. "
            "Use the model.json of a fit by evoxai 0.3 or later."
        )
    if arguments.out:
        check_writable(*_output(arguments), arguments.force)

    sheet, table = open_for_model(arguments.data, rules, arguments)
    options = file_options(arguments, rules.schema)
    table, skipped = with_other_columns(table, sheet, rules, options)
    truth = read_targets(sheet, rules, arguments.target, options)
    older_table = None
    if older is not None:
        scratch = replace(sheet, notes=[])  # The notes would be the same again.
        older_options = file_options(arguments, older.schema)
        older_table = table_for_prediction(scratch, older.schema, older.columns, older_options)
    for note in sheet.notes:
        print(note, file=sys.stderr)

    found = check_tables(rules, table, truth, older, older_table, arguments.positive)
    found.notes.extend(skipped)
    failures = _failures(found, arguments)
    print(found, flush=True)
    if arguments.out:
        _write(found, arguments)
    for failure in failures:
        print(f"evoxai: check failed: {failure}", file=sys.stderr)
    return _FAILED if failures else 0


def _rules_in(path: Path) -> Any:
    rules = read_rules(path)
    if rules is None:
        raise ValueError(f"check needs rules, and {path} holds a network or a neuron.")
    return rules


def _failures(found: Check, arguments: Namespace) -> list[str]:
    """Say which of the user's limits are broken. A score that cannot be measured breaks its own."""
    failures = []
    if arguments.fail_under and not found.scores:
        raise ValueError("--fail-under needs true targets. Name their column with --target.")
    for name, least in arguments.fail_under:
        name = name or ("r2" if "r2" in found.scores else "auc")
        if name not in found.scores:
            raise ValueError(f"--fail-under: these rules have no {name}.")
        score = found.scores[name]
        if math.isnan(score):
            failures.append(f"{name} cannot be measured on these rows.")
        elif score < least:
            failures.append(f"{name} is {score:.4f}, below {least:g}.")
    if arguments.fail_drift is not None:
        names = drifted(found.drift, found.answer_drift, arguments.fail_drift)
        if names:
            failures.append(f"the PSI is above {arguments.fail_drift:g} for {names}.")
    return failures


def _output(arguments: Namespace) -> tuple[Path, list[str]]:
    """Return the folder, and the names of the page and of any list of changes."""
    if arguments.out.suffix.lower() in (".html", ".htm"):
        return arguments.out.parent, [arguments.out.name]
    if arguments.against is None:
        return arguments.out, [_PAGE]
    return arguments.out, [_PAGE, _CHANGES]


def _write(found: Check, arguments: Namespace) -> None:
    folder, names = _output(arguments)
    title = f"Check of {arguments.model.name} on {Path(arguments.data).name}"
    files = {names[0]: found.to_html(title)}
    if _CHANGES in names and found.changes is not None:
        files[_CHANGES] = csv_table(found.changes.reset_index(names="row"))
    write_all(folder, files, arguments.force)
    print(f"Wrote {', '.join(files)} to {folder}", file=sys.stderr)
