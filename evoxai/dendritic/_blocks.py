"""Training rows, and work space, in the shape that the kernels take."""

import math
from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.fastmath import EXP_CONSTANTS
from evoxai._core.types import Floats

_VECTOR = 16  # rows in the widest register
_MAX_BLOCK = 512  # rows, so that a block's synapses stay in the cache


class RowBlocks(NamedTuple):
    """Rows in blocks, so that memory does not grow with their number. Padding has weight 0."""

    inputs: Floats  # [block, input, row]
    targets: Floats  # [block, row]
    weights: Floats  # [block, row]


class Scratch(NamedTuple):
    """What the backward pass keeps from the forward pass, for one block."""

    odds: Floats  # [branch, input, row]; a synapse is 1 / (1 + odds)
    branches: Floats  # [branch, row]
    membrane: Floats  # [row]; the sum of the branches, and then the loss's derivative by it
    constants: tuple[np.float32, ...] = EXP_CONSTANTS


def make_blocks(inputs: Floats, targets: np.ndarray, weights: Floats) -> RowBlocks:
    """Cut inputs of shape (inputs, rows) into equal blocks."""
    return RowBlocks(_deal(inputs), _deal(targets), _deal(weights))


def blocks_by_class(inputs: Floats, shares: Floats, weights: Floats) -> list[RowBlocks]:
    """Return blocks for each class against the rest. They share their inputs."""
    dealt_inputs = _deal(inputs)
    dealt_weights = _deal(weights)
    return [RowBlocks(dealt_inputs, _deal(targets), dealt_weights) for targets in shares]


def make_scratch(blocks: RowBlocks, n_branches: int) -> Scratch:
    """Allocate the buffers for one neuron."""
    _, n_inputs, n_rows = blocks.inputs.shape
    return Scratch(
        odds=aligned_zeros((n_branches, n_inputs, n_rows), np.float32),
        branches=aligned_zeros((n_branches, n_rows), np.float32),
        membrane=aligned_zeros((n_rows,), np.float32),
    )


def _deal(array: np.ndarray) -> Floats:
    """Deal the rows, on the last axis, like cards, so that each block is a fair sample."""
    *other_axes, n_rows = array.shape
    n_blocks = math.ceil(n_rows / _MAX_BLOCK)
    block_size = _VECTOR * math.ceil(n_rows / n_blocks / _VECTOR)
    blocks = aligned_zeros((n_blocks, *other_axes, block_size), np.float32)
    for at, block in enumerate(blocks):
        rows = array[..., at::n_blocks]
        block[..., : rows.shape[-1]] = rows
    return blocks
