"""The losses of a network with one output. To add one, add an entry here, in any place.

More than two classes have an output each, and always the cross-entropy of their softmax.
"""

from collections.abc import Callable
from typing import NamedTuple

from evoxai._core.jit import inline
from evoxai.network._lanes import Lanes, exp, filled, log, logistic, maximum, minimum
from evoxai.network._links import IDENTITY, LOGARITHM, SHORT_TAILS, Link

# A scaled target has a spread of 1. A miss beyond this pulls no harder, so outliers cannot steer.
HUBER_LIMIT = 2.0
_TINY = 1e-30  # in place of 0 in a logarithm that is then multiplied by 0


class Loss(NamedTuple):
    """A row's loss as a function of its output and its target, with two derivatives by the output.

    The functions may use arithmetic and those of ``_lanes``. The curvature only guides the steps
    and the pruning, so it may be rough, but it must not be negative. A loss for numbers has a
    ``link``, which scales the target and says how an output is printed and exported.
    """

    name: str
    function: Callable[[Lanes, Lanes], Lanes]
    derivative: Callable[[Lanes, Lanes], Lanes]
    curvature: Callable[[Lanes, Lanes], Lanes]
    link: Link | None


@inline
def _limited_miss(output: Lanes, target: Lanes) -> Lanes:
    return minimum(maximum(output - target, -HUBER_LIMIT), HUBER_LIMIT)


def _huber(output: Lanes, target: Lanes) -> Lanes:
    pull = _limited_miss(output, target)
    return pull * (output - target - 0.5 * pull)


def _half_deviance(output: Lanes, target: Lanes) -> Lanes:
    return exp(output) - target + target * (log(maximum(target, _TINY)) - output)


def _cross_entropy(log_odds: Lanes, target: Lanes) -> Lanes:
    smaller_odds = exp(minimum(log_odds, -log_odds))
    return maximum(log_odds, 0) - log_odds * target + log(1 + smaller_odds)


_ENTRIES = [
    Loss(
        name="squared",
        function=lambda output, target: 0.5 * (output - target) * (output - target),
        derivative=lambda output, target: output - target,
        curvature=lambda output, target: filled(1),
        link=IDENTITY,
    ),
    Loss(
        name="huber",
        function=_huber,
        derivative=lambda output, target: _limited_miss(output, target),
        curvature=lambda output, target: filled(1),
        link=SHORT_TAILS,
    ),
    Loss(
        name="poisson",
        function=_half_deviance,
        derivative=lambda output, target: exp(output) - target,
        curvature=lambda output, target: exp(output),
        link=LOGARITHM,
    ),
    Loss(
        name="cross_entropy",
        function=_cross_entropy,
        derivative=lambda log_odds, target: logistic(log_odds) - target,
        curvature=lambda log_odds, target: logistic(log_odds) * (1 - logistic(log_odds)),
        link=None,
    ),
]

LOSSES = {entry.name: entry for entry in sorted(_ENTRIES, key=lambda entry: entry.name)}
LINKS = {name: entry.link for name, entry in LOSSES.items() if entry.link is not None}
