"""A network's loss and its derivatives, by passes over one block of rows after another.

Each pass visits only the connections that exist, so a sparse network costs what its weights cost.
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.jit import by_number, inline, kernel
from evoxai._core.types import Floats, Integers
from evoxai.network._activations import ACTIVATIONS
from evoxai.network._lanes import (
    Lanes,
    add_up,
    exp,
    filled,
    indicator,
    load,
    log,
    maximum,
    store,
)
from evoxai.network._losses import LOSSES

LEAST_VARIANCE = 1e-3  # Else a target without noise would pay for any number of weights.

# Kernels know an activation or a loss by its number.
ACTIVATION_NUMBERS = {code: number for number, code in enumerate(ACTIVATIONS)}
LOSS_NUMBERS = {name: number for number, name in enumerate(LOSSES)}
_activation = by_number([entry.function for entry in ACTIVATIONS.values()])
_activation_derivative = by_number([entry.derivative for entry in ACTIVATIONS.values()])
_loss = by_number([entry.function for entry in LOSSES.values()])
_loss_derivative = by_number([entry.derivative for entry in LOSSES.values()])
_loss_curvature = by_number([entry.curvature for entry in LOSSES.values()])


class Wiring(NamedTuple):
    """A network's connections. Units are the constant 1, all features, and then the neurons."""

    activations: Integers  # of the hidden neurons; the outputs follow them
    starts: Integers  # neuron k has the sources and weights from starts[k] to starts[k + 1]
    sources: Integers


class RowBlocks(NamedTuple):
    """Rows in blocks that fill the lanes. Padding has weight 0, and the weights sum to 1."""

    inputs: Floats  # [block, unit, row]: the constant 1 and the features
    targets: Floats  # [block, row]: a class's position, or a scaled number
    weights: Floats  # [block, row]
    loss: int
    is_numeric: bool
    size: float  # how many rows of the table these stand for


class Workspace(NamedTuple):
    """What the passes over one block compute, each with the shape [neuron, row]."""

    totals: Floats  # before the activation
    values: Floats  # after it
    errors: Floats  # the loss's derivative by the total
    curvatures: Floats  # its second derivative


@inline
def _unit(inputs: Floats, values: Floats, unit: int) -> Lanes:
    if unit < len(inputs):
        return load(inputs, unit)
    return load(values, unit - len(inputs))


@inline
def _forward(wiring: Wiring, weights: Floats, inputs: Floats, work: Workspace) -> None:
    """Compute each neuron's total, and each hidden one's value."""
    for neuron in range(len(work.totals)):
        total = filled(0)
        for at in range(wiring.starts[neuron], wiring.starts[neuron + 1]):
            total = total + weights[at] * _unit(inputs, work.values, wiring.sources[at])
        store(work.totals, neuron, total)
        if neuron < len(wiring.activations):
            store(work.values, neuron, _activation(wiring.activations[neuron], total))


@inline
def _single_output_loss(rows: RowBlocks, block: int, work: Workspace, derive: bool) -> float:
    """Return a block's loss and, if asked to derive, store the output's two derivatives."""
    neuron = len(work.totals) - 1
    output = load(work.totals, neuron)
    target = load(rows.targets, block)
    weight = load(rows.weights, block)
    if derive:
        store(work.errors, neuron, weight * _loss_derivative(rows.loss, output, target))
        store(work.curvatures, neuron, weight * _loss_curvature(rows.loss, output, target))
    return add_up(weight * _loss(rows.loss, output, target))


@inline
def _softmax_loss(rows: RowBlocks, block: int, work: Workspace, first: int, derive: bool) -> float:
    """Do the same for the cross-entropy of the outputs from the neuron ``first`` on."""
    peak = load(work.totals, first)
    for neuron in range(first + 1, len(work.totals)):
        peak = maximum(peak, load(work.totals, neuron))

    all_odds = filled(0)
    own_score = filled(0)
    for neuron in range(first, len(work.totals)):
        score = load(work.totals, neuron) - peak
        own_score = own_score + score * indicator(load(rows.targets, block), neuron - first)
        odds = exp(score)
        store(work.values, neuron, odds)
        all_odds = all_odds + odds

    weight = load(rows.weights, block)
    if derive:
        probability_per_odds = 1 / all_odds
        for neuron in range(first, len(work.totals)):
            probability = load(work.values, neuron) * probability_per_odds
            is_own = indicator(load(rows.targets, block), neuron - first)
            store(work.errors, neuron, weight * (probability - is_own))
            store(work.curvatures, neuron, weight * probability * (1 - probability))
    return add_up(weight * (log(all_odds) - own_score))


@inline
def _slope(wiring: Wiring, work: Workspace, neuron: int) -> Lanes:
    total = load(work.totals, neuron)
    return _activation_derivative(wiring.activations[neuron], total, load(work.values, neuron))


@inline
def _add_gradient(
    wiring: Wiring, weights: Floats, inputs: Floats, work: Workspace, gradient: Floats
) -> None:
    """Carry the outputs' errors back through the neurons."""
    for neuron in range(len(wiring.activations)):
        store(work.errors, neuron, filled(0))
    for neuron in range(len(work.totals) - 1, -1, -1):
        error = load(work.errors, neuron)
        if neuron < len(wiring.activations):
            error = error * _slope(wiring, work, neuron)
        for at in range(wiring.starts[neuron], wiring.starts[neuron + 1]):
            gradient[at] += add_up(error * _unit(inputs, work.values, wiring.sources[at]))
            feeder = wiring.sources[at] - len(inputs)
            if feeder >= 0:
                store(work.errors, feeder, load(work.errors, feeder) + weights[at] * error)


@inline
def _add_curvature(
    wiring: Wiring, weights: Floats, inputs: Floats, work: Workspace, curvature: Floats
) -> None:
    """Estimate the Hessian's diagonal as Le Cun et al. (1990) do in "Optimal brain damage"."""
    for neuron in range(len(wiring.activations)):
        store(work.curvatures, neuron, filled(0))
    for neuron in range(len(work.totals) - 1, -1, -1):
        own = load(work.curvatures, neuron)
        if neuron < len(wiring.activations):
            slope = _slope(wiring, work, neuron)
            own = own * slope * slope
        for at in range(wiring.starts[neuron], wiring.starts[neuron + 1]):
            source = _unit(inputs, work.values, wiring.sources[at])
            curvature[at] += add_up(own * source * source)
            feeder = wiring.sources[at] - len(inputs)
            if feeder >= 0:
                passed_on = weights[at] * weights[at] * own
                store(work.curvatures, feeder, load(work.curvatures, feeder) + passed_on)


@kernel
def evaluate(
    wiring: Wiring,
    rows: RowBlocks,
    work: Workspace,
    members: Floats,
    decay: float,
    losses: Floats,
    gradient: Floats,
    curvature: Floats,
) -> None:
    """Store the loss, with weight decay, of each weight vector in ``members``.

    Of a lone vector also store the ``gradient`` and the ``curvature``, unless those are empty.
    For numbers the loss is the logarithm of the typical miss. Like cross-entropy that is a
    log-likelihood, so one decay and one penalty per weight serve both.
    """
    n_hidden = len(wiring.activations)
    derive = len(gradient) > 0
    for at in range(len(gradient)):
        gradient[at] = 0
    for at in range(len(curvature)):
        curvature[at] = 0

    scale = 1.0
    for member in range(len(members)):
        weights = members[member]
        loss = 0.0
        for block in range(len(rows.targets)):
            inputs = rows.inputs[block]
            _forward(wiring, weights, inputs, work)
            if len(work.totals) == n_hidden + 1:
                loss += _single_output_loss(rows, block, work, derive)
            else:
                loss += _softmax_loss(rows, block, work, n_hidden, derive)
            if derive:
                _add_gradient(wiring, weights, inputs, work, gradient)
            if len(curvature) > 0:
                _add_curvature(wiring, weights, inputs, work, curvature)
        if rows.is_numeric:
            scale = 1 / (LEAST_VARIANCE + 2 * loss)
            loss = -0.5 * np.log(scale)
        for at in range(len(weights)):
            loss += decay * weights[at] * weights[at]
        losses[member] = loss

    for at in range(len(gradient)):
        gradient[at] = scale * gradient[at] + 2 * decay * members[0, at]
    for at in range(len(curvature)):
        curvature[at] = scale * curvature[at] + 2 * decay
