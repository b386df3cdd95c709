"""Imitating an MLP and a random forest: evoxai beside its peers, and with each part removed.

Give a file name to also get the plot of fidelity against size.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from common import PAPER_TASKS, WIDER_TASKS, folds, run_peers, show, timed
from evoxai.surrogate._queries import make_queries
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from evoxai import FuzzyRuleClassifier, MDTClassifier, explain

BLACK_BOXES = {
    "MLP": lambda: make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=0)),
    "forest": lambda: RandomForestClassifier(random_state=0),
}
GROUPS = {"paper's five": PAPER_TASKS, "wider five": WIDER_TASKS}
PEERS = ["ex-fuzzy genetic", "ex-fuzzy mined", "ex-fuzzy FERL", "FIGS, 7 splits"]
ABLATIONS = {
    "no knot tuning": {"surrogate": FuzzyRuleClassifier(partition="uniform")},
    "no queries": {"n_queries": 0},
    "no local moves": {
        "surrogate": FuzzyRuleClassifier(local_moves=0, population_size=100, generations=100)
    },
}
SIZES = range(1, 13)


def one_task(box, group, task):
    warnings.simplefilter("ignore")
    rows, jobs, truths = [], [], []

    def add(surrogate, predictions, conditions, seconds, answers, y_test):
        scores = [100 * np.mean(predictions == target) for target in (answers, y_test)]
        rows.append([box, group, surrogate, *scores, conditions, seconds])

    for X, y, X_test, y_test in folds(task):
        model = BLACK_BOXES[box]().fit(X, y)
        truth = model.predict(X_test), y_test
        variants = {"evoxai": {}, "evoxai MDT": {"surrogate": MDTClassifier()}}
        if box == "MLP":
            variants |= ABLATIONS
        for name, settings in variants.items():
            ours, seconds = timed(explain, model, X, random_state=0, **settings)
            add(name, ours.predict(X_test), ours.rules_.n_conditions, seconds, *truth)
            for size in SIZES if name == "evoxai" else ():
                rules = ours.front_.select(n_conditions=size)
                add(f"front {size}", rules.predict(X_test), rules.n_conditions, np.nan, *truth)

        queries = make_queries(X, np.arange(10_000) % len(X), np.random.default_rng(0))
        table = pd.concat([X, queries])
        answers = model.predict(table)
        for n_leaves in (2, 3, 4, 6, 8, 12, 16, 32):
            tree = DecisionTreeClassifier(max_leaf_nodes=n_leaves, random_state=0)
            _, seconds = timed(tree.fit, table, answers)
            add(
                f"CART, {n_leaves} leaves",
                tree.predict(X_test),
                tree.get_n_leaves() - 1,
                seconds,
                *truth,
            )
        jobs += [(peer, X, answers[: len(X)], X_test) for peer in PEERS]
        truths += [truth] * len(PEERS)

    for (peer, *_), result, truth in zip(jobs, run_peers(jobs), truths, strict=True):
        add(peer, np.array(result["predictions"]), result["conditions"], result["seconds"], *truth)
    return rows


def plot(means, path):
    figure = Figure((9, 6.2), layout="constrained")
    panels = means.groupby(["black box", "tasks"], sort=False)
    for ax, ((box, group), panel) in zip(figure.subplots(2, 2).flat, panels, strict=True):
        points = panel.set_index("surrogate")[["conditions", "fidelity"]]
        for prefix, name in [("front", "evoxai, front"), ("CART", "CART with queries")]:
            ax.plot(*points.filter(like=prefix, axis=0).to_numpy().T, ".-", label=name)
        for marker, name in zip("*Xsv^D", ["evoxai", "evoxai MDT", *PEERS], strict=True):
            ax.plot(*points.loc[name], marker, markersize=13 if marker == "*" else 7, label=name)
        ax.set(
            title=f"{box}, {group}", xscale="log", xlabel="conditions", ylabel="test fidelity (%)"
        )
        ax.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    work = [(box, group, task) for box in BLACK_BOXES for group in GROUPS for task in GROUPS[group]]
    rows = [row for part in Parallel(-1)(delayed(one_task)(*job) for job in work) for row in part]
    columns = ["black box", "tasks", "surrogate", "fidelity", "accuracy", "conditions", "seconds"]
    means = (
        pd.DataFrame(rows, columns=columns).groupby(columns[:3], sort=False).mean().reset_index()
    )
    listed = means[~means["surrogate"].str.match(r"front|CART, (?!8)")]
    for (box, group), table in listed.groupby(columns[:2], sort=False):
        show(f"{box}, {group}", table[columns[2:]], 2)
    if sys.argv[1:]:
        plot(means, sys.argv[1])
