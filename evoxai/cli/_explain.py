"""``evoxai explain``."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from evoxai._core.settings import check_count, make_generator
from evoxai._core.types import Booleans
from evoxai.cli._input import load_training_table, refuse_continuous
from evoxai.cli._output import claim, write_all
from evoxai.dendritic import MDTClassifier
from evoxai.persistence import dumps
from evoxai.report import render_report
from evoxai.report._scores import Scores
from evoxai.surrogate import SurrogateClassifier
from evoxai.tables._training import check_targets

_FILES = ("model.json", "rules.txt", "report.html")


def run(arguments: Namespace) -> None:
    """Fit on most rows, score on the rest, print, and write the files."""
    if arguments.conditions is not None:
        check_count("--conditions", arguments.conditions, least=0)
    table = load_training_table(arguments.data, arguments)
    refuse_continuous(table)
    X, y, notes = table.X, table.y, table.notes
    is_test = _hold_out(y, arguments.test_size, arguments.seed)
    if arguments.out:
        claim(arguments.out, _FILES, arguments.force)
    print(*notes, sep="\n", end="\n\n", flush=True)

    model = (MDTClassifier if arguments.method == "mdt" else SurrogateClassifier)(
        class_weight="balanced" if arguments.balanced else None,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        max_time=arguments.max_time,
        verbose=sys.stderr.isatty(),
    ).fit(X[~is_test], y[~is_test])
    if arguments.conditions is not None:
        model = model.select(n_conditions=arguments.conditions)

    print(f"{model.rules_}\n\nOn {is_test.sum():,} held-out rows:")
    for name, figure in Scores.measure(model, X[is_test], y[is_test]).figures.items():
        print(f"  {name + ':':<26}{figure}")
    if model.stop_reason_ != "completed":
        print(f"The search stopped early ({model.stop_reason_}); these are its best rules so far.")
    if arguments.out:
        title = f"Rules for {y.name} in {Path(arguments.data).name}"
        page = render_report(model, X[is_test], y[is_test], title=title, notes=notes)
        files = {"model.json": dumps(model), "rules.txt": f"{model.rules_}\n", "report.html": page}
        write_all(arguments.out, files, arguments.force)
        print(f"\nWrote {', '.join(_FILES)} to {arguments.out}")


def _hold_out(y: pd.Series, share: float, seed: int) -> Booleans:
    """Mark a share of each class, always leaving it a row to learn from."""
    if not 0 < share < 1:
        raise ValueError(f"--test-size must lie between 0 and 1, not {share}.")
    check_count("--seed", seed, least=0)
    targets, rng, is_test = check_targets(y, len(y)), make_generator(seed), np.zeros(len(y), bool)
    for label in np.unique(targets):
        rows = rng.permutation(np.flatnonzero(targets == label))
        is_test[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    if not is_test.any():
        raise ValueError(f"With {len(y)} rows, too few are left to hold any out.")
    return is_test
