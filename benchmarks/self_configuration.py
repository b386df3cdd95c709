"""Self-configuration beside fixed choices of selection, crossover and mutation."""

import operator
from itertools import product

import numpy as np
import pandas as pd
from common import show
from deap import gp
from joblib import Parallel, delayed

from evoxai.evolution import SelfConfiguringGA, SelfConfiguringGP
from evoxai.evolution._operators import GENOME_OPERATORS, TREE_OPERATORS

N_SEEDS, N_FIXED = 20, 60
POINTS = np.linspace(-1, 1, 20)


def onemax(search):
    return 200 - search.maximize(np.sum, n_bits=200).fitness


def trap(search):
    def fitness(bits):
        ones = bits.reshape(-1, 4).sum(axis=1)
        return np.where(ones == 4, 4, 3 - ones).sum()

    return 40 - search.maximize(fitness, n_bits=40).fitness


def rastrigin(search):
    def fitness(x):
        return -(x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum()

    return -search.maximize(fitness, bounds=[(-5.12, 5.12)] * 10).fitness


def quartic(search):
    primitives, target = gp.PrimitiveSet("f", 1), np.polyval([1, 1, 1, 1, 0], POINTS)
    for function in (operator.add, operator.sub, operator.mul):
        primitives.addPrimitive(function, 2)

    def fitness(tree):
        return -np.abs(gp.compile(tree, primitives)(POINTS) - target).mean()

    return -search.maximize(fitness, primitives, max_depth=5).fitness


PROBLEMS = {
    "OneMax, 200 bits": (onemax, SelfConfiguringGA, GENOME_OPERATORS, (40, 60)),
    "ten 4-bit traps": (trap, SelfConfiguringGA, GENOME_OPERATORS, (40, 60)),
    "Rastrigin, 10 numbers": (rastrigin, SelfConfiguringGA, GENOME_OPERATORS, (40, 60)),
    "quartic polynomial (GP)": (quartic, SelfConfiguringGP, TREE_OPERATORS, (30, 20)),
}


def mean_error(name, choice):
    problem, search, _, budget = PROBLEMS[name]
    fixed = dict(zip(["selection", "crossover", "mutation"], choice, strict=False))
    return np.mean(
        [problem(search(*budget, **fixed, random_state=seed)) for seed in range(N_SEEDS)]
    )


if __name__ == "__main__":
    rows = []
    for name, (_, _, operators, _) in PROBLEMS.items():
        choices = np.random.default_rng(0).permutation(list(product(*operators.names)))[:N_FIXED]
        own, *fixed = Parallel(-1)(delayed(mean_error)(name, c) for c in [(), *choices.tolist()])
        rows.append(
            [name, own, *np.quantile(fixed, [0, 0.5, 1]), f"{np.mean(own < np.array(fixed)):.0%}"]
        )
    columns = [
        "problem",
        "self-configuring",
        "best fixed",
        "median",
        "worst",
        "fixed choices beaten",
    ]
    show(f"Mean final error over {N_SEEDS} seeds", pd.DataFrame(rows, columns=columns), 2)
