"""A card's scores, and the derivatives of its loss, compiled."""

import numpy as np

from evoxai._core.fastmath import ONE, ZERO, larger, smaller
from evoxai._core.jit import inline, kernel
from evoxai._core.types import Floats
from evoxai.scorecard._buffers import (
    BLOCK,
    FIRST_RULE,
    SUMS_AT_ONCE,
    CardRows,
    PackedCard,
    Workspace,
)
from evoxai.scorecard._losses import apply_loss


@inline
def forward(
    rows: CardRows, card: PackedCard, parameters: Floats, start: int, work: Workspace
) -> float:
    """Fill the workspace for the block of rows at ``start``, and return that block's loss."""
    n_linear = len(card.outputs)
    slopes = work.slopes
    first_knot = FIRST_RULE + card.n_rules
    for at in range(first_knot):
        for i in range(BLOCK):
            slopes[at, i] = ONE
    for at in range(len(rows.kept)):
        kept = rows.kept[at, start:]
        for i in range(BLOCK):
            slopes[FIRST_RULE + at, i] = kept[i]

    # A rule is as true as its weakest condition.
    knot = n_linear
    for at in range(len(card.rules)):
        truth = slopes[FIRST_RULE + card.rules[at]]
        held_bins = card.bins[at]
        if held_bins:
            bins = rows.bins[card.variables[at], start:]
            for i in range(BLOCK):
                truth[i] = truth[i] if (held_bins >> bins[i]) & 1 else ZERO
            continue
        cells = rows.values[card.variables[at], start:]
        degrees = slopes[card.slope_rows[knot]]  # there until the knot's own slopes replace them
        zero_at = np.float32(parameters[knot])
        steepness = np.float32(1 / (parameters[knot + 1] - parameters[knot]))
        for i in range(BLOCK):
            degrees[i] = larger((cells[i] - zero_at) * steepness, ZERO)  # 0 for a missing value
            truth[i] = smaller(truth[i], degrees[i])
        knot += 2

    # A knot matters only on rows that lie on its ramp, and whose weakest condition that is.
    knot = n_linear
    for at in range(len(card.rules)):
        if card.bins[at]:
            continue
        truth = slopes[FIRST_RULE + card.rules[at]]
        by_zero_knot = slopes[card.slope_rows[knot]]
        by_one_knot = slopes[card.slope_rows[knot + 1]]
        steepness = np.float32(1 / (parameters[knot + 1] - parameters[knot]))
        for i in range(BLOCK):
            degree = by_zero_knot[i]
            matters = (degree > ZERO) & (degree < ONE) & (degree == truth[i])
            pull = steepness if matters else ZERO
            by_zero_knot[i] = pull * (degree - ONE)
            by_one_knot[i] = -pull * degree
        knot += 2

    for output in range(len(rows.targets)):
        for i in range(BLOCK):
            work.scores[output, i] = parameters[output]
    for at in range(len(rows.targets), n_linear):
        scores = work.scores[card.outputs[at]]
        truth = slopes[card.slope_rows[at]]
        points = np.float32(parameters[at])
        for i in range(BLOCK):
            scores[i] += points * truth[i]
    return apply_loss(rows.loss, rows, start, work)


@inline
def _find_directions(card: PackedCard, parameters: Floats, directions: Floats) -> None:
    """Note that a base or points move one score, and a knot moves each by its rule's points."""
    n_linear = len(card.outputs)
    for at in range(len(parameters)):
        for output in range(directions.shape[1]):
            directions[at, output] = 0
    for at in range(n_linear):
        directions[at, card.outputs[at]] = 1
    knot = n_linear
    for condition in range(len(card.rules)):
        if card.bins[condition]:
            continue
        for at in range(n_linear):
            if card.slope_rows[at] == FIRST_RULE + card.rules[condition]:
                directions[knot, card.outputs[at]] = parameters[at]
                directions[knot + 1, card.outputs[at]] = parameters[at]
        knot += 2


@kernel
def differentiate(
    rows: CardRows,
    card: PackedCard,
    parameters: Floats,
    work: Workspace,
    gradient: Floats,
    hessian: Floats,
    margin: float,
    supports: Floats,
) -> float:
    """Return the loss, and add up its gradient and the lower half of its Gauss-Newton Hessian.

    Only the first ``len(gradient)`` parameters count as variable. ``supports`` gets, for each
    rule, the real rows on which it is more than ``margin`` true, and more than that false.
    """
    _find_directions(card, parameters, work.directions)
    n_scores = len(rows.targets)
    # With one score, both parts of the second derivative (see Workspace) fit in one product.
    own_part = ONE if n_scores == 1 else ZERO
    left = work.spare[0]
    own_left = work.spare[1]
    right = work.products
    loss = 0.0
    for start in range(0, len(rows.weights), BLOCK):
        loss += forward(rows, card, parameters, start, work)
        counts = rows.real_counts[start:]
        for rule in range(card.n_rules):
            truth = work.slopes[FIRST_RULE + rule]
            holding = failing = ZERO
            for i in range(BLOCK):
                count = counts[i]
                holding += count if truth[i] > np.float32(margin) else ZERO
                failing += count if truth[i] < np.float32(1 - margin) else ZERO
            supports[rule, 0] += holding
            supports[rule, 1] += failing

        for a in range(len(gradient)):
            slope = work.slopes[card.slope_rows[a]]
            for i in range(BLOCK):
                left[i] = ZERO
                right[a, i] = ZERO
            for output in range(n_scores):
                direction = work.directions[a, output]
                if direction == 0:
                    continue
                total = ZERO
                for i in range(BLOCK):
                    change = direction * slope[i]
                    total += work.errors[output, i] * change
                    own_left[i] = work.curvatures[output, i] * change
                    left[i] += own_left[i]
                    right[a, i] += (own_part - work.shares[output, i]) * change
                gradient[a] += total
                if n_scores == 1:
                    continue
                for b in range(a + 1):
                    if work.directions[b, output] != 0:
                        other_slope = work.slopes[card.slope_rows[b]]
                        total = ZERO
                        for i in range(BLOCK):
                            total += own_left[i] * other_slope[i]
                        hessian[a, b] += work.directions[b, output] * total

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
    return loss
