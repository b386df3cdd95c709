"""Rows and networks as the arrays that the kernels take, and the calls to those kernels."""

import math
from collections.abc import Sequence

import numpy as np

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Booleans, Floats
from evoxai._tables import TrainingSet
from evoxai.network._lanes import WIDTH
from evoxai.network._training._descent import descend, new_memory
from evoxai.network._training._passes import (
    ACTIVATION_NUMBERS,
    LOSS_NUMBERS,
    RowBlocks,
    Wiring,
    Workspace,
    evaluate,
)

_NOT_WANTED = np.empty(0, np.float32)


def block_rows(features: Floats, targets: np.ndarray, loss: str, data: TrainingSet) -> RowBlocks:
    """Cut the rows of ``data`` into blocks. ``features`` has the shape (features, rows)."""
    n_rows = len(targets)
    n_blocks = math.ceil(n_rows / WIDTH)

    def in_blocks(array: np.ndarray) -> Floats:
        other_axes = array.shape[:-1]
        padded = aligned_zeros((*other_axes, n_blocks * WIDTH), np.float32)
        padded[..., :n_rows] = array
        return padded.reshape(*other_axes, n_blocks, WIDTH)

    inputs = np.vstack([np.ones(n_rows, np.float32), features])
    return RowBlocks(
        inputs=aligned(in_blocks(inputs).swapaxes(0, 1), np.float32),
        targets=in_blocks(targets),
        weights=in_blocks(data.weights / data.weights.sum()),
        loss=LOSS_NUMBERS[loss],
        is_numeric=data.task.is_regression,
        size=data.sample_size,
    )


def wire(connected: Booleans, activations: Sequence[str]) -> Wiring:
    """List the connections of a matrix [neuron, unit], leaving out the hidden neurons with none."""
    n_neurons, n_units = connected.shape
    n_inputs = n_units - n_neurons
    neurons, sources = np.divmod(np.flatnonzero(connected), n_units)
    fan_in = np.bincount(neurons, minlength=n_neurons)
    is_kept = fan_in > 0
    is_kept[len(activations) :] = True

    new_units = np.arange(n_units)
    new_units[n_inputs:] = n_inputs + is_kept.cumsum() - 1
    starts = np.zeros(np.count_nonzero(is_kept) + 1, np.int64)
    starts[1:] = fan_in[is_kept].cumsum()
    hidden = zip(activations, is_kept.tolist(), strict=False)
    numbers = [ACTIVATION_NUMBERS[code] for code, has_sources in hidden if has_sources]
    return Wiring(np.array(numbers, np.int64), starts, new_units[sources])


class Objective:
    """One wiring's loss on some rows, plus ``decay`` times its squared weights over all rows."""

    def __init__(self, wiring: Wiring, rows: RowBlocks, decay: float = 0.0) -> None:
        self.wiring = wiring
        self._rows = rows
        self._decay = decay / rows.size
        shape = (len(Workspace._fields), len(wiring.starts) - 1, WIDTH)
        self._work = Workspace(*aligned_zeros(shape, np.float32))

    def score(self, members: Floats) -> Floats:
        """Return the objective of each weight vector."""
        return self._evaluate(members, _NOT_WANTED, _NOT_WANTED)

    def derivatives(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return the first and the second derivative by each weight."""
        gradient, curvature = np.empty((2, len(weights)), np.float32)
        self._evaluate(weights[np.newaxis], gradient, curvature)
        return gradient, curvature

    def descend(self, weights: Floats, max_gradients: int) -> tuple[float, int]:
        """Improve weights in place. Return their objective, and how many gradients that took."""
        memory = new_memory(len(weights))
        return descend(
            self.wiring, self._rows, self._work, memory, weights, self._decay, max_gradients
        )

    def _evaluate(self, members: Floats, gradient: Floats, curvature: Floats) -> Floats:
        losses = np.empty(len(members))
        evaluate(
            self.wiring, self._rows, self._work, members, self._decay, losses, gradient, curvature
        )
        return losses
