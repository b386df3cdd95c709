"""A network as equations in the table's own units, with which a reader reaches its answer."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evoxai._tables import Feature
from evoxai.network._activations import ACTIVATIONS
from evoxai.network._links import IDENTITY
from evoxai.network._target import TargetScale

if TYPE_CHECKING:
    from evoxai.network._network import Network

_DIGITS = 4
_LINE_WIDTH = 100


class _Symbol(NamedTuple):
    """What is printed for a unit, whose value is ``level + slope * (symbol - point)``."""

    name: str
    slope: float = 1.0
    point: float = 0.0
    level: float = 0.0


def format_equations(network: Network) -> str:
    """Write a line for each neuron, and then what a reader must know to use them."""
    symbols = _symbols(network)
    incoming = network.incoming()
    first_hidden = 1 + len(network.inputs)
    lines = []
    for at, neuron in enumerate(network.neurons[: network.n_hidden]):
        start = f"{symbols[first_hidden + at].name} = {ACTIVATIONS[neuron.activation].name}("
        lines.append(_wrap(start, _terms(incoming[at], symbols)) + ")")

    outputs = incoming[network.n_hidden :]
    if network.target_scale is not None:
        lines += _prediction(outputs[0], symbols, network.target_scale)
    elif network.task.is_binary:
        lines.append(_wrap(f"log-odds of {network.classes[1]} = ", _terms(outputs[0], symbols)))
    else:
        for label, weights in zip(network.classes, outputs, strict=True):
            lines.append(_wrap(f"score of {label} = ", _terms(weights, symbols)))
    return "\n".join([*lines, "", *_notes(network, symbols)])


def _symbols(network: Network) -> list[_Symbol]:
    """Name the constant, the inputs and the hidden neurons."""
    names = network.unit_names()
    hidden = names[1 + len(network.inputs) :][: network.n_hidden]
    symbols = [_Symbol("")]
    for feature, name in zip(network.inputs.features, names[1:], strict=False):
        if feature.kind != "number":
            symbols.append(_Symbol(f"[{name}]"))
        elif name.isidentifier() and name not in [*hidden, "output", "prediction"]:
            symbols.append(_number_symbol(name, feature))
        else:
            symbols.append(_number_symbol(f"`{name}`", feature))
    return symbols + [_Symbol(name) for name in hidden]


def _number_symbol(name: str, feature: Feature) -> _Symbol:
    """Take the middle of a scaling, its steepest part. There the symbol is the column itself."""
    slopes = np.diff(feature.levels) / np.diff(feature.points)
    middle = int(slopes.argmax())
    return _Symbol(name, float(slopes[middle]), feature.points[middle], feature.levels[middle])


def _terms(
    weights: dict[int, float], symbols: list[_Symbol], offset: float = 0.0, scale: float = 1.0
) -> list[str]:
    """Write ``offset + scale * (the weighted sum of units)`` as terms, the constant last."""
    constant = offset
    terms = []
    for unit, weight in weights.items():
        symbol = symbols[unit]
        if not symbol.name:
            constant += scale * weight
            continue
        factor = f"{scale * weight * symbol.slope:.{_DIGITS}g}"
        terms.append(f"{factor} * {symbol.name}")
        # The rounded factor enters the constant, or a column far from 0 would magnify its error.
        constant += scale * weight * symbol.level - float(factor) * symbol.point
    if constant != 0 or not terms:
        terms.append(_format_number(constant, scale))
    return terms


def _format_number(number: float, unit: float) -> str:
    """Write a number with digits enough for a thousandth of ``unit``."""
    n_more = math.ceil(math.log10(max(abs(number) / unit, 1)))
    return f"{float(f'{number:.{_DIGITS + n_more}g}'):.15g}"


def _wrap(start: str, terms: list[str]) -> str:
    """Join terms into a sum, with line breaks only between them."""
    lines = [start + terms[0]]
    for term in terms[1:]:
        signed = f"- {term[1:]}" if term.startswith("-") else f"+ {term}"
        if len(lines[-1]) + len(signed) + 1 < _LINE_WIDTH:
            lines[-1] += f" {signed}"
        else:
            lines.append(f"    {signed}")
    return "\n".join(lines)


def _prediction(weights: dict[int, float], symbols: list[_Symbol], scale: TargetScale) -> list[str]:
    if scale.link is IDENTITY:
        return [_wrap("prediction = ", _terms(weights, symbols, scale.centre, scale.spread))]
    formula = re.sub(r"\bx\b", "output", scale.link.formula)
    terms = [f"{_format_number(scale.spread, scale.spread / 10)} * {formula}"]
    if scale.centre != 0:
        terms.append(_format_number(scale.centre, scale.spread))
    return [_wrap("output = ", _terms(weights, symbols)), _wrap("prediction = ", terms)]


def _notes(network: Network, symbols: list[_Symbol]) -> list[str]:
    notes = [_answer_note(network)]
    for code in sorted({neuron.activation for neuron in network.neurons[: network.n_hidden]}):
        activation = ACTIVATIONS[code]
        if activation.formula != f"{activation.name}(x)":
            notes.append(f"{activation.name}(x) is {activation.formula}.")
    features = network.inputs.features
    if any(feature.kind != "number" for feature in features):
        notes.append("A statement in [brackets] is 1 if it holds, else 0.")
    for feature, symbol in zip(features, symbols[1:], strict=False):
        if feature.kind == "number":
            notes.append(_scaling_note(feature, symbol))
    return notes


def _answer_note(network: Network) -> str:
    scale = network.target_scale
    if scale is not None:
        lowest = _format_number(scale.lowest, scale.spread)
        highest = _format_number(scale.highest, scale.spread)
        return f"The prediction is kept within {lowest} and {highest}."
    if network.task.is_binary:
        return f"Above 0 the class is {network.classes[1]}, else {network.classes[0]}."
    return "The class is the one with the highest score."


def _scaling_note(feature: Feature, symbol: _Symbol) -> str:
    """Say what a symbol stands for where that is not the column's plain value."""
    unit = 1 / symbol.slope
    points = [_format_number(point, unit) for point in feature.points]
    if_missing = _format_number(feature.value, unit)
    note = f"{symbol.name} is {if_missing} if missing, and is kept within {points[0]} and "
    note += f"{points[-1]}."
    if len(points) == 2:
        return note
    readings = [symbol.point + (level - symbol.level) * unit for level in feature.levels]
    pairs = [
        f"{point} as {_format_number(reading, unit)}"
        for point, reading in zip(points, readings, strict=True)
    ]
    reading = f"read {', '.join(pairs)}, and in proportion between."
    return f"{note}\n    Its tails are shortened: {reading}"
