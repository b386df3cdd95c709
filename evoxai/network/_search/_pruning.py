"""Training a sparse network, and cutting or growing its connections."""

import math
from collections.abc import Iterator

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.network._network import BIAS
from evoxai.network._search._matrix import Scaffold, WeightMatrix
from evoxai.network._training import Objective, RowBlocks, wire

N_GRADIENTS = 25  # after each change
_LARGEST_CUT = 0.2  # of the weights at once. The other weights could not make up for more.
_NEW_WEIGHT = 1e-3  # A grown connection starts where it changes nothing yet.


class Pruner:
    """Changes networks within one scaffold, and counts the evaluations that this takes.

    With ``noise``, each ranking of connections is shaken by a factor of about ``exp(noise)``, so
    that the children of one parent differ.
    """

    def __init__(
        self,
        scaffold: Scaffold,
        rows: RowBlocks,
        decay: float,
        rng: np.random.Generator,
        noise: float = 0.0,
    ) -> None:
        self.scaffold = scaffold
        self.rng = rng
        self.n_evaluations = 0
        self._rows = rows
        self._decay = decay
        self.noise = noise

    def train(
        self, network: WeightMatrix, n_gradients: int | None = None
    ) -> tuple[WeightMatrix, float]:
        """Return a network after some gradient steps, and its objective."""
        vector = network.vector
        objective = Objective(network.wiring, self._rows, self._decay)
        reached, count = objective.descend(vector, n_gradients or N_GRADIENTS)
        self.n_evaluations += count
        return network.with_vector(vector), reached

    def saliencies(self, network: WeightMatrix) -> Floats:
        """Estimate what cutting each connection would add to the loss, in a matrix.

        This is the measure of Le Cun et al. (1990), "Optimal brain damage".
        """
        vector = network.vector
        _, curvature = Objective(network.wiring, self._rows, self._decay).derivatives(vector)
        self.n_evaluations += 1
        saliencies = np.zeros(network.weights.shape)
        saliencies[network.connected] = self._shaken(0.5 * curvature * vector**2)
        return saliencies

    def cut(self, network: WeightMatrix, count: int) -> WeightMatrix:
        """Cut the connections that matter least, and any that this leaves without use."""
        saliencies = self.saliencies(network)
        if len(network.weights) == network.n_hidden + 1:
            saliencies[-1, BIAS] = np.inf  # It keeps the mean prediction at the mean target.
        places = np.flatnonzero(network.connected)
        weakest = places[np.argsort(saliencies.flat[places], kind="stable")[:count]]
        weights = network.weights.copy()
        weights.flat[weakest] = 0
        return network.with_weights(weights).without_dead_ends()

    def grow(self, network: WeightMatrix, count: int) -> WeightMatrix:
        """Add the connections, between units in use, whose Newton steps would gain most.

        Evci et al. (2020), "Rigging the lottery", grow by the gradient alone.
        """
        possible = self.possible_connections(network)
        objective = Objective(wire(possible, network.activations), self._rows, self._decay)
        gradient, curvature = objective.derivatives(network.weights[possible])
        self.n_evaluations += 1
        is_new = ~network.connected[possible]
        gains = self._shaken(gradient[is_new] ** 2 / curvature[is_new])
        places = np.flatnonzero(possible)[is_new]
        weights = network.weights.copy()
        weights.flat[places[np.argsort(-gains, kind="stable")[:count]]] = _NEW_WEIGHT
        return network.with_weights(weights)

    def possible_connections(self, network: WeightMatrix) -> Booleans:
        """Mark what the scaffold allows between the units in use."""
        in_use = network.in_use
        possible = self.scaffold.allowed.copy()
        possible[~in_use] = False
        possible[:, network.n_inputs + np.flatnonzero(~in_use)] = False
        return possible

    def resize(self, network: WeightMatrix, n_weights: int) -> tuple[WeightMatrix, float]:
        """Cut or grow to a size, as far as the scaffold allows, with training after each change."""
        while network.n_weights > n_weights:
            largest_cut = math.ceil(_LARGEST_CUT * network.n_weights)
            network = self.cut(network, min(network.n_weights - n_weights, largest_cut))
            if network.n_weights > n_weights:
                network, _ = self.train(network)
        if network.n_weights < n_weights:
            network = self.grow(network, n_weights - network.n_weights)
        return self.train(network)

    def prune(
        self, network: WeightMatrix, objective: float, max_weights: float
    ) -> Iterator[tuple[WeightMatrix, float]]:
        """Yield a trained network, or its pruning to ``max_weights``, then ever smaller ones."""
        if network.n_weights > max_weights:
            network, objective = self.resize(network, int(max_weights))
        yield network, objective
        while network.n_weights > 1:
            size = network.n_weights - math.ceil(_LARGEST_CUT * network.n_weights)
            network, objective = self.resize(network, size)
            yield network, objective

    def _shaken(self, merits: Floats) -> Floats:
        return merits * np.exp(self.noise * self.rng.standard_normal(len(merits)))
