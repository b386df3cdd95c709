"""Compiling a surrogate's two searches side by side, by fitting each to a few made-up rows."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pkgutil import resolve_name

import numpy as np
from sklearn.base import is_regressor

from evoxai._core.jit import before_compiling
from evoxai._learning import TableEstimator
from evoxai._tables import TrainingSet


def compile_on_two_cores(network: TableEstimator, learner: TableEstimator) -> None:
    """If the network's kernels must be compiled, let another process cache the rules' meanwhile.

    Numba compiles on one thread only. Whatever that process leaves undone, the fit compiles.
    """
    kind = type(learner)
    command = [sys.executable, "-P", "-m", __name__, f"{kind.__module__}:{kind.__name__}"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def start_helper() -> None:
        helper = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
        awaited.enter_context(helper)

    with ExitStack() as awaited, before_compiling(start_helper):
        _rehearse(network.set_params(population_size=2, generations=1))


def _rehearse(estimator: TableEstimator) -> None:
    X = np.random.default_rng(0).random((20, 2))
    data = TrainingSet.build(X, X[:, 0].round(), is_numeric=is_regressor(estimator))
    # There is no best model to keep, so Ctrl-C ends the command.
    with estimator.set_params(random_state=0).search_control() as control, control.delegating():
        estimator.fit_encoded(data, X, control)


if __name__ == "__main__":
    _rehearse(resolve_name(sys.argv[1])())
