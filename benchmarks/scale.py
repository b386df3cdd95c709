"""Time and memory as tables grow. Run it on an idle machine."""

import tracemalloc
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from common import show, synthetic, timed
from sklearn.ensemble import HistGradientBoostingClassifier

import evoxai

ESTIMATORS = [getattr(evoxai, name) for name in evoxai.__all__ if name.endswith("Classifier")]


def peak_bytes(function, *arguments, **options):
    """Measure apart from the time, because tracing slows Python down."""
    tracemalloc.start()
    function(*arguments, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    rows = []
    for estimator in ESTIMATORS:
        fit = estimator(random_state=0, n_jobs=2).fit
        fit(*synthetic(100, 5))
        tables = [synthetic(2_000, 10), synthetic(20_000, 10), synthetic(2_000, 100)]
        base, *grown = [(timed(fit, *table)[1], peak_bytes(fit, *table)) for table in tables]
        ratios = [cost / unit for costs in grown for cost, unit in zip(costs, base, strict=True)]
        rows.append([estimator.__name__, base[0], *ratios])
    columns = [
        "estimator",
        "seconds",
        "rows: time",
        "rows: memory",
        "columns: time",
        "columns: memory",
    ]
    show(
        "From 2,000 x 10 to ten times the rows, or the columns", pd.DataFrame(rows, columns=columns)
    )


def large_tables():
    X_test, y_test = synthetic(50_000, 50, seed=1)
    boosted = HistGradientBoostingClassifier(random_state=0).fit(*synthetic(20_000, 50, seed=2))
    rows = []

    def add(title, X, fit, n_seeds=1):
        runs = []
        for seed in range(n_seeds):
            model, seconds = timed(fit, X, random_state=seed, n_jobs=2)
            scores = 100 * model.fidelity(X_test), 100 * model.score(X_test, y_test)
            runs.append([seconds, *scores, model.rules_.n_conditions])
        memory = peak_bytes(fit, X, random_state=0, n_jobs=2) / X.nbytes
        rows.append([title, *np.mean(runs, axis=0), memory])

    X, y = synthetic(100_000, 50)
    explain = partial(evoxai.explain, boosted)
    add("whole pipeline, 100,000 x 50", X, lambda X, **s: evoxai.SurrogateClassifier(**s).fit(X, y))
    add("explain, 100,000 x 50 (5 seeds)", X, explain, n_seeds=5)
    with mock.patch("evoxai.fuzzy._estimator._MAX_SEARCH_ROWS", len(X)):
        add("the same, searching all rows", X, explain, n_seeds=5)
    add("explain, 1,000,000 x 50", synthetic(1_000_000, 50)[0], explain)
    columns = ["work", "seconds", "fidelity", "accuracy", "conditions", "extra memory / data"]
    show("Large tables, two threads", pd.DataFrame(rows, columns=columns), 2)


if __name__ == "__main__":
    growth()
    large_tables()
