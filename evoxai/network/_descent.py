"""Gradient steps on one weight vector, by L-BFGS."""

from typing import NamedTuple

import numpy as np

from evoxai._core.fastmath import ZERO, larger, smaller
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats
from evoxai.network._kernels import RowBlocks, Wiring, Workspace, objective
from evoxai.network._weight_ga import REACH

_MAX_WEIGHT = np.float32(np.sinh(REACH))
_REMEMBERED_STEPS = 10  # the usual choice, as in SciPy
_LEAST_DECREASE = 1e-4  # Armijo's share of the gain that the slope promises
_SHORTENING = 0.3  # of a step that failed


class Memory(NamedTuple):
    """The last few steps, which tell the loss's curvature. It lasts from one call to the next."""

    moves: Floats  # [step, weight]
    turns: Floats  # [step, weight]: how the gradient changed
    curvatures: Floats  # [step]: move times turn, or 0 for a slot not yet used
    shares: Floats  # [step]: work space
    vectors: Floats  # [4, weight]: work space
    newest: np.ndarray  # the slot of the last step, as its only element


def new_memory(n_weights: int) -> Memory:
    """Start with no steps."""
    moves, turns = np.zeros((2, _REMEMBERED_STEPS, n_weights), np.float32)
    curvatures, shares = np.zeros((2, _REMEMBERED_STEPS))
    vectors = np.zeros((4, n_weights), np.float32)
    return Memory(moves, turns, curvatures, shares, vectors, np.zeros(1, np.int64))


@inline
def _dot(first: Floats, second: Floats) -> float:
    total = ZERO
    for at in range(len(first)):
        total += first[at] * second[at]
    return float(total)


@inline
def _add(out: Floats, scale: float, other: Floats) -> None:
    for at in range(len(out)):
        out[at] += np.float32(scale) * other[at]


@inline
def _aim(memory: Memory, gradient: Floats, direction: Floats) -> None:
    """Fill ``direction`` with the gradient over the curvature, by the two-loop recursion."""
    moves, turns, curvatures, shares = memory.moves, memory.turns, memory.curvatures, memory.shares
    newest = int(memory.newest[0])
    for at in range(len(gradient)):
        direction[at] = gradient[at]
    for age in range(_REMEMBERED_STEPS):
        slot = (newest - age) % _REMEMBERED_STEPS
        if curvatures[slot]:
            shares[slot] = _dot(moves[slot], direction) / curvatures[slot]
            _add(direction, -shares[slot], turns[slot])
    if curvatures[newest]:  # Scale the direction by the last step's curvature.
        _add(direction, curvatures[newest] / _dot(turns[newest], turns[newest]) - 1, direction)
    for age in range(_REMEMBERED_STEPS - 1, -1, -1):
        slot = (newest - age) % _REMEMBERED_STEPS
        if curvatures[slot]:
            share = shares[slot] - _dot(turns[slot], direction) / curvatures[slot]
            _add(direction, share, moves[slot])


@inline
def _accept(memory: Memory, weights: Floats, is_a_step: bool) -> None:
    """Move to the trial point, and remember the step unless it would turn the aim uphill."""
    gradient, trial, trial_gradient = memory.vectors[0], memory.vectors[2], memory.vectors[3]
    curvature = 0.0
    for at in range(len(weights)):
        curvature += (trial[at] - weights[at]) * (trial_gradient[at] - gradient[at])
    if is_a_step and curvature > 1e-10:
        slot = memory.newest[0] = (memory.newest[0] + 1) % _REMEMBERED_STEPS
        memory.curvatures[slot] = curvature
        for at in range(len(weights)):
            memory.moves[slot, at] = trial[at] - weights[at]
            memory.turns[slot, at] = trial_gradient[at] - gradient[at]
    for at in range(len(weights)):
        weights[at], gradient[at] = trial[at], trial_gradient[at]


@kernel
def descend(
    wiring: Wiring,
    rows: RowBlocks,
    work: Workspace,
    memory: Memory,
    members: Floats,
    decay: float,
    n_gradients: int,
    losses: Floats,
) -> None:
    """Improve a lone weight vector in place with so many gradients, and store its objective.

    With no gradients this scores any number of them. A second kernel would double the compile time.
    """
    gradient, direction, trial = memory.vectors[0], memory.vectors[1], memory.vectors[2]
    trial_gradient = memory.vectors[3, : len(trial) if n_gradients else 0]
    scored = memory.vectors[2:3] if n_gradients else members
    loss, length, slope = np.inf, 0.0, 0.0
    for count in range(max(n_gradients, 1)):
        for at in range(len(trial_gradient)):
            moved = members[0, at] - np.float32(length) * direction[at]
            trial[at] = smaller(larger(moved, -_MAX_WEIGHT), _MAX_WEIGHT)
        objective(wiring, rows, work, scored, decay, trial_gradient, losses)
        if not n_gradients:
            return
        if losses[0] <= loss - _LEAST_DECREASE * length * slope:
            _accept(memory, members[0], count > 0)
            _aim(memory, gradient, direction)
            loss, length, slope = losses[0], 1.0, max(_dot(gradient, direction), 0.0)
        else:
            length *= _SHORTENING
    losses[0] = loss
