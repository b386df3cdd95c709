"""Training a neuron that loses almost nothing when it is pruned and hardened."""

from collections.abc import Callable, Iterator
from itertools import takewhile

import numpy as np

from evoxai._core.types import Floats
from evoxai.dendritic._blocks import make_scratch
from evoxai.dendritic._kernels import BLOCKS_PER_STEP, RowBlocks, adam, gradient
from evoxai.dendritic._neuron import CONSTANT_0, CONSTANT_1, connection_states

# Synapses start as soft as the paper's, so that gradients reach them, and end nearly as steps, so
# that the trees agree with the neuron.
FIRST_STEEPNESS, STEEPNESS = 5.0, 18.0
# Rate times epochs lets a weight cross its range twice. Pruning leaves about half the branches.
RATE, EPOCHS, N_BRANCHES = 0.02, 600, 8
_PENALTY_PER_PRICE = 1.5  # A half-closed synapse pays only part of the penalty.
_INITIAL_W, _NARROW = 0.5, 30  # The first w's spread, which shrinks beyond this many inputs.
_SATURATED = 3.0  # With w = 0, this much q leaves a synapse fully open or shut.
_EPOCHS_PER_CALL, _REPAIR_EPOCHS = 100, 40  # A repair starts near a minimum, and needs few.
_SYNAPSES_PER_CALL = 4e8  # A very wide table gets fewer epochs a call, to stop promptly.


class SparseTraining:
    """One start: Adam with a sparsity penalty and rising steepness, then trimming.

    ``price`` is the loss that a synapse must save to be kept.
    """

    def __init__(self, blocks: RowBlocks, n_branches: int, price: float, rate: float) -> None:
        self._blocks = blocks
        self._n_branches = n_branches
        self._price = price
        self._rate = rate
        self._scratch = make_scratch(blocks, n_branches)

    def sharpen(
        self, epochs: int, rng: np.random.Generator, should_stop: Callable[[], bool]
    ) -> tuple[Floats, Floats]:
        """Train while the steepness rises. Return the parameters and the loss at each epoch."""
        parameters = self._nearly_open(rng)
        schedule = np.geomspace(FIRST_STEEPNESS, STEEPNESS, epochs)
        per_epoch = self._n_branches * self._blocks.inputs[:BLOCKS_PER_STEP].size
        per_call = int(np.clip(_SYNAPSES_PER_CALL / max(per_epoch, 1), 10, _EPOCHS_PER_CALL))
        losses, penalty = [], self._price * _PENALTY_PER_PRICE
        for stage in np.array_split(schedule, max(1, epochs // per_call)):
            is_last = should_stop()  # One more epoch then leaves a loss to compare by.
            losses.append(
                self._adam(parameters, stage[:1] if is_last else stage, penalty, self._rate)
            )
            if is_last:
                break
        return parameters, np.concatenate(losses)

    def trim(self, parameters: Floats, should_stop: Callable[[], bool]) -> tuple[Floats, float]:
        """Remove what does not pay. Return the parameters, and their loss with their price."""
        cost = self._cost(parameters) if should_stop() else self._settle(parameters)
        while True:
            trials = takewhile(lambda _: not should_stop(), _simplifications(parameters))
            simpler = min(trials, key=self._cost, default=None)
            if simpler is None or should_stop():
                break
            if (simpler_cost := self._settle(simpler)) > cost:
                break
            parameters, cost = simpler, simpler_cost
        return parameters, cost

    def _nearly_open(self, rng: np.random.Generator) -> Floats:
        """Start branches whose product does not vanish, however many inputs there are."""
        n_inputs = self._blocks.inputs.shape[1]
        spread = _INITIAL_W * min(1, np.sqrt(_NARROW / max(n_inputs, 1)))
        w = rng.normal(0, spread, (self._n_branches, n_inputs))
        opening = np.log(max(n_inputs, 1)) / FIRST_STEEPNESS
        return np.array([w, w / 2 - opening], np.float32)

    def _adam(self, parameters: Floats, steepness: Floats, penalty: float, rate: float) -> Floats:
        losses = np.empty(len(steepness))
        adam(parameters, self._blocks, self._scratch, steepness, penalty, rate, losses)
        return losses

    def _settle(self, parameters: Floats) -> float:
        """Make constant synapses truly constant, let the others adjust, and return the cost."""
        _saturate(parameters)
        self._adam(parameters, np.full(_REPAIR_EPOCHS, STEEPNESS), 0.0, self._rate / 2)
        _saturate(parameters)
        return self._cost(parameters)

    def _cost(self, parameters: Floats) -> float:
        blocks, unused = self._blocks, np.empty_like(parameters)
        loss = gradient(
            parameters, blocks, 0, len(blocks.inputs), STEEPNESS, True, self._scratch, unused
        )
        return loss + self._price * np.count_nonzero(parameters[0])


def _saturate(parameters: Floats) -> None:
    states = connection_states(*parameters)
    is_dead = (states == CONSTANT_0).any(axis=1, keepdims=True)
    is_constant = is_dead | (states == CONSTANT_1)
    parameters[0][is_constant] = 0
    parameters[1][is_constant] = np.where(states == CONSTANT_0, _SATURATED, -_SATURATED)[
        is_constant
    ]


def _simplifications(parameters: Floats) -> Iterator[Floats]:
    """Yield the neuron with one synapse opened, or one branch shut."""
    for branch, w in enumerate(parameters[0]):
        active = np.flatnonzero(w)
        for at, q in [
            *((at, -_SATURATED) for at in active),
            *((at, _SATURATED) for at in active[:1]),
        ]:
            trial = parameters.copy()
            trial[:, branch, at] = 0, q
            _saturate(trial)
            yield trial
