"""``evoxai explain``."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from evoxai._core.jit import announce_compiling
from evoxai._core.settings import check_count
from evoxai._methods import ALL, default_method
from evoxai._tables import spelling
from evoxai.cli._all_methods import fit_all_methods
from evoxai.cli._learner import fit_method, refit_rules
from evoxai.cli._output import check_writable, write_all
from evoxai.cli._problem import Problem
from evoxai.cli._settings import check_flags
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
    check_flags(problem, arguments)
    train, test = problem.split(arguments.test_size, arguments.seed)
    if arguments.out:
        check_writable(arguments.out, _FILES, arguments.force)
    print(*problem.notes, sep="\n", end="\n\n", flush=True)

    with announce_compiling():
        model, truth = _fit(train, test, arguments)
    if truth is not None:
        model.record_truth(train.X, train.y)
    cuts_the_target = arguments.threshold is not None and train.threshold is None
    scores = Scores.measure(
        model, test.X, truth, is_direct=arguments.direct, can_cut=not cuts_the_target
    )
    _print(model, scores)
    if arguments.out:
        _write(model, scores, test, arguments)
    if arguments.stability:  # It comes last, so that Ctrl-C during the refits loses nothing.
        print("\nRefitting with other seeds, on resamples of the training rows ...", flush=True)
        print(refit_rules(model, train, arguments))


def _fit(train: Problem, test: Problem, arguments: Namespace) -> tuple[Any, pd.Series | None]:
    """Return the fitted model, and the held-out targets in its own labels."""
    if arguments.method != ALL:
        method = arguments.method or default_method(is_numeric=train.is_numeric)
        model = fit_method(method, train, arguments)
        return model, _true_targets(test, model)
    contest = fit_all_methods(train, arguments)
    model = contest.models[contest.winner]
    truth = _true_targets(test, model)
    print(contest.describe(test.X, truth))
    return model, truth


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


def _print(model: Any, scores: Scores) -> None:
    print(f"{model.rules_}\n\n{scores.as_text()}")
    if model.stop_reason_ != "completed":
        print(f"The search stopped early ({model.stop_reason_}); these are its best rules so far.")


def _write(model: Any, scores: Scores, test: Problem, arguments: Namespace) -> None:
    subject: Any = arguments.model or test.y  # Both a path and a column have a name.
    title = f"Rules for {subject.name} in {Path(arguments.data).name}"
    page = render_page(model, test.X, scores, title, test.notes)
    files = {
        "model.json": dumps(model, test.file_options),
        "rules.txt": f"{model.rules_}\n",
        "report.html": page,
    }
    write_all(arguments.out, files, arguments.force)
    print(f"\nWrote {', '.join(_FILES)} to {arguments.out}")
