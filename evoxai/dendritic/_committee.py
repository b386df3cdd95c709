"""More rows for a small two-class table, labelled by a committee of dense neurons.

On a few hundred rows, chance decides which synapses a sparse neuron keeps. The committee's average
is steadier than any one member, and made-up rows show the sparse neuron where its border runs.
"""

import math
import time
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai._learning import WIDE_SPREAD, make_queries, spread_origins
from evoxai._tables import FeatureMap, TrainingSet
from evoxai.dendritic import _sparse
from evoxai.dendritic._blocks import blocks_by_class
from evoxai.dendritic._neuron import DendriticNeuron

_ENOUGH_ROWS = 4_096  # On so many, the choice of synapses is steady without queries.
# Averaging smooths out single members' faults, so each gets a short training and a light penalty.
_N_MEMBERS = 32
_EPOCHS = 400
_PENALTY = 0.0007
_TIME_SHARE = 0.5  # of max_time; the neuron itself needs the rest
_SHARPNESS = 4  # Firm answers make steep synapses, which lose little when they become steps.


class SoftTargets(NamedTuple):
    """What neurons learn from."""

    inputs: Floats  # [input, row]
    shares: Floats  # [class, row]
    weights: Floats  # [row]


def consult_committee(
    real: SoftTargets,
    data: TrainingSet,
    features: FeatureMap,
    rng: np.random.Generator,
    control: SearchControl,
) -> SoftTargets:
    """Return the real rows, and as many made-up ones as a small table lacks."""
    if not data.task.is_binary or data.sample_size >= _ENOUGH_ROWS:
        return real
    origins = spread_origins(len(data), _ENOUGH_ROWS - int(data.sample_size), rng)
    deadline = time.monotonic() + (control.seconds_left(least=0.0) or math.inf) * _TIME_SHARE
    queries = make_queries(data.schema, data.values, origins, rng, WIDE_SPREAD)
    made_up = features.transform(queries, np.float32)
    blocks = blocks_by_class(*real)
    generators = rng.spawn(_N_MEMBERS)

    def should_stop() -> bool:
        return control.should_stop() or time.monotonic() > deadline

    def vote(member: int) -> Floats | None:
        """Return one member's probability of the second class. Half learn the first instead."""
        if should_stop():
            return None
        label = member % 2
        training = _sparse.SparseTraining(blocks[label], _sparse.N_BRANCHES, _PENALTY, _sparse.RATE)
        parameters, _ = training.sharpen(_EPOCHS, generators[member], should_stop)
        if should_stop():
            return None
        output = expit(DendriticNeuron.whole(label, parameters).logit(made_up, _sparse.STEEPNESS))
        return output if label == 1 else 1 - output

    votes = [cast for cast in control.map(vote, range(_N_MEMBERS)) if cast is not None]
    if len(votes) < _N_MEMBERS:
        control.record("max_time")
        return real
    second = expit(_SHARPNESS * logit(np.mean(votes, axis=0)))
    shares = np.hstack([real.shares, [1 - second, second]])
    weights = np.append(real.weights, real.weights[origins])
    return SoftTargets(np.hstack([real.inputs, made_up]), shares, weights / weights.sum())
