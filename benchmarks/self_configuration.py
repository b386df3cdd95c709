"""Self-configuration beside frozen probabilities and rates, in every type of space."""

import operator
from functools import partial

import numpy as np
import pandas as pd
from common import show
from deap import gp
from scipy.stats import wilcoxon
from search_problems import CLASSICS, SOLVED, make, own_error

from evoxai.evolution import (
    Bits,
    Choice,
    Integer,
    Permutation,
    Real,
    SelfConfiguringGA,
    SelfConfiguringGP,
)

SEEDS = range(15)


def least_cost(cost, space, budget, seed, self_configure):
    search = SelfConfiguringGA(
        max_evaluations=budget, self_configure=self_configure, random_state=seed
    )
    return max(search.minimize(cost, space=space).fitness, SOLVED)


def ones_missing(bits):
    return len(bits) - bits.sum()


def leading_ones_missing(bits):
    return len(bits) - bits.cumprod().sum()


def trap_cost(bits):
    """Each block of four is best all ones, but otherwise leads toward all zeros."""
    ones = bits.reshape(-1, 4).sum(axis=1)
    return np.where(ones == 4, 0, 1 + ones).sum()


def whole_ellipsoid(seed, self_configure):
    ellipsoid = make("rotated ellipsoid", seed).cost
    space = Integer([-500] * 10, 500)
    return least_cost(lambda x: ellipsoid(x[None] / 100)[0], space, 5000, seed, self_configure)


def colouring(seed, self_configure):
    """Count the edges between equal colours, in a random graph of 50 nodes."""
    starts, ends = np.nonzero(np.triu(np.random.default_rng(seed).random((50, 50)) < 0.2, k=1))

    def clashes(colour_of):
        colours = np.array(list(colour_of.values()))
        return np.sum(colours[starts] == colours[ends])

    space = {node: Choice(range(4)) for node in range(50)}
    return least_cost(clashes, space, 4000, seed, self_configure)


def mixture(seed, self_configure):
    def cost(x):
        numbers = np.sum((np.log10(x["rates"]) + 2) ** 2) + (x["depth"] - 5) ** 2
        misplaced = np.abs(x["order"] - np.arange(10)).sum()
        return numbers + misplaced + ones_missing(x["use"]) + int(x["kind"] != "c")

    space = {
        "rates": Real([1e-5] * 5, 1, log=True),
        "depth": Integer(1, 20),
        "kind": Choice(["a", "b", "c", "d"]),
        "use": Bits(20),
        "order": Permutation(10),
    }
    return least_cost(cost, space, 2000, seed, self_configure)


def quartic(seed, self_configure):
    points = np.linspace(-1, 1, 20)
    target = np.polyval([1, 1, 1, 1, 0], points)
    primitives = gp.PrimitiveSet("f", 1)
    for function in (operator.add, operator.sub, operator.mul):
        primitives.addPrimitive(function, 2)

    def cost(tree):
        return np.abs(gp.compile(tree, primitives)(points) - target).mean()

    search = SelfConfiguringGP(30, 20, self_configure=self_configure, random_state=seed)
    return max(search.minimize(cost, primitives, max_depth=5).fitness, SOLVED)


PROBLEMS = {("Real", name): partial(own_error, name) for name in CLASSICS} | {
    ("Real", "ZDT1, IGD"): partial(own_error, "ZDT1"),
    ("Integer", "rotated ellipsoid"): whole_ellipsoid,
    ("Permutation", "tour"): partial(own_error, "tour"),
    ("Choice", "graph colouring"): colouring,
    ("Bits", "OneMax"): partial(least_cost, ones_missing, Bits(200), 2000),
    ("Bits", "LeadingOnes"): partial(least_cost, leading_ones_missing, Bits(100), 4000),
    ("Bits", "ten traps"): partial(least_cost, trap_cost, Bits(40), 4000),
    ("a dict", "all five types"): mixture,
    ("trees", "quartic polynomial"): quartic,
}


def compare(problem):
    """Return both medians, and the p of Wilcoxon's test on the pairs with one seed."""
    learning = np.array([problem(seed, True) for seed in SEEDS])
    frozen = np.array([problem(seed, False) for seed in SEEDS])
    p = 1.0
    if np.any(learning != frozen):
        p = wilcoxon(learning, frozen).pvalue
    return [f"{np.median(learning):.3g}", f"{np.median(frozen):.3g}", f"{p:.1g}"]


if __name__ == "__main__":
    rows = [[*names, *compare(problem)] for names, problem in PROBLEMS.items()]
    table = pd.DataFrame(rows, columns=["space", "problem", "self-configuring", "frozen", "p"])
    show(f"Median final cost over {len(SEEDS)} seeds", table)
