"""A fitted dendritic neuron, its connection states and its pruning."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, softmax

from evoxai._core.types import Booleans, Floats, Integers, Labels, Table
from evoxai.tables._features import FeatureMap
from evoxai.tables._schema import Schema

DIRECT, INVERSE, CONSTANT_1, CONSTANT_0 = range(4)
STATE_NAMES = ("direct", "inverse", "constant 1", "constant 0")
SOMA_STEEPNESS, SOMA_THRESHOLD = 5.0, 0.5  # c and gamma in equation 4
_ROWS_AT_ONCE = 16_384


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
class Neuron:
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
class DendriticModel:
    """Logic dendritic neurons, whole or pruned: one for two classes, else one for each class.

    A branch with no synapse left outputs 1, so its neuron always fires. A neuron with no branch
    left never fires. Among several neurons, the highest output decides.

    Attributes
    ----------
    classes : ndarray
        The class labels.
    """

    classes: Labels
    _schema: Schema
    _inputs: FeatureMap
    _neurons: tuple[Neuron, ...]
    _steepness: float

    @property
    def n_branches(self) -> int:
        """The number of branches, over all neurons."""
        return sum(len(neuron.w) for neuron in self._neurons)

    @property
    def n_synapses(self) -> int:
        """The number of synapses, over all neurons."""
        return int(sum(neuron.connected.sum() for neuron in self._neurons))

    @property
    def columns(self) -> list[str]:
        """The names of the columns that some synapse reads."""
        used = np.vstack([neuron.connected for neuron in self._neurons]).any(axis=0)
        indices = {self._inputs.features[at].column for at in np.flatnonzero(used)}
        return [self._schema.columns[index].name for index in sorted(indices)]

    def prune(self) -> Self:
        """Return the model after synaptic and dendritic pruning."""
        return replace(self, _neurons=tuple(neuron.prune() for neuron in self._neurons))

    def predict_proba(self, X: Table) -> Floats:
        """Return each row's probability for each of ``classes``."""
        return self._probabilities(self._schema.encode(X))

    def predict(self, X: Table) -> Labels:
        """Return the class of each row."""
        return self.classes[self.predict_proba(X).argmax(axis=1)]

    def to_frame(self) -> pd.DataFrame:
        """Return a row per synapse: ``class``, ``branch``, ``input``, ``w``, ``q`` and ``state``.

        ``w`` and ``q`` apply to inputs scaled to [0, 1].
        """
        names = [feature.describe(self._schema) for feature in self._inputs.features]
        rows = [
            (self.classes[n.label], branch + 1, names[at], w, q, STATE_NAMES[state])
            for n in self._neurons
            for branch, at, w, q, state in zip(
                *np.nonzero(n.connected),
                *(array[n.connected] for array in (n.w, n.q, n.states)),
                strict=True,
            )
        ]
        return pd.DataFrame(rows, columns=["class", "branch", "input", "w", "q", "state"])

    def __repr__(self) -> str:
        return f"DendriticModel({self.n_branches} branches, {self.n_synapses} synapses)"

    def _probabilities(self, values: Floats) -> Floats:
        starts = range(0, values.shape[1], _ROWS_AT_ONCE)
        return np.vstack([self._forward(values[:, at : at + _ROWS_AT_ONCE]) for at in starts])

    def _forward(self, values: Floats) -> Floats:
        inputs = self._inputs.transform(values)
        potentials = np.array(
            [neuron.potential(inputs, self._steepness) for neuron in self._neurons]
        )
        logits = SOMA_STEEPNESS * (potentials - SOMA_THRESHOLD)
        if len(self._neurons) == 1:
            logits = np.vstack(
                [logits, -logits] if self._neurons[0].label == 0 else [-logits, logits]
            )
        return softmax(log_expit(logits), axis=0).T
