"""A card's loss and its derivatives, compiled.

Parameters form one vector: each score's base, each rule's points, then each ramp's two knots.
"""

from typing import NamedTuple

import numpy as np

from evoxai._core.fastmath import ONE, ZERO, exp, larger, log, smaller
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats, Integers

BLOCK = 512  # rows at a time, so that a block's derivatives stay in the cache
NUMBER, TWO_CLASSES, MANY_CLASSES = range(3)
_LEAST_LOG_ODDS = np.float32(-20)  # Smaller shares would multiply into slow subnormal numbers.


class CardRows(NamedTuple):
    """Rows in whole blocks, with weights that sum to 1.

    ``values`` and ``bins`` have the shape (variables, rows), and ``targets`` (scores, rows). A
    number's loss is about half its squared error, until that nears ``1 / tail``.
    """

    values: Floats
    bins: Integers
    targets: Floats
    weights: Floats
    kind: int
    tail: float


class Layout(NamedTuple):
    """A card's structure.

    ``conditions`` has a row of (rule, variable, bins) each, where ``bins`` has a bit for each bin
    in which a crisp condition holds, and is 0 for a ramp. ``outputs`` gives each parameter's score.
    """

    conditions: Integers
    outputs: Integers
    n_rules: int


@inline
def forward(
    rows: CardRows, layout: Layout, parameters: Floats, start: int, slopes: Floats, state: Floats
) -> float:
    """Return one block's loss.

    Fills ``slopes`` with the derivative of its score by each parameter, and ``state`` with each
    score's share, weighted error and weighted curvature.
    """
    n_scores, conditions = len(rows.targets), layout.conditions
    n_linear = n_scores + layout.n_rules
    for at in range(n_linear):
        for i in range(BLOCK):
            slopes[at, i] = ONE
    knot = n_linear
    for at in range(len(conditions)):
        truth, variable, bits = (
            slopes[n_scores + conditions[at, 0]],
            conditions[at, 1],
            conditions[at, 2],
        )
        if bits:
            bins = rows.bins[variable, start:]
            for i in range(BLOCK):
                truth[i] = truth[i] if (bits >> bins[i]) & 1 else ZERO
            continue
        cells, degree = rows.values[variable, start:], slopes[knot]
        zero_at = np.float32(parameters[knot])
        steepness = np.float32(1 / (parameters[knot + 1] - parameters[knot]))
        for i in range(BLOCK):
            degree[i] = larger((cells[i] - zero_at) * steepness, ZERO)  # A gap gives 0.
            truth[i] = smaller(truth[i], degree[i])
        knot += 2
    knot = n_linear
    for at in range(len(conditions)):
        if not conditions[at, 2]:
            rule = n_scores + conditions[at, 0]
            truth, by_zero, by_one = slopes[rule], slopes[knot], slopes[knot + 1]
            rate = np.float32(parameters[rule] / (parameters[knot + 1] - parameters[knot]))
            for i in range(BLOCK):
                held = by_zero[i]
                pull = rate if (held > ZERO) & (held < ONE) & (held == truth[i]) else ZERO
                by_zero[i], by_one[i] = pull * (held - ONE), -pull * held
            knot += 2
    for at in range(n_linear):
        score, truth, points = state[0, layout.outputs[at]], slopes[at], np.float32(parameters[at])
        for i in range(BLOCK):
            score[i] = points if at < n_scores else score[i] + points * truth[i]
    return _loss(rows, start, state)


@inline
def _loss(rows: CardRows, start: int, state: Floats) -> float:
    """Turn the scores in ``state[0]`` into shares, errors and curvatures."""
    weights, total = rows.weights[start:], ZERO
    share, error, curvature, target = state[0, 0], state[1, 0], state[2, 0], rows.targets[0, start:]
    if rows.kind == NUMBER:
        tail = np.float32(rows.tail)
        for i in range(BLOCK):
            miss = share[i] - target[i]
            excess = tail * miss * miss
            weight = weights[i] / (ONE + excess)
            # The series is the more precise for small errors.
            series = excess * (ONE - excess * (np.float32(1 / 2) - excess * np.float32(1 / 3)))
            total += weights[i] * (series if excess < np.float32(0.05) else log(ONE + excess))
            share[i], error[i], curvature[i] = ZERO, weight * miss, weight
        return float(total) / (2 * rows.tail)
    if rows.kind == TWO_CLASSES:
        for i in range(BLOCK):
            score = share[i]
            odds = exp(larger(-abs(score), _LEAST_LOG_ODDS))
            total += weights[i] * (larger(score, ZERO) - target[i] * score + log(ONE + odds))
            chance = (ONE if score > ZERO else odds) / (ONE + odds)
            share[i], curvature[i] = chance, weights[i] * chance
            error[i] = weights[i] * (chance - target[i])
        return float(total)
    highest, norm = error, curvature  # Borrowed until the first score's turn, which comes last.
    for i in range(BLOCK):
        highest[i], norm[i] = share[i], ZERO
    for output in range(1, len(rows.targets)):
        for i in range(BLOCK):
            highest[i] = larger(highest[i], state[0, output, i])
    for output in range(len(rows.targets)):
        share, target = state[0, output], rows.targets[output, start:]
        for i in range(BLOCK):
            behind = share[i] - highest[i]
            total -= weights[i] * target[i] * behind
            share[i] = exp(larger(behind, _LEAST_LOG_ODDS))
            norm[i] += share[i]
    for i in range(BLOCK):
        total += weights[i] * log(norm[i])
        norm[i] = ONE / norm[i]
    for output in range(len(rows.targets) - 1, -1, -1):
        share, target = state[0, output], rows.targets[output, start:]
        for i in range(BLOCK):
            share[i] *= norm[i]
        for i in range(BLOCK):
            state[1, output, i] = weights[i] * (share[i] - target[i])
            state[2, output, i] = weights[i] * share[i]
    return float(total)


@kernel
def differentiate(
    rows: CardRows,
    layout: Layout,
    parameters: Floats,
    slopes: Floats,
    state: Floats,
    gradient: Floats,
    hessian: Floats,
) -> float:
    """Return the loss, and add up its gradient and the lower half of its Gauss-Newton Hessian."""
    loss, outputs, left, n = 0.0, layout.outputs, state[3, 0], len(gradient)
    right, is_single = slopes[len(parameters) :], len(rows.targets) == 1
    for start in range(0, len(rows.weights), BLOCK):
        loss += forward(rows, layout, parameters, start, slopes, state)
        for a in range(n):
            slope, product, total = slopes[a], right[a], ZERO
            share, error, curvature = (
                state[0, outputs[a]],
                state[1, outputs[a]],
                state[2, outputs[a]],
            )
            for i in range(BLOCK):
                total += error[i] * slope[i]
                left[i] = curvature[i] * slope[i]
                product[i] = (np.float32(is_single) - share[i]) * slope[i]
            gradient[a] += total
            for b in range(0, a + 1, 4):  # Four sums at once share their loads.
                first = second = third = fourth = ZERO
                for i in range(BLOCK):
                    first += left[i] * right[b, i]
                    second += left[i] * right[b + 1, i]
                    third += left[i] * right[b + 2, i]
                    fourth += left[i] * right[b + 3, i]
                for offset, total in enumerate((first, second, third, fourth)):
                    if b + offset <= a:
                        hessian[a, b + offset] += total
            for b in range(0 if is_single else a + 1):
                if outputs[b] == outputs[a]:
                    total = ZERO
                    for i in range(BLOCK):
                        total += left[i] * slopes[b, i]
                    hessian[a, b] += total
    return loss
