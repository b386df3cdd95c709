"""Training a neuron that loses almost nothing when it is pruned and hardened."""

from collections.abc import Callable, Iterator

import numpy as np

from evoxai._core.types import Floats
from evoxai.dendritic._blocks import RowBlocks, make_scratch
from evoxai.dendritic._kernels import BLOCKS_PER_STEP, adam, gradient
from evoxai.dendritic._neuron import CONSTANT_0, CONSTANT_1, Q, W, connection_states

# Synapses start as soft as the paper's, so that gradients reach them, and end nearly as steps, so
# that the trees agree with the neuron.
FIRST_STEEPNESS = 5.0
STEEPNESS = 18.0
RATE = 0.02
EPOCHS = 600  # Rate times epochs lets a weight cross its range twice.
N_BRANCHES = 8  # Pruning leaves about half.
_PUSH_PER_PENALTY = 1.5  # A half-closed synapse pays only part of the penalty.
_INITIAL_W = 0.5  # the first w's spread,
_NARROW = 30  # which shrinks beyond this many inputs
# With w = 0, these values of q leave a synapse fully open or shut.
_OPEN = -3.0
_SHUT = 3.0
_REPAIR_EPOCHS = 40  # A repair starts near a minimum, and needs few.
_EPOCHS_PER_CALL = 100
_SYNAPSES_PER_CALL = 4e8  # A very wide table gets fewer epochs a call, to stop promptly.


class SparseTraining:
    """One start: Adam with a sparsity penalty and rising steepness, then trimming.

    ``penalty`` is the loss that a synapse must save to be kept.
    """

    def __init__(self, blocks: RowBlocks, n_branches: int, penalty: float, rate: float) -> None:
        self._blocks = blocks
        self._n_branches = n_branches
        self._penalty = penalty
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
        push = self._penalty * _PUSH_PER_PENALTY
        losses = []
        for stage in np.array_split(schedule, max(1, epochs // per_call)):
            if should_stop():  # One more epoch leaves a loss to compare by.
                losses.append(self._adam(parameters, stage[:1], push, self._rate))
                break
            losses.append(self._adam(parameters, stage, push, self._rate))
        return parameters, np.concatenate(losses)

    def trim(self, parameters: Floats, should_stop: Callable[[], bool]) -> tuple[Floats, float]:
        """Remove what does not pay. Return the parameters, and their loss with their penalty."""
        if should_stop():
            return parameters, self._cost(parameters)
        cost = self._settle(parameters)
        while True:
            simpler = self._least_harmful_cut(parameters, should_stop)
            if simpler is None:
                break
            simpler_cost = self._settle(simpler)
            if simpler_cost > cost:
                break
            parameters = simpler
            cost = simpler_cost
        return parameters, cost

    def _least_harmful_cut(
        self, parameters: Floats, should_stop: Callable[[], bool]
    ) -> Floats | None:
        """Return the best simpler neuron; ``None`` if there is none, or no time to find it."""
        best = None
        best_cost = np.inf
        for trial in _simplifications(parameters):
            if should_stop():
                return None
            cost = self._cost(trial)
            if cost < best_cost:
                best = trial
                best_cost = cost
        return best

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
        blocks = self._blocks
        unused = np.empty_like(parameters)
        loss = gradient(
            parameters, blocks, 0, len(blocks.inputs), STEEPNESS, True, self._scratch, unused
        )
        return loss + self._penalty * np.count_nonzero(parameters[W])


def _saturate(parameters: Floats) -> None:
    """Open or shut fully each synapse that is constant, or that lies on a dead branch."""
    w, q = parameters
    states = connection_states(w, q)
    is_shut = states == CONSTANT_0
    is_constant = is_shut.any(axis=1, keepdims=True) | (states == CONSTANT_1)
    w[is_constant] = 0
    q[is_constant] = _OPEN
    q[is_shut] = _SHUT


def _simplifications(parameters: Floats) -> Iterator[Floats]:
    """Yield the neuron with one synapse opened, or one branch shut."""
    for branch, w in enumerate(parameters[W]):
        active = np.flatnonzero(w).tolist()
        for at in active:
            yield _with_constant(parameters, branch, at, _OPEN)
        if active:
            yield _with_constant(parameters, branch, active[0], _SHUT)


def _with_constant(parameters: Floats, branch: int, at: int, q: float) -> Floats:
    changed = parameters.copy()
    changed[W, branch, at] = 0
    changed[Q, branch, at] = q
    _saturate(changed)
    return changed
