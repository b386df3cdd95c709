"""The evolved network against pruning, random search, an MLP and boosting.

Usage: networks.py {default,budget,time} [--seed N] [groups of tasks]. Times are CPU seconds on one
thread. `default` measures one default fit and its front, `budget` fits with max_weights against
peers that get as much time, and `time` compares the times on each task's first fold.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import pruning
from common import (
    HARD_TASKS,
    NUMBER_TASKS,
    PAPER_TASKS,
    WIDER_TASKS,
    default_mlp,
    fitted_mlp,
    folds,
    load,
    show,
)
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

from evoxai import EvolvedNetworkClassifier, EvolvedNetworkRegressor
from evoxai.evolution import SelfConfiguringGP

GROUPS = {
    "hard": HARD_TASKS,
    "ten": PAPER_TASKS + WIDER_TASKS,
    "numbers": NUMBER_TASKS,
    "gestures": ["gestures"],
}
BUDGETS = {"hard": (50, 100, 200), "gestures": (50, 100, 200)}
SMALL_BUDGETS = (12, 25, 50)
# Chosen on folds of seed 10.
PLAIN_RECIPE = pruning.Recipe(decay=0.5)
NUMBER_RECIPE = pruning.Recipe(decay=3.0)


def gestures(n_rows, seed):
    """Return 15 kinds of noisy, stretched and shifted paths in a plane, each at 45 moments."""
    rng = np.random.default_rng(seed)
    amplitudes = rng.normal(size=(15, 2, 3)) / np.array([1, 1.3, 2])
    phases = rng.uniform(0, 6.3, (15, 2, 3))
    y = np.arange(n_rows) % 15
    moments = np.linspace(0, 1, 45) * rng.normal(1, 0.12, (n_rows, 1, 1, 1))
    moments += rng.normal(0, 0.1, (n_rows, 1, 1, 1))
    heights = amplitudes[y] + rng.normal(0, 0.25, (n_rows, 2, 3))
    angles = 1.4 * np.pi * np.arange(1, 4)[:, None] * moments + phases[y][..., None]
    paths = (heights[..., None] * np.sin(angles)).sum(axis=2)
    paths *= rng.lognormal(0, 0.25, (n_rows, 1, 1))
    paths += rng.normal(0, 0.7, (n_rows, 2, 1)) + rng.normal(0, 0.05, paths.shape)
    return pd.DataFrame(paths.reshape(n_rows, 90)), y


class Fold:
    """One split of a task, and the models that are fitted to it."""

    def __init__(self, group, task, seed, number):
        self.is_numeric = group == "numbers"
        self.budgets = BUDGETS.get(group, SMALL_BUDGETS)
        self.recipe = NUMBER_RECIPE if self.is_numeric else PLAIN_RECIPE
        self.task = task
        self.seed = seed
        self.number = number
        self.X, self.y, self.X_test, self.y_test = self._split()

    def _split(self):
        if self.task == "gestures":
            X, y = gestures(2288, 5 * self.seed + self.number + 100)
            return X[:288], y[:288], X[288:], y[288:]
        if not self.is_numeric:
            return list(folds(self.task, self.seed))[self.number]
        X, y = load(self.task)
        train, test = list(KFold(5, shuffle=True, random_state=self.seed).split(X))[self.number]
        return X.iloc[train], y[train], X.iloc[test], y[test]

    def score(self, model):
        return 100 * model.score(self.X_test, self.y_test)

    def fit(self, model):
        """Return the fitted model and its seconds."""
        start = time.process_time()
        model.fit(self.X, self.y)
        return model, time.process_time() - start

    def evolve(self, **settings):
        kind = EvolvedNetworkRegressor if self.is_numeric else EvolvedNetworkClassifier
        return self.fit(kind(random_state=self.number, **settings))

    def peer(self):
        if self.is_numeric:
            return HistGradientBoostingRegressor(categorical_features=self._texts(), random_state=0)
        return default_mlp()

    def _texts(self):
        return [not pd.api.types.is_numeric_dtype(kind) for kind in self.X.dtypes]

    def prune(self, seconds=0, at_random=False):
        """Return the score at each budget of plain pruning, or of the best of many attempts."""
        rng = np.random.default_rng(self.number)
        problem = pruning.make_problem(self.X, self.y, self.is_numeric, rng)
        attempts = pruning.restarts(problem, self.recipe)
        if at_random:
            attempts = pruning.random_trees(problem, self.recipe, rng)
        best = pruning.best_within(seconds, problem, attempts, self.budgets, rng)
        return {budget: self.score(network) for budget, (network, _) in best.items()}


def measure_default(fold):
    model, _ = fold.evolve()
    if fold.is_numeric or fold.task == "gestures":
        peer, _ = fold.fit(fold.peer())
    else:
        peer = fitted_mlp(fold.task, fold.seed, fold.number)
    row = {"network": fold.score(model), "peer": fold.score(peer)}
    row["weights"] = model.network_.n_weights
    if not fold.is_numeric:
        row["MLP weights"] = sum(part.size for part in peer[-1].coefs_ + peer[-1].intercepts_)
    for budget, score in fold.prune().items():
        row[f"select {budget}"] = fold.score(model.select(n_weights=budget))
        row[f"pruning {budget}"] = score
    return [row]


def measure_budget(fold):
    """Give the peers, for all budgets together, the time of the search's slowest fit."""
    rows = []
    for budget in fold.budgets:
        model, seconds = fold.evolve(max_weights=budget)
        row = {"budget": budget, "search": fold.score(model), "seconds": seconds}
        if budget == fold.budgets[0]:
            frozen, row["frozen seconds"] = fold.evolve(
                max_weights=budget,
                search=SelfConfiguringGP(self_configure=False),
                generations=10_000,
                callback=stop_after(seconds),
            )
            row["frozen"] = fold.score(frozen)
        rows.append(row)
    seconds = max(row["seconds"] for row in rows)
    peers = {
        "pruning": fold.prune(),
        "restarts": fold.prune(seconds),
        "random": fold.prune(seconds, at_random=True),
    }
    for row in rows:
        row.update({name: scores[row["budget"]] for name, scores in peers.items()})
    return rows


def stop_after(seconds):
    deadline = time.process_time() + seconds
    return lambda _state: time.process_time() > deadline


def measure_time(fold):
    _, peer_seconds = fold.fit(fold.peer())
    _, seconds = fold.evolve()
    _, budget_seconds = fold.evolve(max_weights=fold.budgets[-1])
    row = {"peer seconds": peer_seconds, "default ratio": seconds / peer_seconds}
    return [row | {"max_weights ratio": budget_seconds / peer_seconds}]


MEASURES = {"default": measure_default, "budget": measure_budget, "time": measure_time}


def report(title, table):
    sizes = ["budget"] if "budget" in table else []
    by_task = table.groupby([*sizes, "task"], sort=False).mean().reset_index()
    numbers = by_task.drop(columns="task")
    means = numbers.groupby(sizes).mean().reset_index() if sizes else numbers.mean().to_frame().T
    for name in numbers.filter(like="ratio"):
        means[name] = gmean(numbers[name])
    show(title, pd.concat([by_task, means.assign(task="mean")]), 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("groups", nargs="*", default=list(GROUPS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    Fold("ten", "bupa", 0, 0).evolve(generations=2)  # It compiles.

    for group in arguments.groups:
        rows = []
        for task in GROUPS[group]:
            for number in range(1 if arguments.measure == "time" else 5):
                fold = Fold(group, task, arguments.seed, number)
                rows += [{"task": task} | row for row in MEASURES[arguments.measure](fold)]
        report(f"{group}: accuracy or 100 R²; ratios have geometric means", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
