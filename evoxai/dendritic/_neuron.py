"""A fitted dendritic neuron, its connection states and its pruning."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, softmax

from evoxai._core.records import Record, at_position, finite, finite_array, require
from evoxai._core.types import Booleans, Floats, Integers, Labels
from evoxai._model import Model, in_batches
from evoxai._tables import FeatureMap, Schema

DIRECT, INVERSE, CONSTANT_1, CONSTANT_0 = range(4)
STATE_NAMES = ("direct", "inverse", "constant 1", "constant 0")
SOMA_STEEPNESS, SOMA_THRESHOLD = 5.0, 0.5  # c and gamma in equation 4


def connection_states(w: Floats, q: Floats) -> Integers:
    """Classify synapses by whether ``w x > q`` at ``x = 0`` and at ``x = 1``.

    That gives the paper's six cases. On a boundary (``w = 0``, ``q = 0`` or ``q = w``) the
    threshold is not inside the range, so the synapse is the constant that it takes within;
    ``w = q = 0`` is constant 1.
    """
    at_0, at_1 = -q, w - q
    cases = [(at_0 >= 0) & (at_1 >= 0), (at_0 <= 0) & (at_1 <= 0), at_1 > 0]
    return np.select(cases, [CONSTANT_1, CONSTANT_0, DIRECT], INVERSE)


@dataclass(frozen=True, eq=False)
class DendriticNeuron:
    """One neuron, for one class. Its arrays have a row per branch and a column per input."""

    label: int
    w: Floats
    q: Floats
    connected: Booleans

    @classmethod
    def whole(cls, label: int, parameters: Floats) -> Self:
        """Build an unpruned neuron from the kernels' array of w and q."""
        w, q = parameters.astype(float)
        return cls(label, w, q, connected=np.ones(w.shape, bool))

    @property
    def states(self) -> Integers:
        """The state of each synapse."""
        return connection_states(self.w, self.q)

    def potential(self, inputs: Floats, steepness: float) -> Floats:
        """Return the membrane's sum (equations 1 to 3), one synapse at a time to spare memory."""
        total = np.zeros(inputs.shape[1])
        for w, q, connected in zip(self.w, self.q, self.connected, strict=True):
            product = np.ones(inputs.shape[1])
            for at in np.flatnonzero(connected):
                product *= expit(steepness * (w[at] * inputs[at] - q[at]))
            total += product
        return total

    def prune(self) -> Self:
        """Drop constant-1 synapses, and branches that hold a constant 0."""
        alive = ~((self.states == CONSTANT_0) & self.connected).any(axis=1)
        connected = self.connected & (self.states != CONSTANT_1)
        return replace(self, w=self.w[alive], q=self.q[alive], connected=connected[alive])


@dataclass(frozen=True, eq=False, repr=False)
class DendriticModel(Model):
    """Logic dendritic neurons, whole or pruned: one for two classes, else one for each class.

    A branch with no synapse left outputs 1, so its neuron always fires. A neuron with no branch
    left never fires. Among several neurons, the highest output decides.

    Attributes
    ----------
    classes : ndarray
        The class labels.
    """

    classes: Labels
    schema: Schema
    inputs: FeatureMap
    neurons: tuple[DendriticNeuron, ...]
    steepness: float

    @property
    def n_branches(self) -> int:
        """The number of branches, over all neurons."""
        return sum(len(neuron.w) for neuron in self.neurons)

    @property
    def n_synapses(self) -> int:
        """The number of synapses, over all neurons."""
        return int(sum(neuron.connected.sum() for neuron in self.neurons))

    @property
    def used(self) -> list[int]:
        """The positions, in ``schema``, of the columns that some synapse reads."""
        is_wired = np.vstack([neuron.connected for neuron in self.neurons]).any(axis=0)
        return sorted({self.inputs.features[at].column for at in np.flatnonzero(is_wired)})

    def prune(self) -> Self:
        """Return the model after synaptic and dendritic pruning."""
        return replace(self, neurons=tuple(neuron.prune() for neuron in self.neurons))

    def probabilities(self, values: Floats) -> Floats:
        """Return the class probabilities of encoded rows."""
        return in_batches(self._forward, values)

    def to_record(self) -> Record:
        """Return the stored form."""
        return {
            "classes": self.classes,
            "inputs": self.inputs.to_records(self.schema),
            "neurons": [
                {"label": n.label, "w": n.w, "q": n.q, "connected": n.connected}
                for n in self.neurons
            ],
            "steepness": self.steepness,
        }

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes, inputs = record["classes"], FeatureMap.from_records(record["inputs"], schema)
        neurons = []
        for neuron in record["neurons"]:
            shape = (len(neuron["w"]), len(inputs))
            w, q, connected = (finite_array(neuron[n], shape) for n in ("w", "q", "connected"))
            label = at_position(range(len(classes)), neuron["label"])
            neurons.append(DendriticNeuron(label, w, q, connected > 0))
        require(len(neurons) == (len(classes) if len(classes) > 2 else 1), "a neuron is missing")
        return cls(classes, schema, inputs, tuple(neurons), finite(record["steepness"]))

    def to_frame(self) -> pd.DataFrame:
        """Return a row per synapse: ``class``, ``branch``, ``input``, ``w``, ``q`` and ``state``.

        ``w`` and ``q`` apply to inputs scaled to [0, 1].
        """
        names = [feature.describe(self.schema) for feature in self.inputs.features]
        rows = [
            (self.classes[n.label], branch + 1, names[at], w, q, STATE_NAMES[state])
            for n in self.neurons
            for branch, at, w, q, state in zip(
                *np.nonzero(n.connected),
                *(array[n.connected] for array in (n.w, n.q, n.states)),
                strict=True,
            )
        ]
        return pd.DataFrame(rows, columns=["class", "branch", "input", "w", "q", "state"])

    def __repr__(self) -> str:
        return f"DendriticModel({self.n_branches} branches, {self.n_synapses} synapses)"

    def _forward(self, values: Floats) -> Floats:
        inputs = self.inputs.transform(values)
        potentials = np.array([neuron.potential(inputs, self.steepness) for neuron in self.neurons])
        logits = SOMA_STEEPNESS * (potentials - SOMA_THRESHOLD)
        if len(self.neurons) == 1:
            logits = np.vstack(
                [logits, -logits] if self.neurons[0].label == 0 else [-logits, logits]
            )
        return softmax(log_expit(logits), axis=0).T
