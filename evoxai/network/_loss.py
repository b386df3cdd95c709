"""The cross-entropy of many weight vectors on one network, vectorised over rows."""

from typing import NamedTuple

import numpy as np

from evoxai._core.fastmath import ONE, ZERO, exp, larger, log, logistic
from evoxai._core.jit import kernel
from evoxai._core.types import Floats, Integers

RELU, GAUSSIAN, LOGISTIC, TANH, LINEAR = range(5)
_TWO = np.float32(2)


class Wiring(NamedTuple):
    """A network's neurons; neuron ``k`` has the sources and weights from ``starts[k]`` on."""

    activations: Integers
    starts: Integers
    sources: Integers
    n_outputs: int


class Batch(NamedTuple):
    """Rows in blocks that fit the cache. Padding has weight 0, and the weights sum to 1."""

    inputs: Floats  # [block, unit, row]; unit 0 is the constant 1
    labels: Integers  # [block, row]
    weights: Floats  # [block, row]
    units: Floats  # [unit, row]: work space for one block's inputs and neurons, and a spare row
    total: Floats  # [row]: work space


@kernel
def forward(wiring: Wiring, weights: Floats, units: Floats, total: Floats) -> None:
    """Compute the neurons' rows of ``units`` from the inputs' rows before them."""
    activations, starts, sources, _ = wiring
    n_rows, first_neuron = len(total), len(units) - 1 - len(activations)
    for neuron, activation in enumerate(activations):
        at, stop, unit = starts[neuron], starts[neuron + 1], first_neuron + neuron
        bias = weights[at] if sources[at] == 0 else ZERO
        at += sources[at] == 0
        for row in range(n_rows):
            total[row] = bias
        while at + 4 <= stop:  # Four sources a pass: loading and storing the sum is the bottleneck.
            a, b, c, d = sources[at], sources[at + 1], sources[at + 2], sources[at + 3]
            wa, wb, wc, wd = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
            for row in range(n_rows):
                total[row] += (
                    wa * units[a, row]
                    + wb * units[b, row]
                    + wc * units[c, row]
                    + wd * units[d, row]
                )
            at += 4
        for rest in range(at, stop):
            source, weight = sources[rest], weights[rest]
            for row in range(n_rows):
                total[row] += weight * units[source, row]

        if activation == GAUSSIAN:
            for row in range(n_rows):
                units[unit, row] = exp(-total[row] * total[row])
        elif activation in (LOGISTIC, TANH):
            gain, shift = (_TWO, ONE) if activation == TANH else (ONE, ZERO)
            for row in range(n_rows):
                units[unit, row] = gain * logistic(gain * total[row]) - shift
        else:
            least = ZERO if activation == RELU else np.float32(-np.inf)
            for row in range(n_rows):
                units[unit, row] = larger(total[row], least)


@kernel
def cross_entropy(
    units: Floats, n_outputs: int, labels: Integers, weights: Floats, total: Floats
) -> float:
    """Return the weighted loss of the outputs. The last row of ``units`` is scratch."""
    n_rows, first, loss = len(total), len(units) - 1 - n_outputs, ZERO
    if n_outputs == 1:
        for row in range(n_rows):
            against = -units[first, row] if labels[row] else units[first, row]
            loss += weights[row] * (larger(against, ZERO) + log(ONE + exp(-abs(against))))
        return float(loss)
    peak = units[-1]
    for row in range(n_rows):
        peak[row], total[row] = units[first, row], ZERO
    for output in range(1, n_outputs):
        for row in range(n_rows):
            peak[row] = larger(peak[row], units[first + output, row])
    for output in range(n_outputs):
        logits, label = units[first + output], np.int32(output)
        for row in range(n_rows):
            shifted = logits[row] - peak[row]
            total[row] += exp(shifted)
            loss -= weights[row] * shifted * np.float32(labels[row] == label)
    for row in range(n_rows):
        loss += weights[row] * log(total[row])
    return float(loss)


@kernel
def losses(wiring: Wiring, batch: Batch, population: Floats, out: Floats) -> None:
    """Add to ``out`` the loss of as many weight vectors as it is long."""
    n_blocks, n_inputs, n_rows = batch.inputs.shape
    units, total = batch.units, batch.total
    for block in range(n_blocks):
        inputs, labels, weights = batch.inputs[block], batch.labels[block], batch.weights[block]
        for unit in range(n_inputs):
            for row in range(n_rows):
                units[unit, row] = inputs[unit, row]
        for member in range(len(out)):
            forward(wiring, population[member], units, total)
            out[member] += cross_entropy(units, wiring.n_outputs, labels, weights, total)
