"""Gradient steps on one weight vector, by L-BFGS.

See Nocedal (1980), "Updating quasi-Newton matrices with limited storage". The first guess at the
Hessian is its diagonal, so even a few steps suit weights of very different effect.
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Whole
from evoxai.network._training._passes import RowBlocks, Wiring, Workspace, evaluate

_REMEMBERED_STEPS = 10  # the usual choice, as in SciPy
_LEAST_DECREASE = 1e-4  # Armijo's share of the gain that the slope promises
_SHORTENING = 0.3  # of a step that failed
_FIRST_LENGTH = 0.2  # All weights move at once, so the diagonal's full step would overshoot.
_DAMPING = 1e-3  # added to the diagonal, which holds only near the start
_LEAST_SLOPE = 1e-6  # A step that promises less is lost in float32's rounding.
_LEAST_CURVATURE = 1e-10


class Memory(NamedTuple):
    """The arrays that a descent works in."""

    steps: Floats  # [slot, weight]
    gradient_changes: Floats  # [slot, weight]: over each step
    curvatures: Floats  # [slot]: a step times its change of gradient
    shares: Floats  # [slot]: of the first loop of the recursion
    trial: Floats  # [1, weight]
    trial_loss: Floats  # [1]
    trial_gradient: Floats
    gradient: Floats
    diagonal: Floats
    direction: Floats


def new_memory(n_weights: int) -> Memory:
    """Allocate for a descent."""
    steps, gradient_changes = np.zeros((2, _REMEMBERED_STEPS, n_weights), np.float32)
    curvatures, shares = np.zeros((2, _REMEMBERED_STEPS))
    trial = np.zeros((1, n_weights), np.float32)
    vectors = np.zeros((4, n_weights), np.float32)
    return Memory(steps, gradient_changes, curvatures, shares, trial, np.zeros(1), *vectors)


@inline
def _dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return float(total)


@inline
def _add_multiple(out: Floats, factor: float, other: Floats) -> None:
    for at in range(len(out)):
        out[at] += np.float32(factor) * other[at]


@inline
def _aim(memory: Memory, n_steps: Whole) -> float:
    """Set the direction to the gradient over the Hessian, and return the slope along it."""
    direction = memory.direction
    for at in range(len(direction)):
        direction[at] = memory.gradient[at]
    oldest = max(n_steps - _REMEMBERED_STEPS, 0)
    for step in range(n_steps - 1, oldest - 1, -1):
        slot = step % _REMEMBERED_STEPS
        memory.shares[slot] = _dot(memory.steps[slot], direction) / memory.curvatures[slot]
        _add_multiple(direction, -memory.shares[slot], memory.gradient_changes[slot])

    length = _FIRST_LENGTH
    if n_steps > 0:
        newest = (n_steps - 1) % _REMEMBERED_STEPS
        change = memory.gradient_changes[newest]
        squared_change = 0.0
        for at in range(len(direction)):
            squared_change += change[at] * change[at] / (memory.diagonal[at] + _DAMPING)
        length = memory.curvatures[newest] / squared_change
    for at in range(len(direction)):
        direction[at] *= length / (memory.diagonal[at] + _DAMPING)

    for step in range(oldest, n_steps):
        slot = step % _REMEMBERED_STEPS
        correction = _dot(memory.gradient_changes[slot], direction) / memory.curvatures[slot]
        _add_multiple(direction, memory.shares[slot] - correction, memory.steps[slot])
    return _dot(memory.gradient, direction)


@inline
def _remember(memory: Memory, weights: Floats, n_steps: Whole) -> Whole:
    """Note the step to the trial point, unless it would turn the aim uphill. Return their count."""
    trial = memory.trial[0]
    curvature = 0.0
    for at in range(len(weights)):
        curvature += (trial[at] - weights[at]) * (memory.trial_gradient[at] - memory.gradient[at])
    if curvature < _LEAST_CURVATURE:
        return n_steps
    slot = n_steps % _REMEMBERED_STEPS
    memory.curvatures[slot] = curvature
    for at in range(len(weights)):
        memory.steps[slot, at] = trial[at] - weights[at]
        memory.gradient_changes[slot, at] = memory.trial_gradient[at] - memory.gradient[at]
    return n_steps + 1


@kernel
def descend(
    wiring: Wiring,
    rows: RowBlocks,
    work: Workspace,
    memory: Memory,
    weights: Floats,
    decay: float,
    max_gradients: int,
) -> tuple[float, int]:
    """Improve weights in place. Return their objective, and how many gradients that took."""
    trial = memory.trial
    diagonal = memory.diagonal
    loss = np.inf
    length = 0.0
    slope = 0.0
    n_steps: Whole = np.int64(0)
    for count in range(max_gradients):
        for at in range(len(weights)):
            trial[0, at] = weights[at] - length * memory.direction[at]
        evaluate(
            wiring, rows, work, trial, decay, memory.trial_loss, memory.trial_gradient, diagonal
        )
        diagonal = diagonal[:0]  # It is measured only at the start.
        if not memory.trial_loss[0] <= loss - _LEAST_DECREASE * length * slope:
            length *= _SHORTENING
            continue
        n_steps = _remember(memory, weights, n_steps)
        for at in range(len(weights)):
            weights[at] = trial[0, at]
            memory.gradient[at] = memory.trial_gradient[at]
        loss = memory.trial_loss[0]
        length = 1.0
        slope = _aim(memory, n_steps)
        if slope < _LEAST_SLOPE:
            return loss, count + 1
    return loss, max_gradients
