"""A fitted network: plain arrays that predict with NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from evoxai._core.types import Floats, Labels, Table
from evoxai.tables._features import FeatureMap
from evoxai.tables._schema import Schema

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "rl": lambda total: np.maximum(total, 0),
    "gs": lambda total: np.exp(-(total**2)),
    "sg": expit,
    "tg": np.tanh,
}
OUTPUT = "out"
BIAS = 0
_ROWS_AT_ONCE = 16_384


class Neuron(NamedTuple):
    """An activation, or ``OUTPUT``, and the units that feed it.

    Units are numbered: ``BIAS`` is the constant 1, then come the inputs, then the neurons in order.
    """

    activation: str
    sources: tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A feed-forward network with skip connections and mixed activations.

    Two classes share one output, the log-odds of the second. More classes have one each.

    Attributes
    ----------
    classes : ndarray
        The class labels.
    """

    classes: Labels
    _schema: Schema
    _inputs: FeatureMap
    _neurons: tuple[Neuron, ...]
    _weights: Floats  # neuron by neuron, in the order of its sources

    @property
    def n_weights(self) -> int:
        """The number of connections, those from the bias included."""
        return len(self._weights)

    @property
    def n_hidden(self) -> int:
        """The number of hidden neurons."""
        return sum(neuron.activation != OUTPUT for neuron in self._neurons)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the network reads."""
        used = sorted({feature.column for feature in self._inputs.features})
        return [self._schema.columns[index].name for index in used]

    def predict_proba(self, X: Table) -> Floats:
        """Return each row's probability for each of ``classes``."""
        return self._probabilities(self._schema.encode(X))

    def predict(self, X: Table) -> Labels:
        """Return the class of each row."""
        return self.classes[self.predict_proba(X).argmax(axis=1)]

    def to_frame(self) -> pd.DataFrame:
        """Return the ``source``, ``target`` and ``weight`` of each connection.

        Weights on numeric inputs apply to standardised values.
        """
        names = self._unit_names()
        targets = names[-len(self._neurons) :]
        pairs = [
            (names[source], target)
            for neuron, target in zip(self._neurons, targets, strict=True)
            for source in neuron.sources
        ]
        return pd.DataFrame(pairs, columns=["source", "target"]).assign(weight=self._weights)

    def __repr__(self) -> str:
        return (
            f"Network({len(self.columns)} columns, {self.n_hidden} hidden neurons, "
            f"{self.n_weights} weights)"
        )

    def _unit_names(self) -> list[str]:
        inputs = [feature.describe(self._schema) for feature in self._inputs.features]
        hidden = [f"{n.activation}{at + 1}" for at, n in enumerate(self._neurons[: self.n_hidden])]
        outputs = self.classes[self.n_hidden - len(self._neurons) :]
        return ["bias", *inputs, *hidden, *(f"class {label}" for label in outputs)]

    def _probabilities(self, values: Floats) -> Floats:
        starts = range(0, values.shape[1], _ROWS_AT_ONCE)
        return np.vstack([self._forward(values[:, at : at + _ROWS_AT_ONCE]) for at in starts])

    def _forward(self, values: Floats) -> Floats:
        units = [np.ones(values.shape[1]), *self._inputs.transform(values)]
        weights = iter(self._weights)
        for activation, sources in self._neurons:
            total = sum((next(weights) * units[source] for source in sources), 0 * units[0])
            units.append(total if activation == OUTPUT else ACTIVATIONS[activation](total))
        logits = units[self.n_hidden - len(self._neurons) :]
        return softmax([0 * units[0], *logits] if len(logits) == 1 else logits, axis=0).T
