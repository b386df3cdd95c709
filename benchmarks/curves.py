"""Fidelity to an MLP against size: evoxai's rules beside CART and FIGS, on equal queries.

Results gather in a folder, so the grid can be run in parts, and a killed run resumes.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from common import HARD_TASKS, PAPER_TASKS, WIDER_TASKS, fitted_mlp, folds, load, show
from imodels import FIGSClassifier
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from evoxai import FuzzyRuleClassifier, RuleListClassifier, ScorecardClassifier, compare
from evoxai.report import plot_curves

SUITES = {"The ten tasks": PAPER_TASKS + WIDER_TASKS, "The hard four": HARD_TASKS}
SIZES = [3, 5, 7, 10, 15, 30]
SEEDS = [0, 1, 2]
N_FOLDS = 5
PLAINLY = "fuzzy, read plainly"


class StoredMLP(ClassifierMixin, BaseEstimator):
    """The default MLP of a task's fold, from the cache that the benchmarks share."""

    def __init__(self, task, shuffle):
        self.task = task
        self.shuffle = shuffle

    def fit(self, X, y):
        is_this_fold = [X.equals(X_train) for X_train, *_ in folds(self.task, self.shuffle)]
        self.mlp_ = fitted_mlp(self.task, self.shuffle, is_this_fold.index(True))
        self.classes_ = self.mlp_.classes_
        return self

    def predict(self, X):
        return self.mlp_.predict(X)

    def predict_proba(self, X):
        return self.mlp_.predict_proba(X)


class QuickFIGS(FIGSClassifier):
    """FIGS, whose trees answer for all rows at once. It learns the same model, only sooner."""

    def fit(self, X, y, sample_weight=None):
        np.random.seed(self.random_state)  # noqa: NPY002 (FIGS breaks ties by the global state.)
        return super().fit(X, y, sample_weight=sample_weight)

    def _predict_tree(self, root, X):
        if root.left is None:
            return np.tile(root.value, (len(X), 1))
        goes_left = X[:, root.feature] <= root.threshold
        answers = np.empty((len(X), self.n_outputs))
        answers[goes_left] = self._predict_tree(root.left, X[goes_left])
        answers[~goes_left] = self._predict_tree(root.right, X[~goes_left])
        return answers


LEARNERS = {
    "scorecard": ScorecardClassifier(),
    "fuzzy": FuzzyRuleClassifier(),
    "list": RuleListClassifier(),
    "CART": DecisionTreeClassifier(),
    "FIGS": lambda size: QuickFIGS(max_rules=size),
}
# The cells that are measured on every seed of the folds. The others have only the first.
REPEATED = {
    "The ten tasks": {"sizes": [7], "learners": ["scorecard", "fuzzy", "list", "CART"]},
    "The hard four": {"sizes": [15, 30], "learners": ["fuzzy", "list", "CART"]},
}


def count_splits(learner):
    """Size FIGS as a tree is sized. The other learners need no help."""
    return getattr(learner, "complexity_", None)


def measure(folder, task, seed, names, sizes, n_folds, n_jobs):
    """Compare some learners on a task's first folds, and write a file for each curve's point."""
    X, y = load(task)
    y = pd.factorize(y)[0]
    splits = list(StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed).split(X, y))
    result = compare(
        {task: (X, y)},
        cv=splits[:n_folds],
        pipelines=[],
        black_box=StoredMLP(task, seed),
        surrogates={name: LEARNERS[name] for name in names},
        sizes=sizes,
        size=count_splits,
        checkpoint=folder / "checkpoints",
        random_state=seed,
        n_jobs=n_jobs,
    )
    curves = result.curves.drop(columns=["columns", "model"]).assign(seed=seed)
    for (name, size), rows in curves.groupby(["pipeline", "size"]):
        rows.to_csv(folder / f"{task}-{seed}-{name}-{size}.csv", index=False)


def grid(suite, part):
    """Yield the seed, the learners and the sizes of each comparison in one part of the grid."""
    repeated = REPEATED[suite]
    if part == "repeated":
        for seed in SEEDS:
            yield seed, repeated["learners"], repeated["sizes"]
        return
    other_sizes = [size for size in SIZES if size not in repeated["sizes"]]
    other_learners = [name for name in LEARNERS if name not in repeated["learners"]]
    yield SEEDS[0], repeated["learners"], other_sizes
    yield SEEDS[0], other_learners, SIZES


def run(options):
    for part in options.parts:
        for suite, tasks in SUITES.items():
            for seed, learners, sizes in grid(suite, part):
                names = [name for name in learners if name in options.learners]
                if not names or seed not in options.seeds:
                    continue
                for task in tasks:
                    if task in options.tasks:
                        measure(
                            options.folder, task, seed, names, sizes, options.folds, options.jobs
                        )


def read_results(folder):
    """Return every measured fold, with the fuzzy rules' plain reading as a learner of its own."""
    results = pd.concat(pd.read_csv(file) for file in sorted(folder.glob("*.csv")))
    if results["error"].notna().any():
        raise RuntimeError(f"A fit failed: {results['error'].dropna().iloc[0]}")
    fuzzy = results[results["pipeline"] == "fuzzy"]
    plainly = fuzzy.assign(pipeline=PLAINLY, fidelity=fuzzy["plain_fidelity"], accuracy=np.nan)
    results = pd.concat([results, plainly], ignore_index=True)
    order = ["scorecard", "fuzzy", PLAINLY, "list", "CART", "FIGS"]
    return results.sort_values("pipeline", key=lambda names: names.map(order.index), kind="stable")


def means(results, measure, columns, scale=100):
    """Return a measure's means, with a row per learner."""
    table = results.pivot_table(measure, index="pipeline", columns=columns, sort=False)
    return (scale * table).sort_index(axis="columns").reset_index(names="Learner")


def report_curves(suite, results, ax):
    """Print and draw the first seed's curves, on the folds that every point has."""
    curves = results[results["seed"] == SEEDS[0]]
    n_folds = curves.groupby(["dataset", "pipeline", "size"]).size().min()
    curves = curves[curves["fold"] < n_folds]
    n_tasks = curves.groupby(["pipeline", "size"])["dataset"].transform("nunique")
    curves = curves[n_tasks == len(SUITES[suite])]
    title = f"{suite}, {n_folds} of {N_FOLDS} folds"
    show(f"{title}: fidelity", means(curves, "fidelity", "size"))
    show(f"{title}: accuracy", means(curves, "accuracy", "size"))
    show(f"{title}: conditions used", means(curves, "n_conditions", "size", scale=1))
    plot_curves(curves, "fidelity", ax).set_title(title)


def report_repeated(suite, results):
    """Print the cells that have several seeds, for each seed whose folds are all done."""
    results = results[results["pipeline"].isin([*REPEATED[suite]["learners"], PLAINLY])]
    for size in REPEATED[suite]["sizes"]:
        cells = results[results["size"] == size]
        n_done = cells.groupby(["pipeline", "seed"])["fold"].transform("size")
        cells = cells[n_done == N_FOLDS * len(SUITES[suite])]
        by_seed = means(cells, "fidelity", "seed")
        by_seed["mean"] = by_seed.drop(columns="Learner").mean(axis="columns")
        show(f"{suite}, size {size}: fidelity by seed", by_seed, 2)
        show(f"{suite}, size {size}: fidelity by task", means(cells, "fidelity", "dataset"))


def report(results, picture):
    figure = Figure((12, 4), layout="constrained")
    for ax, (suite, tasks) in zip(figure.subplots(1, 2), SUITES.items(), strict=True):
        of_suite = results[results["dataset"].isin(tasks)]
        report_curves(suite, of_suite, ax)
        report_repeated(suite, of_suite)
    if picture:
        figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    all_tasks = PAPER_TASKS + WIDER_TASKS + HARD_TASKS
    parts = ["repeated", "rest"]
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where results and checkpoints are kept")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--tasks", nargs="+", choices=all_tasks, default=all_tasks)
    parser.add_argument(
        "--parts",
        nargs="*",
        choices=parts,
        default=parts,
        help="the cells with three seeds, the rest, or none to only print what the folder holds",
    )
    parser.add_argument("--seeds", nargs="+", type=int, choices=SEEDS, default=SEEDS)
    parser.add_argument("--folds", type=int, default=N_FOLDS, help="use only the first of the five")
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.add_argument("--plot", metavar="FILE", help="draw fidelity against size")
    options = parser.parse_args()
    run(options)
    report(read_results(options.folder), options.plot)
