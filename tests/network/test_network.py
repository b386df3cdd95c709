import numpy as np
import pytest
from deap.gp import PrimitiveTree
from helpers import plane, quick
from sklearn.datasets import make_classification

from evoxai import EvolvedNetworkClassifier
from evoxai._core import fastmath
from evoxai.evolution._trees import TreeBreeder
from evoxai.network import Network
from evoxai.network._grammar import Grammar, spell
from evoxai.network._loss import losses
from evoxai.network._training import Rows, WeightSearch, wire
from evoxai.tables._features import FeatureMap
from evoxai.tables._training import TrainingSet


def decode(prefix):
    grammar = Grammar(np.array([3.0, 2.0, 1.0]), n_classes=2)
    tree = PrimitiveTree(grammar.primitives.mapping[name] for name in prefix.split())
    return spell(tree), [tuple(neuron) for neuron in grammar.decode(tree).neurons]


@pytest.mark.parametrize(
    ("prefix", "formula", "neurons"),
    [
        ("in1", "in1", [("out", (0, 1))]),
        ("2sg", "2sg", [("out", (0,))]),
        ("> in1 in2", "in1 > in2", [("out", (0, 1, 2))]),
        ("> + in1 2sg 2tg", "(in1 + 2sg) > 2tg", [("tg", (0, 1))] * 2 + [("out", (0, 2, 3))]),
        ("+ in2 > in1 2gs", "in2 + (in1 > 2gs)", [("gs", (1,))] * 2 + [("out", (0, 2, 3, 4))]),
        (
            "> in1 > 2rl 2tg",
            "in1 > (2rl > 2tg)",
            [("rl", (1,))] * 2 + [("tg", (2, 3))] * 2 + [("out", (0, 4, 5))],
        ),
    ],
)
def test_known_trees(prefix, formula, neurons):
    assert decode(prefix) == (formula, neurons)


def random_layouts(n_features, n_classes, count):
    rng = np.random.default_rng(n_features)
    grammar = Grammar(rng.random(n_features), n_classes)
    breeder = TreeBreeder(grammar.primitives, 5, rng)
    return [grammar.decode(breeder.create()) for _ in range(count)]


@pytest.mark.parametrize("n_features", [1, 5, 60])
def test_every_random_tree_is_an_acyclic_network_without_dead_ends(n_features):
    for layout in random_layouts(n_features, 3, 500):
        first = 1 + len(layout.inputs)
        for unit, neuron in enumerate(layout.neurons, start=first):
            assert 0 <= min(neuron.sources) <= max(neuron.sources) < unit
        read = {source for neuron in layout.neurons for source in neuron.sources}
        assert read == set(range(first + len(layout.neurons) - 3))
        assert len(set(layout.connections())) == layout.n_weights


@pytest.mark.parametrize(("n_rows", "n_classes"), [(7, 2), (1000, 2), (333, 4)])
def test_loss_kernel_matches_numpy(n_rows, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 11)), np.arange(n_rows) % n_classes
    data = TrainingSet.build(X, y, rng.random(n_rows), None)
    features = FeatureMap.fit(data, "standard")
    rows = Rows.of(data, features)
    for layout in random_layouts(11, n_classes, 40):
        weights, loss = rng.normal(size=(1, layout.n_weights)).astype(np.float32), np.zeros(1)
        losses(wire(layout), rows.for_layout(layout), weights, loss)
        inputs = FeatureMap(tuple(features.features[at] for at in layout.inputs))
        network = Network(
            data.classes, data.schema, inputs, layout.neurons, weights[0].astype(float)
        )
        own = network.probabilities(data.values)[np.arange(n_rows), data.labels]
        assert loss[0] == pytest.approx(np.average(-np.log(own), weights=data.weights), rel=1e-3)


def test_polynomial_exp_and_log():
    for x in np.linspace(-30, 30, 301, dtype=np.float32):
        assert fastmath.exp(x) == pytest.approx(np.exp(x), rel=1e-5)
        assert fastmath.log(np.exp(x)) == pytest.approx(x, abs=1e-5)
    assert 0 < fastmath.exp(np.float32(-1e30)) < 1e-14


def test_weight_ga_keeps_inherited_weights_and_counts_only_what_it_scores():
    data = TrainingSet.build(*plane(), None, None)
    rows, grammar = Rows.of(data, FeatureMap.fit(data, "standard")), Grammar(np.ones(3), 2)
    layout, rng = grammar.decode(grammar.starters()[0]), np.random.default_rng(0)
    parent = WeightSearch(layout, rows, np.full(4, np.nan), 20, 100, rng)
    parent.advance(99, lambda: False)
    assert parent.loss_on(rows) < 0.1
    assert 20 < parent.n_scored < 20 + 19 * 99
    child = WeightSearch(layout, rows, parent.weights, 20, 100, rng)
    child.advance(0, lambda: False)
    assert child.objective <= parent.objective
    assert child.n_scored == 20


def test_xor_needs_and_gets_hidden_neurons():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = X[:, 0] * X[:, 1] > 0
    model = EvolvedNetworkClassifier(generations=5, random_state=0).fit(X[:400], y[:400])
    assert model.network_.n_hidden > 0
    assert model.score(X[400:], y[400:]) > 0.9
    assert len(model.network_.to_frame()) == model.network_.n_weights


def test_sixty_columns_of_which_few_matter():
    X, y = make_classification(900, 60, n_informative=4, n_clusters_per_class=1, random_state=0)
    assert quick("network", generations=5).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85


def test_a_rare_class_is_worth_its_weights():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y = np.hypot(*X.T) < 0.25  # 3% of the rows, which only hidden neurons can enclose
    model = EvolvedNetworkClassifier(generations=4, size_penalty=0.01, random_state=0).fit(X, y)
    assert model.score(X[y], y[y]) > 0.7
