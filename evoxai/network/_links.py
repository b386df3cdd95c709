"""How a network's output stands for a number: as ``centre + spread * function(output)``."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats
from evoxai.network._activations import OnnxNode

_WIDE_TO_QUARTILES = 2.44  # In a normal distribution, the middle 90% against the middle half.


class Link(NamedTuple):
    """A function from an output ``x`` to a scaled number, in each form that is needed."""

    measure: Callable[[Floats, Floats], tuple[float, float]]  # centre and spread of weighted rows
    to_target: Callable[[Floats], Floats]  # from scaled numbers to what the loss is given
    function: Callable[[Floats], Floats]
    formula: str  # Python, with the names in ``math``
    onnx: Callable[[OnnxNode, str], str]


def _mean_and_deviation(numbers: Floats, weights: Floats) -> tuple[float, float]:
    mean = np.average(numbers, weights=weights)
    variance = np.average((numbers - mean) ** 2, weights=weights)
    return float(mean), float(np.sqrt(variance))


def _median_and_quartile_range(numbers: Floats, _weights: Floats) -> tuple[float, float]:
    """Take a wider range where the middle half is crowded."""
    low, first, median, third, high = np.quantile(numbers, [0.05, 0.25, 0.5, 0.75, 0.95]).tolist()
    spread = max(third - first, (high - low) / _WIDE_TO_QUARTILES)
    return median, spread or float(numbers.std())


def _zero_and_mean(numbers: Floats, weights: Floats) -> tuple[float, float]:
    return 0.0, float(np.average(numbers, weights=weights))


def _twice_sinh_of_half(node: OnnxNode, x: str) -> str:
    """Write it with ``Exp``, since onnxruntime has no ``Sinh`` of doubles."""
    return node("Sub", node("Exp", node("Mul", x, 0.5)), node("Exp", node("Mul", x, -0.5)))


IDENTITY = Link(
    measure=_mean_and_deviation,
    to_target=lambda scaled: scaled,
    function=lambda x: x,
    formula="x",
    onnx=lambda node, x: x,
)
# About linear within two spreads of the median, and logarithmic beyond. Else a few huge values
# would be all that training sees.
SHORT_TAILS = Link(
    measure=_median_and_quartile_range,
    to_target=lambda scaled: 2 * np.arcsinh(scaled / 2),
    function=lambda x: 2 * np.sinh(x / 2),
    formula="2 * sinh(x / 2)",
    onnx=_twice_sinh_of_half,
)
LOGARITHM = Link(
    measure=_zero_and_mean,
    to_target=lambda scaled: scaled,
    function=np.exp,
    formula="exp(x)",
    onnx=lambda node, x: node("Exp", x),
)
