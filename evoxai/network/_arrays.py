"""Rows and networks as the arrays that the kernels take."""

import math

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.types import Floats
from evoxai._tables import TrainingSet
from evoxai.network._grammar import Layout
from evoxai.network._kernels import RowBlocks, Wiring, Workspace
from evoxai.network._network import ACTIVATIONS, BIAS, OUTPUT

_MAX_BLOCK, _VECTOR = 384, 64  # rows in a block, and in one turn of the widest unrolled loop
_KINDS = [*ACTIVATIONS, OUTPUT]


def block_rows(inputs: Floats, targets: np.ndarray, data: TrainingSet) -> RowBlocks:
    """Cut the rows of ``data`` into equal blocks. ``inputs`` has the shape (features, rows)."""
    n_rows = len(targets)
    n_blocks = math.ceil(n_rows / _MAX_BLOCK)
    width = _VECTOR * math.ceil(n_rows / n_blocks / _VECTOR)

    def padded(array: np.ndarray) -> Floats:
        longer = aligned_zeros((*array.shape[:-1], n_blocks * width), np.float32)
        longer[..., :n_rows] = array
        return longer.reshape(*array.shape[:-1], n_blocks, width)

    features = aligned_zeros((n_blocks, 1 + len(inputs), width), np.float32)
    features[:, BIAS], features[:, 1:] = 1, padded(inputs).swapaxes(0, 1)
    weights = padded(data.weights / data.weights.sum())
    return RowBlocks(features, padded(targets), weights, data.numbers is not None, data.sample_size)


def wire(layout: Layout) -> Wiring:
    """Flatten a layout."""
    fan_in = [len(neuron.sources) for neuron in layout.neurons]
    sources = np.array([source for neuron in layout.neurons for source in neuron.sources])
    by_source = np.argsort(sources, kind="stable")
    exits = np.searchsorted(sources[by_source], 1 + len(layout.inputs) + np.arange(len(fan_in) + 1))
    leaving = by_source[exits[0] :]
    return Wiring(
        features=np.array([BIAS, *(1 + feature for feature in layout.inputs)]),
        activations=np.array([_KINDS.index(neuron.activation) for neuron in layout.neurons]),
        starts=np.cumsum([0, *fan_in]),
        sources=sources,
        exits=exits - exits[0],
        leaving=leaving,
        readers=np.repeat(np.arange(len(fan_in)), fan_in)[leaving],
        n_outputs=len(layout.neurons) - layout.n_hidden,
    )


def new_workspace(wiring: Wiring, rows: RowBlocks) -> Workspace:
    """Allocate what a pass of this network over these rows needs."""
    n_neurons = len(wiring.activations)
    n_units = len(wiring.features) + n_neurons
    lines = aligned_zeros((n_units + 2 * n_neurons + 2, rows.targets.shape[1]), np.float32)
    totals, errors = lines[n_units : n_units + n_neurons], lines[n_units + n_neurons :]
    return Workspace(lines[:n_units], totals, errors, np.zeros(len(wiring.leaving), np.float32))
