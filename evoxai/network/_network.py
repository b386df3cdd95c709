"""A fitted network: plain arrays that predict with NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from evoxai._core.records import Record, at_position, finite_array, require
from evoxai._core.types import Floats, Labels
from evoxai._model import Model, in_batches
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


class Neuron(NamedTuple):
    """An activation, or ``OUTPUT``, and the units that feed it.

    Units are numbered: ``BIAS`` is the constant 1, then come the inputs, then the neurons in order.
    """

    activation: str
    sources: tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Network(Model):
    """A feed-forward network with skip connections and mixed activations.

    Two classes share one output, the log-odds of the second. More classes have one each.

    Attributes
    ----------
    classes : ndarray
        The class labels.
    """

    classes: Labels
    schema: Schema
    inputs: FeatureMap
    neurons: tuple[Neuron, ...]
    weights: Floats  # neuron by neuron, in the order of its sources

    @property
    def n_weights(self) -> int:
        """The number of connections, those from the bias included."""
        return len(self.weights)

    @property
    def n_hidden(self) -> int:
        """The number of hidden neurons."""
        return sum(neuron.activation != OUTPUT for neuron in self.neurons)

    @property
    def used(self) -> list[int]:
        """The positions, in ``schema``, of the columns that the network reads."""
        return sorted({feature.column for feature in self.inputs.features})

    def probabilities(self, values: Floats) -> Floats:
        """Return the class probabilities of encoded rows."""
        return in_batches(self._forward, values)

    def to_record(self) -> Record:
        """Return the stored form."""
        return {
            "classes": self.classes,
            "inputs": self.inputs.to_records(self.schema),
            "neurons": [{"activation": n.activation, "sources": n.sources} for n in self.neurons],
            "weights": self.weights,
        }

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes, inputs = record["classes"], FeatureMap.from_records(record["inputs"], schema)
        neurons = tuple(
            Neuron(n["activation"], tuple(at_position(range(unit), s) for s in n["sources"]))
            for unit, n in enumerate(record["neurons"], start=1 + len(inputs))
        )
        n_outputs = len(classes) if len(classes) > 2 else 1
        kinds = [neuron.activation for neuron in neurons]
        require(kinds[-n_outputs:] == [OUTPUT] * n_outputs, "the outputs do not match the classes")
        require(set(kinds[:-n_outputs]) <= set(ACTIVATIONS), "an activation is unknown")
        weights = finite_array(record["weights"], (sum(len(n.sources) for n in neurons),))
        return cls(classes, schema, inputs, neurons, weights)

    def to_frame(self) -> pd.DataFrame:
        """Return the ``source``, ``target`` and ``weight`` of each connection.

        Weights on numeric inputs apply to standardised values.
        """
        names = self.unit_names()
        targets = names[-len(self.neurons) :]
        pairs = [
            (names[source], target)
            for neuron, target in zip(self.neurons, targets, strict=True)
            for source in neuron.sources
        ]
        return pd.DataFrame(pairs, columns=["source", "target"]).assign(weight=self.weights)

    def __repr__(self) -> str:
        return (
            f"Network({len(self.columns)} columns, {self.n_hidden} hidden neurons, "
            f"{self.n_weights} weights)"
        )

    def unit_names(self) -> list[str]:
        """Name the bias, the inputs, the hidden neurons and the outputs, in order."""
        inputs = [feature.describe(self.schema) for feature in self.inputs.features]
        hidden = [f"{n.activation}{at + 1}" for at, n in enumerate(self.neurons[: self.n_hidden])]
        outputs = self.classes[self.n_hidden - len(self.neurons) :]
        return ["bias", *inputs, *hidden, *(f"class {label}" for label in outputs)]

    def _forward(self, values: Floats) -> Floats:
        units = [np.ones(values.shape[1]), *self.inputs.transform(values)]
        weights = iter(self.weights)
        for activation, sources in self.neurons:
            total = sum((next(weights) * units[source] for source in sources), 0 * units[0])
            units.append(total if activation == OUTPUT else ACTIVATIONS[activation](total))
        logits = units[self.n_hidden - len(self.neurons) :]
        return softmax([0 * units[0], *logits] if len(logits) == 1 else logits, axis=0).T
