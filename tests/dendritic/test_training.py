import tracemalloc

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_wine, make_classification

from evoxai import LDNMClassifier, MDTClassifier
from evoxai.dendritic._blocks import make_blocks, make_scratch
from evoxai.dendritic._kernels import descend, gradient


def numpy_loss(parameters, x, targets, weights, cross_entropy):
    w, q = parameters[..., None]
    output = expit(5 * (expit(5 * (w * x - q)).prod(axis=1).sum(axis=0) - 0.5))
    if cross_entropy:
        return -(weights * np.log(np.where(targets, output, 1 - output))).sum()
    return (weights * (targets - output) ** 2).sum() / 2


def finite_differences(parameters, *problem):
    slopes = np.zeros(parameters.shape)
    for index in np.ndindex(parameters.shape):
        step = np.zeros(parameters.shape)
        step[index] = 1e-6
        up, down = (numpy_loss(parameters + sign * step, *problem) for sign in (1, -1))
        slopes[index] = (up - down) / 2e-6
    return slopes


def random_problem(n_rows):
    rng = np.random.default_rng(n_rows)
    parameters = (rng.uniform(-1, 1, (2, 3, 4)) - [[[0]], [[0.4]]]).astype(np.float32)
    return parameters, (rng.random((4, n_rows)), rng.integers(2, size=n_rows), rng.random(n_rows))


@pytest.mark.parametrize("cross_entropy", [False, True])
@pytest.mark.parametrize("n_rows", [5, 700])
def test_gradient_matches_finite_differences(cross_entropy, n_rows):
    parameters, rows = random_problem(n_rows)
    blocks, slopes = make_blocks(*rows), np.empty_like(parameters)
    scratch = make_scratch(blocks, 3)
    loss = gradient(parameters, blocks, 0, len(blocks.inputs), 5.0, cross_entropy, scratch, slopes)
    assert loss == pytest.approx(
        numpy_loss(parameters.astype(float), *rows, cross_entropy), rel=1e-4
    )
    expected = finite_differences(parameters, *rows, cross_entropy)
    np.testing.assert_allclose(slopes, expected, atol=1e-3 * np.abs(expected).max())


def test_published_descent_matches_numpy():
    parameters, rows = random_problem(50)
    expected, blocks = parameters.astype(float), make_blocks(*rows)
    for _ in range(10):
        expected -= 0.01 * finite_differences(expected, *rows, False)
    descend(parameters, blocks, make_scratch(blocks, 3), 5.0, 0.01, np.empty(10))
    np.testing.assert_allclose(parameters, expected, atol=1e-3)


def test_published_settings_train_on_thirteen_columns():
    X, y = load_wine(return_X_y=True)
    for seed in range(5):
        model = LDNMClassifier(training="published", random_state=seed).fit(X, y == 1)
        assert (model.neuron_.n_branches, len(model.history_)) == (26, 2000)
        assert model.score(X, y == 1) > 0.95


def test_pruning_and_hardening_lose_almost_nothing():
    X, y = load_wine(return_X_y=True)
    model = MDTClassifier(random_state=0).fit(X, y)
    assert model.pruned_.n_synapses < model.ldnm_.neuron_.n_synapses / 10
    np.testing.assert_allclose(
        model.pruned_.predict_proba(X), model.ldnm_.predict_proba(X), atol=1e-3
    )
    assert model.fidelity(X) > 0.95


def test_no_product_vanishes_on_a_wide_table():
    X, y = make_classification(900, 150, n_informative=3, n_clusters_per_class=1, random_state=0)
    model = MDTClassifier(n_starts=2, random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.8


def test_memory_does_not_grow_as_rows_by_branches_by_columns():
    X, y = make_classification(20_000, 20, random_state=0)
    model = LDNMClassifier(training="published", n_branches=100, epochs=2).fit(X[:99], y[:99])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes
