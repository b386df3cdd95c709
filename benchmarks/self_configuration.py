"""Self-configuration beside fixed choices of operators, and its fronts beside DEAP's NSGA-II."""

import operator
import random
from itertools import product

import numpy as np
import pandas as pd
from common import show
from deap import base, gp, tools
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist

from evoxai.evolution import SelfConfiguringGA, SelfConfiguringGP
from evoxai.evolution._engine import GENOME_OPERATORS, TreeBreeder

N_SEEDS, N_FIXED = 20, 40
N_FRONT_SEEDS, N_NUMBERS, FRONT_BUDGET = 10, 10, (40, 100)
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


def arithmetic():
    primitives = gp.PrimitiveSet("f", 1)
    for function in (operator.add, operator.sub, operator.mul):
        primitives.addPrimitive(function, 2)
    return primitives


def quartic(search):
    primitives = arithmetic()
    target = np.polyval([1, 1, 1, 1, 0], POINTS)

    def fitness(tree):
        return -np.abs(gp.compile(tree, primitives)(POINTS) - target).mean()

    return -search.maximize(fitness, primitives, max_depth=5).fitness


TREE_OPERATORS = TreeBreeder(arithmetic(), 5, np.random.default_rng(0)).operators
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


def zdt(x, shape):
    """Return Zitzler, Deb and Thiele's two costs, negated."""
    distance = 1 + 9 * np.mean(x[1:])
    return -x[0], -distance * (1 - (x[0] / distance) ** shape)


class Aims(base.Fitness):
    weights = (1.0, 1.0)


class Point(list):
    def __init__(self, numbers, shape):
        super().__init__(numbers)
        self.fitness = Aims(zdt(self, shape))


def deap_front(shape, seed):
    """Run NSGA-II with its usual operators: simulated binary crossover and polynomial mutation."""
    random.seed(seed)
    size, generations = FRONT_BUDGET
    start = [Point([random.random() for _ in range(N_NUMBERS)], shape) for _ in range(size)]
    population = tools.selNSGA2(start, size)
    for _ in range(generations - 1):
        children = [list(parent) for parent in tools.selTournamentDCD(population, size)]
        for pair in zip(children[::2], children[1::2], strict=True):
            if random.random() < 0.9:
                tools.cxSimulatedBinaryBounded(*pair, eta=20, low=0, up=1)
            for child in pair:
                tools.mutPolynomialBounded(child, eta=20, low=0, up=1, indpb=1 / N_NUMBERS)
        population = tools.selNSGA2(population + [Point(x, shape) for x in children], size)
    return [point.fitness.values for point in population], size * generations


def own_front(shape, seed):
    search = SelfConfiguringGA(*FRONT_BUDGET, random_state=seed)
    result = search.maximize(lambda x: zdt(x, shape), bounds=[(0, 1)] * N_NUMBERS)
    return result.front_fitness, result.n_evaluations


def front_distance(run, shape):
    """Return the mean distance from the true front to the nearest found point, and the calls."""
    firsts = np.linspace(0, 1, 200)
    true = -np.column_stack([firsts, 1 - firsts**shape])
    runs = [run(shape, seed) for seed in range(N_FRONT_SEEDS)]
    return np.mean([(cdist(true, found).min(axis=1).mean(), n) for found, n in runs], axis=0)


def show_fronts():
    rows = [
        [problem, name, *front_distance(run, shape)]
        for problem, shape in [("ZDT1, convex", 0.5), ("ZDT2, concave", 2)]
        for name, run in [("self-configuring", own_front), ("DEAP's NSGA-II", deap_front)]
    ]
    table = pd.DataFrame(rows, columns=["problem", "search", "distance", "fitness calls"])
    title = f"Distance from the true front, mean over {N_FRONT_SEEDS} seeds"
    show(title, table.astype({"fitness calls": int}), 3)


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
    show_fronts()
