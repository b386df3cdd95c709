"""The search's kernels against plain NumPy."""

import numpy as np
import pytest
from helpers import patients

from evoxai._core.draws import new_stream
from evoxai._learning._category_penalty import category_penalty
from evoxai._learning._rule_search._annealing import Archive, improve
from evoxai._learning._rule_search._encoding import Encoding
from evoxai._learning._rule_search._moves import move
from evoxai._learning._rule_search._scoring import new_workspace, weight_right
from evoxai._learning._rule_search._variables import Vocabulary
from evoxai._tables._training import TrainingSet
from evoxai.rules._model._inference import winners
from evoxai.rules._model._readable import memberships_on, size, strength
from evoxai.rules._model._terms import Term

each_partition = pytest.mark.parametrize(
    ("partition", "plain_weight"), [("tuned", 0.4), ("uniform", 0.0), ("crisp", 1.0)]
)


def problem(partition, plain_weight):
    rng, (X, y) = np.random.default_rng(0), patients(1200)
    X = X.assign(grade=rng.integers(1, 6, len(X)), town=rng.choice(list("abcdefgh"), len(X)))
    data = TrainingSet.build(X, np.where(rng.random(len(y)) < 0.1, "urgent", y), rng.random(len(y)))
    encoding = Encoding(data, Vocabulary(partition), plain_weight, rng)
    return data, encoding, encoding.encode((), 0, 5, 4), new_stream(rng)


def agreement(data, rules, default, plain_weight):
    exact, labels = memberships_on(data.values), np.array([*(r.label for r in rules), default])
    readings = [lambda c: np.floor(255 * exact(c) + 0.999), lambda c: 1.0 * (exact(c) >= 0.5)]
    right = [labels[winners(rules, reading, len(data))] == data.labels for reading in readings]
    return np.average(right, axis=1, weights=data.weights) @ [1 - plain_weight, plain_weight]


@each_partition
def test_scores_match_numpy_after_any_moves(partition, plain_weight):
    data, encoding, genome, stream = problem(partition, plain_weight)
    variables, cases, kinds = encoding.variables, encoding.cases, set()
    workspace, stages = new_workspace(genome, cases), range(len(cases.stage_ends))
    assert len(stages) > 1
    for step in range(900):
        move(genome, variables, cases, workspace.rows[3], stream)
        if step % 3:  # A move that is dropped early leaves memberships half computed.
            weight_right(genome, variables, cases, workspace, 0)
            continue
        right = sum(weight_right(genome, variables, cases, workspace, stage) for stage in stages)
        rules = encoding.decode(genome)
        # Float32 may round a membership to the next byte on a few rows.
        expected = agreement(data, rules, genome[-1, 0, 0], plain_weight)
        assert right / cases.stage_weights[-1] == pytest.approx(expected, abs=0.006)
        kinds |= {type(c).__name__ for rule in rules for c in rule.conditions}
    crisp = {"OneOf", "Missing"} | ({"Threshold"} if partition != "uniform" else set())
    assert kinds == crisp | ({"Term"} if partition != "crisp" else set())


@each_partition
def test_improve_returns_and_archives_true_fitness(partition, plain_weight):
    data, encoding, genome, stream = problem(partition, plain_weight)
    archive, price = Archive(np.empty((21, *genome.shape), int), np.full(21, -np.inf)), 0.004

    def fitness(genome):
        rules = encoding.decode(genome)
        right = agreement(data, rules, genome[-1, 0, 0], plain_weight)
        conditions = [condition for rule in rules for condition in rule.conditions]
        fitness = (
            right
            - price * (size(rules) + len(rules) / 10)
            - category_penalty(conditions, data, price, 1 - right)
        )
        for rule in rules if partition == "tuned" and Term in map(type, conditions) else ():
            holds = data.weights * (strength(rule, memberships_on(data.values)) >= 0.5)
            surplus = holds @ ((data.labels == rule.label) - min(0.55, 0.7 * right))
            fitness += 4 * min(surplus, 0) / data.weights.sum()
        return fitness

    arrays = (genome, encoding.variables, encoding.cases, new_workspace(genome, encoding.cases))
    before = fitness(genome)
    after = improve(*arrays, archive, 0, 3000, price, 0.002, stream)
    assert after == pytest.approx(fitness(genome), abs=0.003)
    assert after > before + 0.2
    assert improve(*arrays, archive, 0, 50, price, 1.0, stream) >= after  # even when boiling
    sizes = np.flatnonzero(archive.scores > -np.inf)
    assert [size(encoding.decode(archive.genomes[n])) for n in sizes] == sizes.tolist()
    expected = [fitness(archive.genomes[n]) + price * n for n in sizes]
    np.testing.assert_allclose(archive.scores[sizes], expected, atol=0.004)


@each_partition
def test_rules_survive_the_way_into_a_genome(partition, plain_weight):
    _, encoding, genome, stream = problem(partition, plain_weight)
    for _ in range(300):
        move(genome, encoding.variables, encoding.cases, encoding.cases.labels, stream)
        rules = encoding.decode(genome)
        assert encoding.decode(encoding.encode(rules, 0, 5, 4)) == rules
