"""Training rows, and work space, in the shape that the kernels take."""

import math

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.types import Floats
from evoxai.dendritic._kernels import RowBlocks, Scratch

_VECTOR = 16  # rows in the widest register
_MAX_BLOCK = 512  # rows, so that a block's synapses stay in the cache


def make_blocks(inputs: Floats, targets: np.ndarray, weights: Floats) -> RowBlocks:
    """Cut inputs of shape (inputs, rows) into equal blocks."""
    n_rows = len(targets)
    n_blocks = math.ceil(n_rows / _MAX_BLOCK)
    block_size = _VECTOR * math.ceil(n_rows / n_blocks / _VECTOR)

    def cut(array: np.ndarray) -> Floats:
        blocks = aligned_zeros((n_blocks, *array.shape[:-1], block_size), np.float32)
        # Rows are dealt like cards, so that each block is a fair sample.
        for at, block in enumerate(blocks):
            rows = array[..., at::n_blocks]
            block[..., : rows.shape[-1]] = rows
        return blocks

    return RowBlocks(cut(inputs), cut(targets), cut(weights))


def blocks_by_class(inputs: Floats, shares: Floats, weights: Floats) -> list[RowBlocks]:
    """Return blocks for each class against the rest. They share their inputs."""
    shared = make_blocks(inputs, shares[0], weights)
    return [
        shared._replace(targets=make_blocks(inputs[:0], targets, weights).targets)
        for targets in shares
    ]


def make_scratch(blocks: RowBlocks, n_branches: int) -> Scratch:
    """Allocate the buffers for one neuron."""
    _, n_inputs, n_rows = blocks.inputs.shape
    return Scratch(
        odds=aligned_zeros((n_branches, n_inputs, n_rows), np.float32),
        branches=aligned_zeros((n_branches, n_rows), np.float32),
        error=aligned_zeros((n_rows,), np.float32),
    )
