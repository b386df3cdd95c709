"""A network as Python functions that import only ``math``."""

from evoxai._core.types import Labels
from evoxai._tables import Feature, FeatureMap, Schema, plain, spelling
from evoxai.network._target import LINEAR_SPREADS, TargetScale

_OUTPUTS = '''\
import math

ACTIVATIONS = {{
    "rl": lambda total: max(total, 0.0),
    "gs": lambda total: math.exp(-total * total),
    "sg": lambda total: (1 + math.tanh(total / 2)) / 2,
    "tg": math.tanh,
    "out": lambda total: total,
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
    level = min(max(outputs(row)[0] / {reach}, -700), 700)  # Beyond this, sinh overflows.
    number = {scale.median!r} + {scale.spread!r} * {reach} * math.sinh(level)
    return min(max(number, {scale.lowest!r}), {scale.highest!r})
'''


def export(
    schema: Schema,
    inputs: FeatureMap,
    neurons: list[tuple[str, dict[int, float]]],
    target: TargetScale | Labels,
) -> str:
    """Write the functions. Users' text enters them only through ``repr``."""
    if isinstance(target, TargetScale):
        n_outputs, ending = 1, _NUMBER.format(scale=target, reach=LINEAR_SPREADS)
    else:
        n_outputs = len(target) if len(target) > 2 else 1
        logits = "outputs(row)" if n_outputs > 1 else "[0.0, *outputs(row)]"
        ending = _CLASSES.format(logits=logits, classes=[plain(label) for label in target])
    beginning = _OUTPUTS.format(
        neurons="".join(f"    {neuron!r},\n" for neuron in neurons),
        inputs="".join(f"        {_expression(f, schema)},\n" for f in inputs.features),
        n_outputs=n_outputs,
    )
    return beginning + ending


def _expression(feature: Feature, schema: Schema) -> str:
    column = schema.columns[feature.column]
    if feature.kind == "missing":
        return f"missing({column.name!r})"
    if feature.kind == "category":
        (value,) = column.decode([int(feature.value)])
        return f"equals({column.name!r}, {value!r}, {spelling(value)!r})"
    return f"scaled({column.name!r}, {feature.value!r}, {feature.points!r}, {feature.levels!r})"
