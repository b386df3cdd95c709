"""The evolved network against an MLP and boosting, and what evolution and gradients add.

Usage: networks.py [seed of the folds] [groups of tasks]. Times are CPU seconds on one thread.
"""

import sys
import time
import warnings

import joblib
import pandas as pd
from common import HARD_TASKS, NUMBER_TASKS, PAPER_TASKS, WIDER_TASKS, load, show
from scipy.stats import gmean
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evoxai import EvolvedNetworkClassifier, EvolvedNetworkRegressor

GROUPS = {
    "hard": HARD_TASKS,
    "paper": PAPER_TASKS,
    "wider": WIDER_TASKS,
    "regression": NUMBER_TASKS,
}


def read(group, task):
    X, y = load(task)
    return X, y if group == "regression" else pd.factorize(y)[0]


def fixed_network(n_weights, n_inputs, n_outputs, is_numeric):
    """One tanh layer with about so many weights, trained by scikit-learn's L-BFGS."""
    width = max(round((n_weights - n_outputs) / (n_inputs + 1 + n_outputs)), 1)
    settings = {"activation": "tanh", "solver": "lbfgs", "alpha": 0.5, "random_state": 0}
    if not is_numeric:
        return standardised(MLPClassifier((width,), **settings))
    network = standardised(MLPRegressor(hidden_layer_sizes=(width,), **settings))
    return TransformedTargetRegressor(network, transformer=StandardScaler())


def standardised(model):
    return make_pipeline(SimpleImputer(), StandardScaler(), model)


def run_fold(group, task, fold, seed):
    warnings.simplefilter("ignore", ConvergenceWarning)
    is_numeric, (X, y) = group == "regression", read(group, task)
    splitter = (KFold if is_numeric else StratifiedKFold)(5, shuffle=True, random_state=seed)
    train, test = list(splitter.split(X, y))[fold]
    dummies, row = pd.get_dummies(X), {"task": task}

    def measure(name, model, table):
        start = time.process_time()
        model.fit(table.iloc[train], y[train])
        row[f"{name} seconds"] = time.process_time() - start
        row[name] = 100 * model.score(table.iloc[test], y[test])
        return model

    kind = EvolvedNetworkRegressor if is_numeric else EvolvedNetworkClassifier
    measure("first generation", kind(generations=1, random_state=fold), X)  # It also compiles.
    network = measure("network", kind(random_state=fold), X).network_
    row["weights"], n_outputs = network.n_weights, len(network.neurons) - network.n_hidden
    fixed = fixed_network(network.n_weights, dummies.shape[1], n_outputs, is_numeric)
    measure("fixed, same size", fixed, dummies)
    if is_numeric:
        measure("peer", HistGradientBoostingRegressor(random_state=0), dummies)
    else:
        mlp = measure("peer", standardised(MLPClassifier(max_iter=1000, random_state=0)), dummies)
        row["peer weights"] = sum(part.size for part in mlp[-1].coefs_ + mlp[-1].intercepts_)
    if fold == 0 and group in {"hard", "paper"}:  # Without gradients, all folds take too long.
        measure("published", kind(training="published", random_state=fold), X)
    return row


def with_mean(table):
    means = [
        gmean(cells) if name == "time ratio" else cells.mean() for name, cells in table.items()
    ]
    return pd.concat([table, pd.DataFrame([means], ["mean"], table.columns)]).reset_index(
        names="task"
    )


def report(group, folds):
    means = folds.groupby("task", sort=False).mean()
    means["time ratio"] = means["network seconds"] / means["peer seconds"]
    peer, score = ("boosting", "100 R²") if group == "regression" else ("MLP", "accuracy")
    columns = ["network", "peer", "weights", "peer weights", "network seconds", "time ratio"]
    table = means.filter(columns).rename(columns=lambda name: name.replace("peer", peer))
    show(f"The {group} tasks: {score}; the ratios' mean is geometric", with_mean(table), 2)
    table = means[["network", "first generation", "fixed, same size"]]
    show("What evolution adds", with_mean(table), 2)
    if "published" in folds:
        table = folds.dropna().set_index("task")
        table = table[["network", "published", "network seconds", "published seconds"]]
        show("What gradients and wide blocks add, on the first fold", with_mean(table), 2)


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    n_jobs = min(joblib.cpu_count(), 2)
    with joblib.parallel_config("loky", n_jobs=n_jobs, inner_max_num_threads=1):
        for group in sys.argv[2:] or GROUPS:
            jobs = [(group, task, fold, seed) for task in GROUPS[group] for fold in range(5)]
            rows = joblib.Parallel()(joblib.delayed(run_fold)(*job) for job in jobs)
            report(group, pd.DataFrame(rows))
