"""Plain pruning, the peer of the network search, on the same inputs and the same kernels.

It trains one layer with the inputs also wired to the outputs, on all rows. Then it cuts a share of
the weights at a time, by squared weight times curvature, with steps of L-BFGS after each cut.
"""

import math
from typing import NamedTuple

import numpy as np

from evoxai._tables import Task, TrainingSet
from evoxai.network._search._matrix import Scaffold
from evoxai.network._search._problem import Problem
from evoxai.network._search._pruning import Pruner
from evoxai.network._search._settings import SearchSettings
from evoxai.network._search._sparse import SparseSearch


class Recipe(NamedTuple):
    activation: str = "tg"
    width: int = 24
    decay: float = 0.5
    share: float = 0.15
    n_gradients: int = 30
    first_gradients: int = 200


def make_problem(X, y, is_numeric, rng):
    data = TrainingSet.build(X, y, is_numeric=is_numeric)
    loss = "squared" if is_numeric else "cross_entropy"
    settings = SearchSettings(loss=loss, activations=("rl", "gs", "sg", "tg"), size_penalty=0)
    return Problem(data, settings, SparseSearch.method, rng)


def one_layer(problem, recipe):
    data = problem.data
    n_inputs = 1 + len(problem.features)
    n_outputs = len(data.classes) if data.task is Task.MULTICLASS else 1
    n_neurons = recipe.width + n_outputs
    allowed = np.zeros((n_neurons, n_inputs + n_neurons), bool)
    allowed[:, :n_inputs] = True
    allowed[recipe.width :, : n_inputs + recipe.width] = True
    return Scaffold((recipe.activation,) * recipe.width, allowed)


def prune(problem, scaffold, recipe, budgets, rng):
    """Return, for each budget, the pruned network and its objective on the training rows."""
    pruner = Pruner(scaffold, problem.final, recipe.decay, rng)
    fan_in = scaffold.allowed.sum(axis=1)
    weights = rng.standard_normal(fan_in.sum()) / np.sqrt(np.repeat(fan_in, fan_in))
    network, objective = pruner.train(scaffold.fill(weights), recipe.first_gradients)
    results = {}
    for budget in sorted(budgets, reverse=True):
        while network.n_weights > budget:
            count = min(math.ceil(recipe.share * network.n_weights), network.n_weights - budget)
            network, objective = pruner.train(pruner.cut(network, count), recipe.n_gradients)
        results[budget] = (problem.plain_network(network), objective)
    return results
