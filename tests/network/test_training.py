import numpy as np
import pytest
from helpers import plane
from scipy.optimize import minimize
from scipy.special import huber, log_softmax

from evoxai._core import fastmath
from evoxai._tables._training import TrainingSet
from evoxai.evolution._engine._trees import TreeBreeder
from evoxai.network._arrays import block_rows, new_workspace, wire
from evoxai.network._descent import descend, new_memory
from evoxai.network._grammar import Grammar
from evoxai.network._kernels import HUBER_LIMIT, LEAST_VARIANCE, objective
from evoxai.network._network import ACTIVATIONS, count_outputs
from evoxai.network._training import WeightSearch, WeightSettings
from evoxai.network._weight_ga import encode, levels_by_code

DECAY = 0.01
each_target = pytest.mark.parametrize(
    ("n_rows", "n_classes"), [(7, 2), (500, 2), (333, 4), (400, 0)]
)


def problem(n_rows, n_classes):
    """Return weighted rows, with a numeric target if there are no classes, and their grammar."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 6))
    y = np.arange(n_rows) % n_classes if n_classes else X[:, 0] + rng.standard_t(2, n_rows)
    data = TrainingSet.build(X, y, rng.random(n_rows), is_numeric=not n_classes)
    rows = block_rows(data.values, data.labels if n_classes else data.numbers, data)
    return data, rows, Grammar(6, 0, count_outputs(data.classes), is_published=False)


def numpy_objective(weights, layout, data):
    units, rest = [np.ones(len(data)), *data.values[list(layout.inputs)]], weights
    for activation, sources in layout.neurons:
        total = rest[: len(sources)] @ np.array([units[source] for source in sources])
        units.append(ACTIVATIONS.get(activation, np.asarray)(total))
        rest = rest[len(sources) :]
    if data.numbers is None:
        logits = units[-len(data.classes) :] if len(data.classes) > 2 else [0 * total, total]
        own = log_softmax(logits, axis=0)[data.labels, np.arange(len(data))]
        loss = -np.average(own, weights=data.weights)
    else:
        misses = np.average(huber(float(HUBER_LIMIT), total - data.numbers), weights=data.weights)
        loss = np.log(LEAST_VARIANCE + 2 * misses) / 2
    return loss + DECAY * weights @ weights


def run_descent(layout, rows, members, n_gradients):
    wiring, losses = wire(layout), np.empty(len(members))
    work, memory = new_workspace(wiring, rows), new_memory(layout.n_weights)
    descend(wiring, rows, work, memory, members, DECAY, n_gradients, losses)
    return losses


@each_target
@pytest.mark.parametrize("is_published", [False, True])
def test_the_loss_matches_numpy_and_the_gradient_finite_differences(
    n_rows, n_classes, is_published
):
    data, rows, _ = problem(n_rows, n_classes)
    grammar, rng = (
        Grammar(6, 0, count_outputs(data.classes), is_published),
        np.random.default_rng(1),
    )
    breeder = TreeBreeder(grammar.primitives, 5, rng)
    for layout in (grammar.decode(breeder.create()) for _ in range(15)):
        members = rng.normal(0, 0.4, (2, layout.n_weights)).astype(np.float32)
        expected = [numpy_objective(member.astype(float), layout, data) for member in members]
        assert run_descent(layout, rows, members, 0) == pytest.approx(expected, rel=1e-3)

        wiring, weights, gradient = wire(layout), members[0], np.empty_like(members[0])
        work = new_workspace(wiring, rows)
        objective(wiring, rows, work, members[:1], DECAY, gradient, np.empty(1))
        for at in rng.permutation(layout.n_weights)[:8]:
            step = 1e-6 * (np.arange(layout.n_weights) == at)
            above, below = (numpy_objective(weights + s, layout, data) for s in (step, -step))
            assert gradient[at] == pytest.approx((above - below) / 2e-6, rel=1e-2, abs=1e-4)


@each_target
def test_descent_reaches_the_minimum_that_scipy_finds(n_rows, n_classes):
    data, rows, grammar = problem(n_rows, n_classes)
    layout = grammar.decode(grammar.parse("all"))
    members = np.ones((1, layout.n_weights), np.float32)
    best = minimize(numpy_objective, np.ones(layout.n_weights), (layout, data))
    assert run_descent(layout, rows, members, 60)[0] == pytest.approx(best.fun, abs=1e-4)
    np.testing.assert_allclose(members[0], best.x, atol=0.02)


def test_polynomial_exp_and_log():
    for x in np.linspace(-30, 30, 301, dtype=np.float32):
        assert fastmath.exp(x) == pytest.approx(np.exp(x), rel=1e-5)
        assert fastmath.log(np.exp(x)) == pytest.approx(x, abs=1e-5)
    assert 0 < fastmath.exp(np.float32(-1e30)) < 1e-14


@pytest.mark.parametrize("n_bits", [10, 16])
def test_every_level_encodes_as_its_own_code(n_bits):
    np.testing.assert_array_equal(encode(levels_by_code(n_bits), n_bits), np.arange(2**n_bits))


def weight_search(settings, start=None):
    data, grammar = TrainingSet.build(*plane()), Grammar(3, 0, 1, is_published=True)
    rows, layout = block_rows(data.values, data.labels, data), grammar.decode(grammar.parse("all"))
    start = np.full(4, np.nan) if start is None else start
    return WeightSearch(layout, rows, 0.08, start, settings, np.random.default_rng(0)), rows


def test_weight_ga_keeps_inherited_weights_and_counts_only_what_it_scores():
    settings = WeightSettings(20, 100, n_gradients=0, n_bits=10)
    parent, rows = weight_search(settings)
    parent.advance(99, lambda: False)
    assert parent.loss_on(rows) < 0.1
    assert 20 < parent.n_scored < 20 + 19 * 99
    child, _ = weight_search(settings, parent.weights)
    assert child.objective <= parent.objective
    assert child.n_scored == 20


def test_gradient_steps_are_written_into_the_genome_and_end_at_a_minimum():
    with_steps, rows = weight_search(WeightSettings(4, 100, n_gradients=20, n_bits=16))
    without, _ = weight_search(WeightSettings(4, 100, n_gradients=0, n_bits=16))
    for search in (with_steps, without):
        search.advance(99, lambda: False)
    assert with_steps.loss_on(rows) < with_steps.objective < without.objective
    assert with_steps.n_scored < without.n_scored
