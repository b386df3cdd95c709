"""``evoxai explain``."""

import textwrap
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.jit import announce_compiling
from evoxai._core.settings import check_count, make_generator
from evoxai._core.types import Booleans, Labels
from evoxai._tables import check_targets, format_number, spelling
from evoxai.cli._input import load_training_table
from evoxai.cli._learner import fit_rules, refit_rules
from evoxai.cli._output import check_writable, write_all
from evoxai.cli._own_model import load_black_box, table_for_model
from evoxai.persistence import dumps
from evoxai.report._page import render_page
from evoxai.report._verdict import Scores

_FILES = ("model.json", "rules.txt", "report.html")


def run(arguments: Namespace) -> None:
    """Fit on most rows, score on the rest, print, and write the files."""
    if arguments.conditions is not None:
        check_count("--conditions", arguments.conditions, least=0)
    if arguments.stability is not None:
        check_count("--stability", arguments.stability, least=1)
    black_box, y, is_numeric = None, None, False
    if arguments.model:
        black_box = load_black_box(arguments.model)
        X, y, notes = table_for_model(black_box, arguments)
    else:
        X, y, notes, is_numeric = load_training_table(arguments.data, arguments)
        if is_numeric and arguments.threshold is not None:
            y, is_numeric = _cut(y, arguments.threshold), False
            notes.append(f"The target is cut into {' and '.join(np.unique(y))}.")
            arguments.threshold = None
    is_stratified = y is not None and not is_numeric and black_box is None
    strata = check_targets(y, len(X)) if is_stratified else np.zeros(len(X))
    is_test = _hold_out(strata, arguments.test_size, arguments.seed)
    if arguments.out:
        check_writable(arguments.out, _FILES, arguments.force)
    print(*notes, sep="\n", end="\n\n", flush=True)

    X_train, y_train = X[~is_test], None if y is None else y[~is_test]
    with announce_compiling():
        model = fit_rules(X_train, y_train, is_numeric, black_box, arguments)
    if arguments.conditions is not None:
        model = model.select(n_conditions=arguments.conditions)
    y_test = None if y is None else y[is_test]
    if black_box is not None and y_test is not None:
        y_test = _in_own_labels(y_test, model)
    scores = Scores.measure(model, X[is_test], y_test, is_direct=arguments.direct)
    _print(model, scores, is_test.sum())
    if arguments.out:
        subject = arguments.model.name if y is None or arguments.model else y.name
        title = f"Rules for {subject} in {Path(arguments.data).name}"
        page = render_page(model, X[is_test], scores, title, notes)
        files = {"model.json": dumps(model), "rules.txt": f"{model.rules_}\n", "report.html": page}
        write_all(arguments.out, files, arguments.force)
        print(f"\nWrote {', '.join(_FILES)} to {arguments.out}")
    if arguments.stability:  # It comes last, so that Ctrl-C during the refits loses nothing.
        print("\nRefitting with other seeds, on resamples of the training rows ...", flush=True)
        print(refit_rules(model, X_train, y_train, arguments))


def _print(model: Any, scores: Scores, n_rows: int) -> None:
    print(f"{model.rules_}\n\nOn {n_rows:,} held-out rows:")
    width = max(map(len, scores.figures)) + 2
    for name, figure in scores.figures.items():
        print(f"  {name + ':':<{width}}{figure}")
    print(f"Fidelity is how closely the rules follow the {scores.oracle}.")
    for warning in scores.warnings:
        print("", textwrap.fill(f"Warning: {warning}", 100, break_on_hyphens=False), sep="\n")
    if model.stop_reason_ != "completed":
        print(f"The search stopped early ({model.stop_reason_}); these are its best rules so far.")


def _cut(y: pd.Series, threshold: float) -> pd.Series:
    """Make two classes of a number, named so that the higher sorts second."""
    cut = format_number(threshold)
    return (y >= threshold).map({False: f"{y.name} < {cut}", True: f"{y.name} >= {cut}"})


def _in_own_labels(y: pd.Series, model: Any) -> pd.Series | None:
    """Match the file's target to the answers of the user's model, or say that it cannot be."""
    if not hasattr(model, "classes_") and y.dtype.kind in "iuf":
        return y
    known = {spelling(label): label for label in getattr(model, "classes_", [])}
    if y.map(spelling).isin(known).all():
        return y.map(spelling).map(known)
    print(f"The model's answers are not those of {y.name!r}, so accuracy is not measured.\n")
    return None


def _hold_out(strata: Labels, share: float, seed: int) -> Booleans:
    """Mark a share of each class, always leaving it a row to learn from."""
    if not 0 < share < 1:
        raise ValueError(f"--test-size must lie between 0 and 1, not {share}.")
    check_count("--seed", seed, least=0)
    rng, is_test = make_generator(seed), np.zeros(len(strata), bool)
    for label in np.unique(strata):
        rows = rng.permutation(np.flatnonzero(strata == label))
        is_test[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    if not is_test.any():
        raise ValueError(f"With {len(strata)} rows, too few are left to hold any out.")
    return is_test
