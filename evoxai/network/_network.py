"""A fitted network: plain arrays that predict with NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from evoxai._core.records import Record, at_position, finite, finite_array, require
from evoxai._core.types import Floats, Labels
from evoxai._model import Model, in_batches
from evoxai._tables import FeatureMap, Schema
from evoxai.network._python import export
from evoxai.network._target import TargetScale

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "rl": lambda total: np.maximum(total, 0),
    "gs": lambda total: np.exp(-(total**2)),
    "sg": expit,
    "tg": np.tanh,
}
OUTPUT = "out"
BIAS = 0


class WiredNeuron(NamedTuple):
    """An activation, or ``OUTPUT``, and the units that feed it.

    Units are numbered: ``BIAS`` is the constant 1, then come the inputs, then the neurons in order.
    """

    activation: str
    sources: tuple[int, ...]


def count_outputs(classes: Labels) -> int:
    """Return how many outputs a network has: one for a number, and one for two classes."""
    return len(classes) if len(classes) > 2 else 1


@dataclass(frozen=True, eq=False, repr=False)
class Network(Model):
    """A feed-forward network with skip connections and mixed activations.

    Two classes share one output, the log-odds of the second. More classes have one each. A
    number has one, which is scaled back to its units.

    Attributes
    ----------
    classes : ndarray
        The class labels; empty if the network predicts a number.
    """

    classes: Labels
    schema: Schema
    inputs: FeatureMap
    neurons: tuple[WiredNeuron, ...]
    weights: Floats  # neuron by neuron, in the order of its sources
    target_scale: TargetScale | None = None

    @property
    def n_weights(self) -> int:
        """The number of connections, those from the bias included."""
        return len(self.weights)

    @property
    def n_hidden(self) -> int:
        """The number of hidden neurons."""
        return sum(neuron.activation != OUTPUT for neuron in self.neurons)

    @property
    def sizes(self) -> dict[str, float]:
        """The measures of size that a comparison reports."""
        return {"n_weights": self.n_weights}

    @property
    def used(self) -> list[int]:
        """The positions, in ``schema``, of the columns that the network reads."""
        return sorted({feature.column for feature in self.inputs.features})

    def probabilities(self, values: Floats) -> Floats:
        """Return the class probabilities of encoded rows."""
        logits = in_batches(self._outputs, values)
        return softmax(np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits, axis=1)

    def answers(self, values: Floats) -> Labels:
        """Return the class, or the number, for encoded rows."""
        if self.target_scale is None:
            return super().answers(values)
        return self.target_scale.to_numbers(in_batches(self._outputs, values)[:, 0])

    def to_python(self) -> str:
        """Return the source of ``predict(row)``, which takes a dict of raw values.

        It holds the scaling of the inputs, and imports only ``math``. For classes it comes with
        ``predict_proba(row)``, which returns a dict.
        """
        weights = iter(self.weights.tolist())
        neurons = [
            (activation, {source: next(weights) for source in sources})
            for activation, sources in self.neurons
        ]
        return export(self.schema, self.inputs, neurons, self.target_scale or self.classes)

    def to_record(self) -> Record:
        """Return the stored form."""
        return {
            "classes": self.classes,
            "inputs": self.inputs.to_records(self.schema),
            "neurons": [{"activation": n.activation, "sources": n.sources} for n in self.neurons],
            "weights": self.weights,
            "target_scale": self.target_scale and self.target_scale._asdict(),
        }

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes, inputs = record["classes"], FeatureMap.from_records(record["inputs"], schema)
        neurons = tuple(
            WiredNeuron(n["activation"], tuple(at_position(range(unit), s) for s in n["sources"]))
            for unit, n in enumerate(record["neurons"], start=1 + len(inputs))
        )
        n_outputs = count_outputs(classes)
        kinds = [neuron.activation for neuron in neurons]
        require(kinds[-n_outputs:] == [OUTPUT] * n_outputs, "the outputs do not match the classes")
        require(set(kinds[:-n_outputs]) <= set(ACTIVATIONS), "an activation is unknown")
        weights = finite_array(record["weights"], (sum(len(n.sources) for n in neurons),))
        if len(classes):
            return cls(classes, schema, inputs, neurons, weights)
        scale = TargetScale(*(finite(record["target_scale"][name]) for name in TargetScale._fields))
        return cls(classes, schema, inputs, neurons, weights, scale)

    def to_frame(self) -> pd.DataFrame:
        """Return the ``source``, ``target`` and ``weight`` of each connection.

        Weights on numeric inputs apply to standardised values, which ``to_python`` spells out.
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
        outputs = [f"class {label}" for label in self.classes[self.n_hidden - len(self.neurons) :]]
        return ["bias", *inputs, *hidden, *(outputs or ["prediction"])]

    def _outputs(self, values: Floats) -> Floats:
        units = [np.ones(values.shape[1]), *self.inputs.transform(values)]
        weights = iter(self.weights)
        for activation, sources in self.neurons:
            total = sum((next(weights) * units[source] for source in sources), 0 * units[0])
            units.append(total if activation == OUTPUT else ACTIVATIONS[activation](total))
        return np.column_stack(units[self.n_hidden - len(self.neurons) :])
