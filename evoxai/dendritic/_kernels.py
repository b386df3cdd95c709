"""The neuron's gradient and its two optimisers, vectorised over rows.

Parameters are one array: ``[0]`` holds w and ``[1]`` holds q, each as ``[branch, input]``.
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.fastmath import (
    EXP_CONSTANTS,
    EXP_SCALE,
    ONE,
    ZERO,
    exp,
    exp_scaled,
    log,
    logistic,
)
from evoxai._core.jit import allocating_kernel, kernel, use_widest_vectors
from evoxai._core.types import Flag, Floats, Whole
from evoxai.dendritic._neuron import SOMA_STEEPNESS, SOMA_THRESHOLD

_C, _GAMMA, _HALF = np.float32(SOMA_STEEPNESS), np.float32(SOMA_THRESHOLD), np.float32(0.5)
_VAST = np.float32(1e15)  # A branch below 1 / _VAST outputs 0, not a slow subnormal number.
MAX_W = 3.0  # Else a synapse would escape the penalty, and the slow rise of k, by growing steep.
BLOCKS_PER_STEP = 2  # A step then costs the same on any number of rows.
# Adam's. The squares are forgotten sooner than usual, since the loss changes as k rises.
_MEAN_MEMORY, _SQUARE_MEMORY, _EPSILON = 0.9, 0.99, 1e-5


class RowBlocks(NamedTuple):
    """Rows in blocks, so that memory does not grow with their number. Padding has weight 0."""

    inputs: Floats  # [block, input, row]
    targets: Floats  # [block, row]
    weights: Floats  # [block, row]


class Scratch(NamedTuple):
    """What the backward pass keeps from the forward pass, for one block."""

    odds: Floats  # [branch, input, row]; a synapse is 1 / (1 + odds)
    branches: Floats  # [branch, row]
    error: Floats  # [row]
    constants: tuple[np.float32, ...] = EXP_CONSTANTS


@kernel
def _run_branch(
    parameters: Floats, branch: int, k: np.float32, inputs: Floats, scratch: Scratch
) -> None:
    """Compute equations 1 and 2 upside down, so that a branch needs only one division."""
    use_widest_vectors()
    odds, output = scratch.odds[branch], scratch.branches[branch]
    for row in range(len(output)):
        output[row] = ONE
    for at in range(len(inputs)):
        w, q = k * EXP_SCALE * parameters[0, branch, at], k * EXP_SCALE * parameters[1, branch, at]
        for row in range(len(output)):
            against = exp_scaled(q - w * inputs[at, row], scratch.constants)
            odds[at, row] = against
            output[row] += output[row] * against
    for row in range(len(output)):
        output[row] = ONE / output[row] if output[row] < _VAST else ZERO


@kernel
def gradient(
    parameters: Floats,
    blocks: RowBlocks,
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
    use_widest_vectors()
    odds, branches, error, _ = scratch
    n_branches, n_inputs, n_rows = odds.shape
    k, loss = np.float32(steepness), ZERO
    for branch in range(n_branches):
        for at in range(n_inputs):
            out[0, branch, at] = out[1, branch, at] = 0

    for block in range(first, last):
        inputs, targets = blocks.inputs[block], blocks.targets[block]
        weights = blocks.weights[block]
        for row in range(n_rows):
            error[row] = ZERO
        for branch in range(n_branches):
            _run_branch(parameters, branch, k, inputs, scratch)
            for row in range(n_rows):
                error[row] += branches[branch, row]  # equation 3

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
            for at in range(n_inputs):
                by_w = by_q = ZERO
                for row in range(n_rows):
                    change = product[row] - product[row] / (ONE + odds[branch, at, row])
                    by_w += change * inputs[at, row]
                    by_q -= change
                out[0, branch, at] += by_w
                out[1, branch, at] += by_q
    return float(loss)


@allocating_kernel
def descend(
    parameters: Floats,
    blocks: RowBlocks,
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
    blocks: RowBlocks,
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
    n_batches = -(-n_blocks // BLOCKS_PER_STEP)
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
