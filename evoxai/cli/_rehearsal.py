"""Compiling a surrogate's two searches side by side, by fitting each to a few made-up rows."""

import os
import subprocess
import sys

import numpy as np
from sklearn.base import is_regressor

import evoxai
from evoxai._core.jit import before_compiling
from evoxai._learning import TableEstimator
from evoxai._tables import TrainingSet
from evoxai.surrogate import Surrogate


def compile_on_two_cores(model: Surrogate) -> None:
    """If the network's kernels must be compiled, let another process cache the rules' meanwhile.

    Numba compiles on one thread only. Whatever that process leaves undone, the fit compiles.
    """
    model.check_settings()
    if model.search_control().n_threads < 2:
        return
    command = [sys.executable, "-P", "-m", __name__, type(model.learner()).__name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    helpers: list[subprocess.Popen[bytes]] = []

    def start() -> None:
        helpers.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))

    try:
        with before_compiling(start):
            _rehearse(model.default_black_box(population_size=2, generations=1))
        for helper in helpers:
            helper.wait()
    finally:
        for helper in helpers:
            helper.kill()


def _rehearse(estimator: TableEstimator) -> None:
    X = np.random.default_rng(0).random((20, 2))
    data = TrainingSet.build(X, X[:, 0].round(), None, is_numeric=is_regressor(estimator))
    # There is no best model to keep, so Ctrl-C ends the command.
    with estimator.set_params(random_state=0).search_control() as control, control.delegating():
        estimator.fit_encoded(data, X, control)


if __name__ == "__main__":
    _rehearse(getattr(evoxai, sys.argv[1])())
