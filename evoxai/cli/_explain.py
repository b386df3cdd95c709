"""``evoxai explain``."""

import textwrap
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from evoxai._core.jit import announce_compiling
from evoxai._core.settings import check_count
from evoxai._tables import spelling
from evoxai.cli._learner import fit_rules, refit_rules
from evoxai.cli._output import check_writable, write_all
from evoxai.cli._problem import Problem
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
    problem = Problem.load(arguments)
    train, test = problem.split(arguments.test_size, arguments.seed)
    if arguments.out:
        check_writable(arguments.out, _FILES, arguments.force)
    print(*problem.notes, sep="\n", end="\n\n", flush=True)

    with announce_compiling():
        model = fit_rules(train, arguments)
    if arguments.conditions is not None:
        model = model.select(n_conditions=arguments.conditions)
    scores = Scores.measure(model, test.X, _true_targets(test, model), is_direct=arguments.direct)
    _print(model, scores, len(test.X))
    if arguments.out:
        _write(model, scores, test, arguments)
    if arguments.stability:  # It comes last, so that Ctrl-C during the refits loses nothing.
        print("\nRefitting with other seeds, on resamples of the training rows ...", flush=True)
        print(refit_rules(model, train, arguments))


def _true_targets(test: Problem, model: Any) -> pd.Series | None:
    """Match the file's target to the answers of the user's model, or say that it cannot be."""
    y = test.y
    if test.black_box is None or y is None:
        return y
    if model.rules_.task.is_regression and y.dtype.kind in "iuf":
        return y
    labels = {spelling(label): label for label in getattr(model, "classes_", [])}
    spellings = y.map(spelling)
    if spellings.isin(labels).all():
        return spellings.map(labels)
    print(f"The model's answers are not those of {y.name!r}, so accuracy is not measured.\n")
    return None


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


def _write(model: Any, scores: Scores, test: Problem, arguments: Namespace) -> None:
    subject: Any = arguments.model or test.y  # Both a path and a column have a name.
    title = f"Rules for {subject.name} in {Path(arguments.data).name}"
    page = render_page(model, test.X, scores, title, test.notes)
    files = {"model.json": dumps(model), "rules.txt": f"{model.rules_}\n", "report.html": page}
    write_all(arguments.out, files, arguments.force)
    print(f"\nWrote {', '.join(_FILES)} to {arguments.out}")
