"""The GA beside pymoo and cma, at equal evaluations. It needs pymoo, cma and ioh.

Name the parts to run: classics, coco, tour, fronts, designs, speed. All take about 40 core-minutes,
nearly all of it the peers', whose results are kept in the folder EVOXAI_BENCHMARK_CACHE.
"""

import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from common import show
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.optimize import minimize
from pymoo.problems.functional import FunctionalProblem
from search_peers import PymooProblem, peer_error
from search_problems import (
    BUDGET,
    CLASSICS,
    COCO,
    DESIGNS,
    FRONTS,
    N_NUMBERS,
    Problem,
    make,
    own_error,
)

from evoxai.evolution import SelfConfiguringGA

SEEDS = range(15)
PEERS_ON_NUMBERS = ["pymoo GA", "pymoo DE", "CMA-ES"]
N_TIMINGS = 3


def errors(name, peers):
    """Return a row for each seed and a column for each optimiser."""
    columns = {"evoxai": [own_error(name, seed) for seed in SEEDS]}
    for peer in peers:
        columns[peer] = [peer_error(peer, name, seed) for seed in SEEDS]
    return pd.DataFrame(columns)


def medians(names, peers):
    return pd.DataFrame({name: errors(name, peers).median() for name in names}).T


def show_figures(title, table):
    show(title, table.map("{:.3g}".format).reset_index(names="problem"))


def classics():
    show_figures("Median error", medians(CLASSICS, PEERS_ON_NUMBERS))


def coco():
    table = medians(COCO, PEERS_ON_NUMBERS)
    ranks = table.rank(axis=1).mean()
    table.loc["mean rank"] = ranks
    show_figures("Median error on COCO's functions", table)


def tour():
    lengths = errors("tour", ["pymoo GA"])
    show_figures("Median length", lengths.median().to_frame("tour").T)
    n_wins = np.sum(lengths["evoxai"] <= lengths["pymoo GA"] + 1e-9)
    print(f"\nNo longer than pymoo's on {n_wins} of {len(SEEDS)} sets of cities.")


def fronts():
    show_figures("Median IGD", medians(FRONTS, ["pymoo NSGA-II"]))


def designs():
    best_known = [make(name, seed=0).least_cost for name in DESIGNS]
    excess = medians(DESIGNS, ["pymoo DE"]).div(best_known, axis=0)
    show_figures("Median excess over the best known design, in percent", 100 * excess)


def speed():
    def cost(x):
        return (x**2).sum(axis=-1)

    bounds = [(-5, 5)] * N_NUMBERS
    own = partial(SelfConfiguringGA(max_evaluations=BUDGET, random_state=0).minimize, cost)
    by_generation = PymooProblem(Problem(cost, bounds), cost)
    one_by_one = FunctionalProblem(N_NUMBERS, cost, xl=-5, xu=5)
    budget = ("n_eval", BUDGET)
    runs = {
        ("a generation a call", "evoxai"): lambda: own(bounds=bounds, batch=True),
        ("a generation a call", "pymoo GA"): lambda: minimize(by_generation, GA(), budget, seed=0),
        ("a generation a call", "pymoo DE"): lambda: minimize(by_generation, DE(), budget, seed=0),
        ("one by one", "evoxai"): lambda: own(bounds=bounds),
        ("one by one", "pymoo GA"): lambda: minimize(one_by_one, GA(), budget, seed=0),
        ("one by one", "pymoo DE"): lambda: minimize(one_by_one, DE(), budget, seed=0),
    }
    seconds = pd.Series(np.inf, index=pd.MultiIndex.from_tuples(runs))
    for _ in range(N_TIMINGS):  # They take turns, so that a slow spell hits all alike.
        for key, run in runs.items():
            start = time.process_time()
            run()
            seconds[key] = min(seconds[key], time.process_time() - start)
    table = seconds.unstack() / BUDGET * 1e6
    table["share of the quicker"] = table["evoxai"] / table[["pymoo GA", "pymoo DE"]].min(axis=1)
    show_figures("Microseconds for each evaluation of a sum of squares", table)


PARTS = {part.__name__: part for part in [classics, coco, tour, fronts, designs, speed]}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
