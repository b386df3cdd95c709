"""A card's scores, and the derivatives of its loss, compiled."""

import numpy as np

from evoxai._core.fastmath import ONE, ZERO, larger, smaller
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats
from evoxai.scorecard._buffers import BLOCK, SUMS_AT_ONCE, CardRows, PackedCard, Workspace
from evoxai.scorecard._losses import apply_loss


@inline
def forward(
    rows: CardRows, card: PackedCard, parameters: Floats, start: int, work: Workspace
) -> float:
    """Fill the workspace for the block of rows at ``start``, and return that block's loss."""
    n_scores = len(rows.targets)
    slopes = work.slopes

    # The slope of a base is 1. That of a rule's points is its truth: its weakest condition's.
    for at in range(card.n_linear):
        for i in range(BLOCK):
            slopes[at, i] = ONE
    knot = card.n_linear
    for at in range(len(card.rules)):
        truth = slopes[n_scores + card.rules[at]]
        held_bins = card.bins[at]
        if held_bins:
            bins = rows.bins[card.variables[at], start:]
            for i in range(BLOCK):
                truth[i] = truth[i] if (held_bins >> bins[i]) & 1 else ZERO
            continue
        cells = rows.values[card.variables[at], start:]
        degrees = slopes[knot]  # kept there until the knots' own slopes replace them
        zero_at = np.float32(parameters[knot])
        steepness = np.float32(1 / (parameters[knot + 1] - parameters[knot]))
        for i in range(BLOCK):
            degrees[i] = larger((cells[i] - zero_at) * steepness, ZERO)  # 0 for a missing value
            truth[i] = smaller(truth[i], degrees[i])
        knot += 2

    # A knot matters only on rows that lie on its ramp, and whose weakest condition that is.
    knot = card.n_linear
    for at in range(len(card.rules)):
        if card.bins[at]:
            continue
        rule = n_scores + card.rules[at]
        truth = slopes[rule]
        by_zero_knot = slopes[knot]
        by_one_knot = slopes[knot + 1]
        rate = np.float32(parameters[rule] / (parameters[knot + 1] - parameters[knot]))
        for i in range(BLOCK):
            degree = by_zero_knot[i]
            matters = (degree > ZERO) & (degree < ONE) & (degree == truth[i])
            pull = rate if matters else ZERO
            by_zero_knot[i] = pull * (degree - ONE)
            by_one_knot[i] = -pull * degree
        knot += 2

    for at in range(n_scores):
        for i in range(BLOCK):
            work.scores[at, i] = parameters[at]
    for at in range(n_scores, card.n_linear):
        scores = work.scores[card.outputs[at]]
        points = np.float32(parameters[at])
        for i in range(BLOCK):
            scores[i] += points * slopes[at, i]
    return apply_loss(rows, start, work)


@kernel
def differentiate(
    rows: CardRows,
    card: PackedCard,
    parameters: Floats,
    work: Workspace,
    gradient: Floats,
    hessian: Floats,
) -> float:
    """Return the loss, and add up its gradient and the lower half of its Gauss-Newton Hessian.

    Only the first ``len(gradient)`` parameters count as variable.
    """
    # With one score, both parts of the second derivative (see Workspace) fit in one product.
    has_one_score = len(rows.targets) == 1
    own_part = ONE if has_one_score else ZERO
    left = work.spare[0]
    right = work.products
    loss = 0.0
    for start in range(0, len(rows.weights), BLOCK):
        loss += forward(rows, card, parameters, start, work)
        for a in range(len(gradient)):
            output = card.outputs[a]
            slope = work.slopes[a]
            total = ZERO
            for i in range(BLOCK):
                total += work.errors[output, i] * slope[i]
                left[i] = work.curvatures[output, i] * slope[i]
                right[a, i] = (own_part - work.shares[output, i]) * slope[i]
            gradient[a] += total

            for b in range(0, a + 1, SUMS_AT_ONCE):
                first = second = third = fourth = ZERO
                for i in range(BLOCK):
                    first += left[i] * right[b, i]
                    second += left[i] * right[b + 1, i]
                    third += left[i] * right[b + 2, i]
                    fourth += left[i] * right[b + 3, i]
                for offset, total in enumerate((first, second, third, fourth)):
                    if b + offset <= a:
                        hessian[a, b + offset] += total
            if has_one_score:
                continue

            for b in range(a + 1):
                if card.outputs[b] == output:
                    total = ZERO
                    for i in range(BLOCK):
                        total += left[i] * work.slopes[b, i]
                    hessian[a, b] += total
    return loss
