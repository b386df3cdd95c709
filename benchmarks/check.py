"""The time of ``check`` over that of ``predict``, on a million rows like those of german."""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import load, show

import evoxai
from evoxai.cli import main


def least_seconds(*calls, n_runs=2):
    """Return each call's least processor time. They take turns."""
    seconds = np.empty((n_runs, len(calls)))
    for run, position in np.ndindex(seconds.shape):
        start = time.process_time()
        calls[position]()
        seconds[run, position] = time.process_time() - start
    return seconds.min(axis=0)


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert main([str(argument) for argument in arguments]) == 0


def measure(model, new, folder):
    evoxai.save(model, folder / "model.json")
    files = [folder / "model.json", folder / "new.csv"]
    X = new.drop(columns="risk")
    commands = least_seconds(
        lambda: command("predict", *files, "--out", folder / "out.csv", "--force"),
        lambda: command("check", *files),
    )
    functions = least_seconds(
        lambda: model.predict(X), lambda: str(evoxai.check(model, X, new["risk"]))
    )
    name = type(model).__name__
    return [(name, "command", *commands), (name, "function", *functions)]


if __name__ == "__main__":
    n_rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    X, y = load("german")
    table = X.assign(risk=y)
    new = table.sample(n_rows, replace=True, random_state=0, ignore_index=True)
    lines = []
    with tempfile.TemporaryDirectory() as name:
        new.to_csv(Path(name, "new.csv"), index=False)
        for learner in (evoxai.RuleListClassifier, evoxai.ScorecardClassifier):
            lines += measure(learner(random_state=0).fit(X, table["risk"]), new, Path(name))
    times = pd.DataFrame(lines, columns=["rules", "called as", "predict, s", "check, s"])
    show(f"{n_rows:,} rows", times.assign(ratio=times["check, s"] / times["predict, s"]), digits=2)
