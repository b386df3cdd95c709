"""The neuron's gradient and its two optimisers, vectorised over rows.

Parameters are one array: ``[0]`` holds w and ``[1]`` holds q, each as ``[branch, input]``.
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.fastmath import LOG2_E, ONE, ZERO, exp, exp2, log, logistic
from evoxai._core.jit import allocating_kernel, kernel
from evoxai._core.types import Flag, Floats, Whole
from evoxai.dendritic._neuron import SOMA_STEEPNESS, SOMA_THRESHOLD

_C, _GAMMA, _HALF = np.float32(SOMA_STEEPNESS), np.float32(SOMA_THRESHOLD), np.float32(0.5)
_NEGLIGIBLE = np.float32(1e-15)  # Smaller products become 0, not slow subnormal numbers.
_OPEN = np.float32(-50)  # q for the synapse that pads an odd number of inputs
MAX_W = 3.0
_BLOCKS_PER_STEP = 2
_MEAN_MEMORY, _SQUARE_MEMORY, _EPSILON = 0.9, 0.99, 1e-5


class Blocks(NamedTuple):
    """Rows in blocks, so that memory does not grow with their number. Padding has weight 0."""

    inputs: Floats  # [block, input, row]
    targets: Floats  # [block, row]
    weights: Floats  # [block, row]


class Scratch(NamedTuple):
    """What the backward pass keeps from the forward pass, for one block."""

    synapses: Floats  # [branch, input, row]
    branches: Floats  # [branch, row]
    error: Floats  # [row]


@kernel
def gradient(
    parameters: Floats,
    blocks: Blocks,
    first: Whole,
    last: int,
    steepness: float,
    cross_entropy: Flag,
    scratch: Scratch,
    out: Floats,
) -> float:
    """Write the gradient of the loss summed over some blocks (equations 6 and 7); return the loss.

    The loss is the squared error of equation 5, or the cross-entropy.
    """
    synapses, branches, error = scratch
    (_, n_branches, n_inputs), n_rows = parameters.shape, len(error)
    gain = np.float32(steepness) * LOG2_E
    k, loss = np.float32(steepness), ZERO
    for branch in range(n_branches):
        for at in range(n_inputs):
            out[0, branch, at] = out[1, branch, at] = 0

    for block in range(first, last):
        inputs, targets, weights = (
            blocks.inputs[block],
            blocks.targets[block],
            blocks.weights[block],
        )
        for row in range(n_rows):
            error[row] = ZERO
        for branch in range(n_branches):
            product = branches[branch]
            for row in range(n_rows):
                product[row] = ONE
            # Two synapses a pass share one division, and one load and store of the product.
            for at in range(0, n_inputs, 2):
                to = min(at + 1, n_inputs - 1)
                w1, q1 = gain * parameters[0, branch, at], gain * parameters[1, branch, at]
                w2, q2 = gain * parameters[0, branch, to], gain * parameters[1, branch, to]
                if to == at:
                    w2, q2 = ZERO, _OPEN
                for row in range(n_rows):
                    a = ONE + exp2(q1 - w1 * inputs[at, row])
                    b = ONE + exp2(q2 - w2 * inputs[to, row])
                    both = ONE / (a * b)
                    synapses[branch, at, row] = both * b  # equation 1
                    synapses[branch, at + 1, row] = both * a
                    partial = product[row] * both  # equation 2
                    product[row] = partial if partial > _NEGLIGIBLE else ZERO
            for row in range(n_rows):
                error[row] += product[row]  # equation 3

        for row in range(n_rows):
            logit = _C * (error[row] - _GAMMA)
            output = logistic(logit)  # equation 4
            miss = output - targets[row]
            entropy = log(ONE + exp(logit)) - targets[row] * logit
            loss += weights[row] * (entropy if cross_entropy else _HALF * miss * miss)
            error[row] = (
                weights[row] * _C * miss * (ONE if cross_entropy else output * (ONE - output))
            )

        for branch in range(n_branches):
            product = branches[branch]
            for row in range(n_rows):
                product[row] *= k * error[row]
            for at in range(0, n_inputs, 2):
                to = min(at + 1, n_inputs - 1)
                by_w1 = by_q1 = by_w2 = by_q2 = ZERO
                for row in range(n_rows):
                    change1 = product[row] - product[row] * synapses[branch, at, row]
                    change2 = product[row] - product[row] * synapses[branch, at + 1, row]
                    by_w1, by_q1 = by_w1 + change1 * inputs[at, row], by_q1 - change1
                    by_w2, by_q2 = by_w2 + change2 * inputs[to, row], by_q2 - change2
                out[0, branch, at] += by_w1
                out[1, branch, at] += by_q1
                if to != at:
                    out[0, branch, to] += by_w2
                    out[1, branch, to] += by_q2
    return float(loss)


@allocating_kernel
def descend(
    parameters: Floats,
    blocks: Blocks,
    scratch: Scratch,
    steepness: float,
    rate: float,
    losses: Floats,
) -> None:
    """Run an epoch of full-batch gradient descent, as published, for each entry of ``losses``."""
    slope = np.empty(parameters.shape, np.float32)
    flat, flat_slope = parameters.reshape(-1), slope.reshape(-1)
    first, last, squared = np.int64(0), len(blocks.inputs), np.bool_(False)
    for epoch in range(len(losses)):
        losses[epoch] = gradient(
            parameters, blocks, first, last, steepness, squared, scratch, slope
        )
        for at in range(len(flat)):
            flat[at] -= rate * flat_slope[at]


@allocating_kernel
def adam(
    parameters: Floats,
    blocks: Blocks,
    scratch: Scratch,
    steepness: Floats,
    penalty: float,
    rate: float,
    losses: Floats,
) -> None:
    """Take an Adam step on the cross-entropy for each entry of ``steepness``.

    Each synapse costs ``penalty`` times how far it closes at either end of its input's range, which
    drives those that do not help toward constant 1. The blocks' weights must sum to 1.
    """
    shape, n_blocks = parameters.shape, len(blocks.inputs)
    slope = np.empty(shape, np.float32)
    mean, square = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    n_batches = -(-n_blocks // _BLOCKS_PER_STEP)
    for step, k in enumerate(steepness):
        batch = step % n_batches
        first, last = batch * n_blocks // n_batches, (batch + 1) * n_blocks // n_batches
        loss = gradient(parameters, blocks, first, last, k, np.bool_(True), scratch, slope)
        scale = n_blocks / (last - first)
        losses[step] = loss * scale
        size = rate * np.sqrt(1 - _SQUARE_MEMORY ** (step + 1)) / (1 - _MEAN_MEMORY ** (step + 1))
        for branch in range(shape[1]):
            for at in range(shape[2]):
                w, q = parameters[0, branch, at], parameters[1, branch, at]
                closure = logistic(np.float32(k * (q - min(w, ZERO))))
                push = penalty * k * closure * (1 - closure)
                # Stepping in q - w / 2 turns a synapse about the middle of the range, not its end.
                by_q = scale * slope[1, branch, at] + push
                by_w = scale * slope[0, branch, at] - push * (w < 0) + by_q / 2
                for row, change in enumerate((by_w, by_q)):
                    mean[row, branch, at] += (1 - _MEAN_MEMORY) * (change - mean[row, branch, at])
                    square[row, branch, at] += (1 - _SQUARE_MEMORY) * (
                        change**2 - square[row, branch, at]
                    )
                new_w = w - size * mean[0, branch, at] / (np.sqrt(square[0, branch, at]) + _EPSILON)
                new_w = min(max(new_w, -MAX_W), MAX_W)
                shift = size * mean[1, branch, at] / (np.sqrt(square[1, branch, at]) + _EPSILON)
                parameters[0, branch, at] = new_w
                parameters[1, branch, at] = q - shift + (new_w - w) / 2
