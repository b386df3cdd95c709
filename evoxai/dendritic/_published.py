"""Training as published: plain gradient descent on the squared error."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from evoxai._core.types import Floats
from evoxai.dendritic._blocks import RowBlocks, make_scratch
from evoxai.dendritic._kernels import descend

# The paper's settings.
STEEPNESS = 5.0
RATE = 0.01
EPOCHS = 2000
_INITIAL_RANGE = 1.5

_SAMPLE_ROWS = 16  # enough to tell a live branch from a dead one
_LIVE_OUTPUT = 1e-3  # Below this, the published epochs hardly move a branch.
_DRAWS_PER_BRANCH = 20  # enough for the paper's 13 columns
_SYNAPSES_PER_CALL = 3e8  # About a tenth of a second, so that training can stop promptly.


def train_published(
    blocks: RowBlocks,
    n_branches: int,
    epochs: int,
    rate: float,
    rng: np.random.Generator,
    should_stop: Callable[[], bool],
) -> tuple[Floats, Floats]:
    """Return the trained parameters, and the summed loss at each epoch."""
    parameters = _live_branches(blocks, n_branches, rng)
    scratch = make_scratch(blocks, n_branches)
    losses = np.full(epochs, np.nan)
    per_call = max(1, int(_SYNAPSES_PER_CALL / max(n_branches * blocks.inputs.size, 1)))
    for done in range(0, epochs, per_call):
        descend(parameters, blocks, scratch, STEEPNESS, rate, losses[done : done + per_call])
        if should_stop():
            break
    return parameters, losses[~np.isnan(losses)]


def _live_branches(blocks: RowBlocks, n_branches: int, rng: np.random.Generator) -> Floats:
    """Draw spare branches from the paper's range, and keep the first whose output does not vanish.

    This is the one change to the paper. A product of ten random synapses is mostly so close to 0
    that no gradient reaches it, and a neuron of such branches stays at one class.
    """
    shape = (_DRAWS_PER_BRANCH, 2, n_branches, blocks.inputs.shape[1])
    draws = rng.uniform(-_INITIAL_RANGE, _INITIAL_RANGE, shape).astype(np.float32)
    is_real_row = blocks.weights[0] > 0
    sample = blocks.inputs[0][:, is_real_row][:, :_SAMPLE_ROWS]
    mean_outputs = []
    for w, q in draws:
        synapses = expit(STEEPNESS * (w[..., None] * sample - q[..., None]))
        mean_outputs.append(synapses.prod(axis=1).mean(axis=1))
    # All live branches tie, so the stable sort keeps them in the order in which they were drawn.
    liveliness = np.concatenate(mean_outputs).clip(max=_LIVE_OUTPUT)
    kept = np.argsort(-liveliness, kind="stable")[:n_branches]
    return np.ascontiguousarray(np.concatenate(draws, axis=1)[:, kept])
