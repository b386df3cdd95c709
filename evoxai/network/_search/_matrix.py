"""A network during the search: a matrix with a row for each neuron and a column for each unit.

Units are the constant 1, then all features, then the neurons: the hidden ones, and the outputs.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.network._training import Wiring, wire

_ALMOST_ZERO = 1e-9  # for a weight that decay takes to 0, since only a cut ends a connection


@dataclass(frozen=True, eq=False)
class Scaffold:
    """What a tree describes: hidden neurons, and the connections that may exist."""

    activations: tuple[str, ...]
    allowed: Booleans

    @property
    def key(self) -> tuple[tuple[str, ...], bytes]:
        """What trees with the same scaffold have in common."""
        return self.activations, self.allowed.tobytes()

    def fill(self, weights: Floats) -> "WeightMatrix":
        """Return the network that has every connection, with these weights, row by row."""
        matrix = np.zeros(self.allowed.shape, np.float32)
        matrix[self.allowed] = weights
        return WeightMatrix(self.activations, matrix)

    def inherit(self, parent: "WeightMatrix", scaffold: Self) -> "WeightMatrix":
        """Move a network here from its scaffold: the k-th slot of an activation to the k-th."""
        slots = {name: slot for slot, name in enumerate(_names(self.activations))}
        names = _names(scaffold.activations)
        places = {neuron: slots[name] for neuron, name in enumerate(names) if name in slots}
        return self.place(parent, places)

    def place(self, parent: "WeightMatrix", places: dict[int, int]) -> "WeightMatrix":
        """Put some hidden neurons in these slots, with the connections that are allowed there."""
        activations = list(self.activations)
        for neuron, slot in places.items():
            activations[slot] = parent.activations[neuron]
        old = [*places, *range(parent.n_hidden, len(parent.weights))]
        new = [*places.values(), *range(len(self.activations), len(self.allowed))]

        n_inputs = parent.n_inputs
        old_units = [*range(n_inputs), *(n_inputs + neuron for neuron in old)]
        new_units = [*range(n_inputs), *(n_inputs + neuron for neuron in new)]
        weights = np.zeros(self.allowed.shape, np.float32)
        weights[np.ix_(new, new_units)] = parent.weights[np.ix_(old, old_units)]
        weights[~self.allowed] = 0
        return WeightMatrix(tuple(activations), weights)


@dataclass(frozen=True, eq=False)
class WeightMatrix:
    """A network's hidden activations and its weights. A weight of 0 is no connection."""

    activations: tuple[str, ...]
    weights: Floats

    @property
    def n_hidden(self) -> int:
        """The number of rows for hidden neurons, whether or not they are in use."""
        return len(self.activations)

    @property
    def n_inputs(self) -> int:
        """The number of units before the neurons."""
        return self.weights.shape[1] - len(self.weights)

    @cached_property
    def connected(self) -> Booleans:
        """Which connections exist."""
        return self.weights != 0

    @cached_property
    def n_weights(self) -> int:
        """The number of connections."""
        return int(np.count_nonzero(self.connected))

    @cached_property
    def wiring(self) -> Wiring:
        """The connections as the kernels take them."""
        return wire(self.connected, self.activations)

    @property
    def vector(self) -> Floats:
        """A copy of the weights in the order of ``wiring``."""
        return self.weights[self.connected]

    @property
    def in_use(self) -> Booleans:
        """For each neuron, whether it is an output or has a connection."""
        in_use = np.asarray(self.connected.any(axis=1))
        in_use[self.n_hidden :] = True
        return in_use

    def with_weights(self, weights: Floats) -> Self:
        """Return a network with the same activations."""
        return type(self)(self.activations, weights)

    def with_vector(self, vector: Floats) -> Self:
        """Return a network with the same connections, and weights in the order of ``wiring``."""
        weights = np.zeros_like(self.weights)
        weights[self.connected] = np.where(vector == 0, _ALMOST_ZERO, vector)
        return self.with_weights(weights)

    def without_dead_ends(self) -> Self:
        """Drop each hidden neuron that reads only the constant, or that nothing reads."""
        hidden_units = slice(self.n_inputs, self.n_inputs + self.n_hidden)
        hidden_rows = self.connected[: self.n_hidden]
        is_fed = hidden_rows[:, 1:].any(axis=1)
        is_read = self.connected[:, hidden_units].any(axis=0)
        has_connections = hidden_rows[:, 0] | is_fed | is_read
        dead = np.flatnonzero(has_connections & ~(is_fed & is_read))
        if len(dead) == 0:
            return self
        weights = self.weights.copy()
        weights[dead] = 0
        weights[:, self.n_inputs + dead] = 0
        return self.with_weights(weights).without_dead_ends()


def _names(activations: Sequence[str]) -> list[tuple[str, int]]:
    """Name each hidden neuron so that a related network names it alike."""
    seen: Counter[str] = Counter()
    names = []
    for code in activations:
        seen[code] += 1
        names.append((code, seen[code]))
    return names
