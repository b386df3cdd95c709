"""A network as Python functions that import only ``math``."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

from evoxai._tables import Feature, Schema, plain, spelling
from evoxai.network._activations import ACTIVATIONS
from evoxai.network._target import LARGEST_OUTPUT

if TYPE_CHECKING:
    from evoxai.network._network import Network

_OUTPUTS = '''\
import math

ACTIVATIONS = {{
{activations}    "out": lambda x: x,
}}
# Each neuron's activation, and its weights by unit. Unit 0 is the constant 1, then come the inputs
# and then the neurons.
NEURONS = [
{neurons}]


def outputs(row):
    """Return the network's raw outputs for one row, a mapping from column names to values."""
    row = {{str(name): value for name, value in row.items()}}

    def missing(name):
        value = row[name]
        return value is None or repr(value) == "<NA>" or value != value

    def equals(name, value, spelling):
        return not missing(name) and (row[name] == value or str(row[name]) == spelling)

    def scaled(name, if_missing, points, levels):
        """Follow the straight lines from points to levels, and stay level beyond them."""
        number = if_missing if missing(name) else float(row[name])
        number = max(number, points[0])
        for start, end, low, high in zip(points, points[1:], levels, levels[1:]):
            if number < end:
                return low + (high - low) * (number - start) / (end - start)
        return levels[-1]

    units = [
        1.0,
{inputs}    ]
    for activation, weights in NEURONS:
        total = sum(weight * units[source] for source, weight in weights.items())
        units.append(ACTIVATIONS[activation](total))
    return units[-{n_outputs}:]
'''

_CLASSES = '''

def predict_proba(row):
    """Return the probability of each class."""
    logits = {logits}
    odds = [math.exp(logit - max(logits)) for logit in logits]
    return {{label: share / sum(odds) for label, share in zip({classes!r}, odds)}}


def predict(row):
    """Return the class of one row."""
    probabilities = predict_proba(row)
    return max(probabilities, key=probabilities.get)
'''

_NUMBER = '''

def predict(row):
    """Return the number for one row, within the range that the network was trained on."""
    x = min(max(outputs(row)[0], -{limit}), {limit})  # Beyond this, an exponential overflows.
    number = {scale.centre!r} + {scale.spread!r} * {formula}
    return min(max(number, {scale.lowest!r}), {scale.highest!r})
'''


def format_python(network: Network) -> str:
    """Write the functions. Users' text enters them only through ``repr``."""
    codes = sorted({neuron.activation for neuron in network.neurons[: network.n_hidden]})
    activations = [
        f'    "{code}": lambda x: {_with_module(ACTIVATIONS[code].formula)},\n' for code in codes
    ]
    neurons = [
        f"    {(neuron.activation, weights)!r},\n"
        for neuron, weights in zip(network.neurons, network.incoming(), strict=True)
    ]
    inputs = [
        f"        {_expression(feature, network.schema)},\n" for feature in network.inputs.features
    ]
    beginning = _OUTPUTS.format(
        activations="".join(activations),
        neurons="".join(neurons),
        inputs="".join(inputs),
        n_outputs=len(network.neurons) - network.n_hidden,
    )
    return beginning + _ending(network)


def _ending(network: Network) -> str:
    scale = network.target_scale
    if scale is not None:
        formula = _with_module(scale.link.formula)
        return _NUMBER.format(scale=scale, formula=formula, limit=LARGEST_OUTPUT)
    logits = "[0.0, *outputs(row)]" if network.task.is_binary else "outputs(row)"
    return _CLASSES.format(logits=logits, classes=[plain(label) for label in network.classes])


def _with_module(formula: str) -> str:
    """Put ``math.`` before each name that belongs to that module."""
    names = "|".join(dir(math))
    return re.sub(rf"\b({names})\b", r"math.\1", formula)


def _expression(feature: Feature, schema: Schema) -> str:
    column = schema.columns[feature.column]
    if feature.kind == "missing":
        return f"missing({column.name!r})"
    if feature.kind == "category":
        (value,) = column.decode([int(feature.value)])
        return f"equals({column.name!r}, {value!r}, {spelling(value)!r})"
    return f"scaled({column.name!r}, {feature.value!r}, {feature.points!r}, {feature.levels!r})"
