"""More rows for a small two-class table, labelled by a committee of dense neurons.

On a few hundred rows, chance decides which synapses a sparse neuron keeps. The committee's average
is steadier than any one member, and made-up rows show the sparse neuron where its border runs.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats, Integers
from evoxai.dendritic import _sparse
from evoxai.dendritic._blocks import blocks_by_class
from evoxai.dendritic._neuron import SOMA_STEEPNESS, SOMA_THRESHOLD, Neuron
from evoxai.tables._features import FeatureMap

_ENOUGH_ROWS = 4_096
_N_MEMBERS, _EPOCHS, _PRICE = 32, 400, 0.0007
_SPREAD = 0.5  # of the noise, in standard deviations
_SWAP = 0.1  # the chance that a made-up row takes a category or a gap from another row
_SHARPNESS = 4  # Firm answers make steep synapses, which lose little when they become steps.
_FEW_VALUES = 5  # An input with no more values than this is a code: nothing lies between them.


class Examples(NamedTuple):
    """What neurons learn from."""

    inputs: Floats  # [input, row]
    shares: Floats  # [class, row]
    weights: Floats  # [row]


def consult_committee(
    real: Examples, features: FeatureMap, rng: np.random.Generator, control: SearchControl
) -> Examples:
    """Return the real rows, and as many made-up ones as a small table lacks."""
    n_classes, n_rows = real.shares.shape
    if n_classes > 2 or n_rows >= _ENOUGH_ROWS:
        return real
    origins = np.resize(rng.permutation(n_rows), _ENOUGH_ROWS - n_rows)
    made_up = _near(real.inputs, origins, features, rng)
    blocks = blocks_by_class(*real)

    def vote(member: int, rng: np.random.Generator) -> Floats:
        label = member % 2
        training = _sparse.SparseTraining(blocks[label], _sparse.N_BRANCHES, _PRICE, _sparse.RATE)
        parameters, _ = training.sharpen(_EPOCHS, rng, control.should_stop)
        potential = Neuron.whole(label, parameters).potential(made_up, _sparse.STEEPNESS)
        own = expit(SOMA_STEEPNESS * (potential - SOMA_THRESHOLD))
        return own if label else 1 - own

    votes = control.map(lambda task: vote(*task), enumerate(rng.spawn(_N_MEMBERS)))
    if control.should_stop():
        return real
    second = expit(_SHARPNESS * logit(np.mean(votes, axis=0)))
    shares = np.hstack([real.shares, [1 - second, second]])
    weights = np.append(real.weights, real.weights[origins])
    return Examples(np.hstack([real.inputs, made_up]), shares, weights / weights.sum())


def _near(
    inputs: Floats, origins: Integers, features: FeatureMap, rng: np.random.Generator
) -> Floats:
    """Move rows along the difference between two others, which keeps the correlations."""
    n_rows, n_new = inputs.shape[1], len(origins)
    first, second = rng.integers(n_rows, size=(2, n_new))
    moved = inputs[:, origins] + _SPREAD * (inputs[:, first] - inputs[:, second]) / 2**0.5
    donors = {  # All of a column's indicators come from one row, so that they stay consistent.
        column: np.where(rng.random(n_new) < _SWAP, rng.integers(n_rows, size=n_new), origins)
        for column in sorted({feature.column for feature in features.features})
    }
    for at, feature in enumerate(features.features):
        if feature.kind != "number" or len(feature.points) <= _FEW_VALUES:
            moved[at] = inputs[at, donors[feature.column]]
    return moved.clip(0, 1)
