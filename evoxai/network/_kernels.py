"""A network's loss and its gradient, vectorised over rows."""

from typing import NamedTuple

import numpy as np

from evoxai._core.fastmath import ONE, ZERO, exp, larger, log, logistic, smaller
from evoxai._core.jit import inline
from evoxai._core.types import Floats, Integers

RELU, GAUSSIAN, LOGISTIC, TANH, LINEAR = range(5)
# A numeric target has a spread of 1. A miss beyond this pulls no harder, so outliers cannot steer.
HUBER_LIMIT = np.float32(2)
LEAST_VARIANCE = 1e-3  # Else a target without noise would pay for any number of weights.
_HALF, _TWO = np.float32(0.5), np.float32(2)


class Wiring(NamedTuple):
    """A network's connections. Units are the constant 1, then the inputs, then the neurons."""

    features: Integers  # where in a block of rows the constant and each input lie
    activations: Integers
    starts: Integers  # neuron k has the sources and weights from starts[k] to starts[k + 1]
    sources: Integers
    # The connections that leave neuron k are leaving[exits[k]:exits[k + 1]], and end at `readers`.
    exits: Integers
    leaving: Integers
    readers: Integers
    n_outputs: int


class RowBlocks(NamedTuple):
    """Rows in blocks that fit the cache. Padding has weight 0, and the weights sum to 1."""

    features: Floats  # [block, feature, row]; feature 0 is the constant 1
    targets: Floats  # [block, row]: a class's position, or a scaled number
    weights: Floats  # [block, row]
    is_numeric: bool
    size: float  # how many rows of the table these stand for


class Workspace(NamedTuple):
    """What a pass over one block of rows computes."""

    units: Floats  # [unit, row]
    totals: Floats  # [neuron, row], before the activation
    errors: Floats  # [neuron, row]: the loss's derivative by the total; two more rows are scratch
    leaving_weights: Floats


@inline
def _weighted_sum(
    out: Floats, lines: Floats, chosen: Integers, weights: Floats, start: int, stop: int
) -> None:
    """Add ``weights[k] * lines[chosen[k]]`` to ``out`` for each k from ``start`` to ``stop``."""
    last = stop - 1
    for at in range(start, stop, 4):  # Four a pass: loading and storing the sum is the bottleneck.
        a, b = chosen[at], chosen[min(at + 1, last)]
        c, d = chosen[min(at + 2, last)], chosen[min(at + 3, last)]
        wa, wb = weights[at], weights[at + 1] if at + 1 < stop else ZERO
        wc = weights[at + 2] if at + 2 < stop else ZERO
        wd = weights[at + 3] if at + 3 < stop else ZERO
        for row in range(len(out)):
            out[row] += (
                wa * lines[a, row] + wb * lines[b, row] + wc * lines[c, row] + wd * lines[d, row]
            )


@inline
def forward(wiring: Wiring, weights: Floats, units: Floats, totals: Floats) -> None:
    """Compute the neurons' rows of ``units`` from the inputs' rows before them."""
    for neuron in range(len(totals)):
        activation, at, total = wiring.activations[neuron], wiring.starts[neuron], totals[neuron]
        has_bias, out = wiring.sources[at] == 0, units[len(wiring.features) + neuron]
        bias = weights[at] if has_bias else ZERO
        for row in range(len(total)):
            total[row] = bias
        stop = wiring.starts[neuron + 1]
        _weighted_sum(total, units, wiring.sources, weights, at + has_bias, stop)
        if activation == RELU:
            for row in range(len(total)):
                out[row] = larger(total[row], ZERO)
        elif activation == GAUSSIAN:
            for row in range(len(total)):
                out[row] = exp(-total[row] * total[row])
        elif activation != LINEAR:
            gain, shift = (_TWO, ONE) if activation == TANH else (ONE, ZERO)
            for row in range(len(total)):
                out[row] = gain * logistic(gain * total[row]) - shift


@inline
def output_loss(
    outputs: Floats, targets: Floats, weights: Floats, is_numeric: bool, errors: Floats
) -> float:
    """Return the cross-entropy or Huber's loss, and put its derivatives in ``errors``."""
    n_rows, loss = len(targets), ZERO
    if is_numeric:
        for row in range(n_rows):
            miss = outputs[0, row] - targets[row]
            pull = smaller(larger(miss, -HUBER_LIMIT), HUBER_LIMIT)
            errors[0, row] = weights[row] * pull
            loss += weights[row] * pull * (miss - _HALF * pull)
        return float(loss)
    if len(outputs) == 1:
        for row in range(n_rows):
            logit = outputs[0, row]
            odds = exp(-abs(logit))
            probability = (ONE if logit > 0 else odds) / (ONE + odds)
            errors[0, row] = weights[row] * (probability - targets[row])
            loss += weights[row] * (larger(logit, ZERO) - logit * targets[row] + log(ONE + odds))
        return float(loss)
    peak, total = errors[-2], errors[-1]
    for row in range(n_rows):
        peak[row], total[row] = -np.inf, ZERO
    for output in range(len(outputs)):
        for row in range(n_rows):
            peak[row] = larger(peak[row], outputs[output, row])
    for output in range(len(outputs)):
        for row in range(n_rows):
            shifted = outputs[output, row] - peak[row]
            errors[output, row] = odds = exp(shifted)
            total[row] += odds
            loss -= weights[row] * shifted * np.float32(targets[row] == np.float32(output))
    for row in range(n_rows):
        loss += weights[row] * log(total[row])
        total[row] = weights[row] / total[row]
    for output in range(len(outputs)):
        for row in range(n_rows):
            own = weights[row] * np.float32(targets[row] == np.float32(output))
            errors[output, row] = errors[output, row] * total[row] - own
    return float(loss)


@inline
def backward(wiring: Wiring, work: Workspace, gradient: Floats) -> None:
    """Carry the outputs' errors back through the neurons, and add to ``gradient``."""
    units, totals, errors, leaving_weights = work
    for neuron in range(len(totals) - 1, -1, -1):
        activation, error = wiring.activations[neuron], errors[neuron]
        if activation != LINEAR:
            for row in range(len(error)):
                error[row] = ZERO
            start, stop = wiring.exits[neuron], wiring.exits[neuron + 1]
            _weighted_sum(error, errors, wiring.readers, leaving_weights, start, stop)
            out, total = units[len(wiring.features) + neuron], totals[neuron]
            for row in range(len(error)):
                value = out[row]
                slope = (ONE if activation == TANH else value) - value * value
                slope = -_TWO * total[row] * value if activation == GAUSSIAN else slope
                error[row] *= np.float32(value > 0) if activation == RELU else slope
        last = wiring.starts[neuron + 1] - 1
        for at in range(wiring.starts[neuron], last + 1, 4):
            second, third, fourth = min(at + 1, last), min(at + 2, last), min(at + 3, last)
            a, b = wiring.sources[at], wiring.sources[second]
            c, d = wiring.sources[third], wiring.sources[fourth]
            sa, sb, sc, sd = gradient[at], gradient[second], gradient[third], gradient[fourth]
            for row in range(len(error)):
                sa += error[row] * units[a, row]
                sb += error[row] * units[b, row]
                sc += error[row] * units[c, row]
                sd += error[row] * units[d, row]
            gradient[at], gradient[second], gradient[third], gradient[fourth] = sa, sb, sc, sd


@inline
def objective(
    wiring: Wiring,
    rows: RowBlocks,
    work: Workspace,
    members: Floats,
    decay: float,
    gradient: Floats,
    losses: Floats,
) -> None:
    """Store each weight vector's loss with decay. With only one, ``gradient`` need not be empty.

    For numbers the loss is the logarithm of the typical miss. Like cross-entropy that is a
    log-likelihood, so one decay and one price per weight serve both.
    """
    first_output, scale = len(work.totals) - wiring.n_outputs, 1.0
    outputs, errors = work.totals[first_output:], work.errors[first_output:]
    for at in range(len(wiring.leaving) if len(gradient) else 0):
        work.leaving_weights[at] = members[0, wiring.leaving[at]]
    for at in range(len(gradient)):
        gradient[at] = ZERO
    for member in range(len(members)):
        losses[member] = 0.0
    for block in range(len(rows.targets)):
        for unit in range(len(wiring.features)):
            cells, out = rows.features[block, wiring.features[unit]], work.units[unit]
            for row in range(len(out)):
                out[row] = cells[row]
        for member in range(len(members)):
            forward(wiring, members[member], work.units, work.totals)
            losses[member] += output_loss(
                outputs, rows.targets[block], rows.weights[block], rows.is_numeric, errors
            )
        if len(gradient):
            backward(wiring, work, gradient)
    for member in range(len(members)):
        loss, weights = losses[member], members[member]
        if rows.is_numeric:
            scale = 1 / (LEAST_VARIANCE + 2 * loss)
            loss = -0.5 * np.log(scale)
        for at in range(len(weights)):
            loss += decay * weights[at] * weights[at]
        losses[member] = loss
    for at in range(len(gradient)):
        gradient[at] = scale * gradient[at] + 2 * decay * members[0, at]
