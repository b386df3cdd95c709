import numpy as np
import pytest

from evoxai.evolution._engine._trees import TreeBreeder
from evoxai.network._grammar import Grammar, spell


def decode(prefix, is_published):
    grammar = Grammar(3, 0, 1, is_published)
    tree = grammar.parse(prefix)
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
def test_trees_decode_as_in_the_paper(prefix, formula, neurons):
    assert decode(prefix, is_published=True) == (formula, neurons)


@pytest.mark.parametrize(
    ("prefix", "neurons"),
    [
        ("> top2 4tg", [("tg", (0, 1, 2))] * 4 + [("out", (0, 3, 4, 5, 6))]),
        ("+ in3 2rl", [("rl", (0, 1))] * 2 + [("out", (0, 1, 2, 3))]),
        ("2gs", [("gs", (0, 1, 2, 3))] * 2 + [("out", (0, 4, 5))]),
    ],
)
def test_wide_blocks_have_a_bias_and_read_the_trees_inputs_if_unfed(prefix, neurons):
    assert decode(prefix, is_published=False)[1] == neurons


def test_the_paper_has_only_blocks_of_two():
    leaves = set(Grammar(3, 0, 1, is_published=True).primitives.mapping) - {"+", ">"}
    assert leaves == {"in1", "in2", "in3", "all", "2rl", "2gs", "2sg", "2tg"}


@pytest.mark.parametrize("n_ranked", [1, 2, 20])
def test_only_the_leaf_all_holds_doubtful_features(n_ranked):
    grammar = Grammar(n_ranked, 30, 1, is_published=False)
    for leaf in set(grammar.primitives.mapping) - {"+", ">"} | {"many", "few"}:
        inputs = grammar.decode(grammar.parse(leaf)).inputs
        assert (max(inputs) >= n_ranked) == (leaf == "all")


@pytest.mark.parametrize("is_published", [False, True])
@pytest.mark.parametrize("n_features", [1, 5, 60])
def test_every_random_tree_is_an_acyclic_network_without_dead_ends(n_features, is_published):
    grammar = Grammar(n_features, 0, 3, is_published)
    breeder = TreeBreeder(grammar.primitives, 5, np.random.default_rng(n_features))
    for tree in (breeder.create() for _ in range(200)):
        layout = grammar.decode(tree)
        first = 1 + len(layout.inputs)
        for unit, neuron in enumerate(layout.neurons, start=first):
            assert 0 <= min(neuron.sources) <= max(neuron.sources) < unit
        read = {source for neuron in layout.neurons for source in neuron.sources}
        assert read == set(range(first + len(layout.neurons) - 3))
        assert len(set(layout.connections())) == layout.n_weights


def test_shortening_drops_only_what_changes_nothing():
    grammar = Grammar(3, 0, 1, is_published=False)
    tree = grammar.parse("+ in3 > + top2 > in1 in2 4tg")
    assert spell(grammar.shorten(tree)) == "in3 + (top2 > 4tg)"
