"""What a Newton step says that each candidate condition would gain.

Each score is treated alone, net of what its base and its other rules can already express.
"""

from typing import NamedTuple, Self

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.scorecard._draft import Draft, whiten
from evoxai.scorecard._histograms import CURVATURE, FIRST_MIXED, GRADIENT, LANES, NO_PARTNER
from evoxai.scorecard._openings import Opening

_OVERLAP = 0.003  # Keeps a near copy of a present rule from promising a gain by rounding error.


class Partners(NamedTuple):
    """For each of an opening's outputs, the bases and points that add to the same score."""

    parameters: Integers  # [output, partner]
    whiteners: Floats  # [output, partner, partner]; W.T @ W inverts their Hessian
    # If a rule is replaced: its place among the partners, and its points.
    old_places: Integers | None = None  # [output]
    old_points: Floats | None = None  # [output]

    @classmethod
    def of(cls, draft: Draft, opening: Opening) -> Self:
        """Find the partners in a tuned card."""
        outputs = draft.packed.outputs
        lists = [np.flatnonzero(outputs == output) for output in opening.outputs]
        most = max(map(len, lists))
        parameters = np.full((len(lists), most), NO_PARTNER)
        whiteners = np.zeros((len(lists), most, most))
        for at, own in enumerate(lists):
            parameters[at, : len(own)] = own
            whiteners[at, : len(own), : len(own)] = whiten(draft.hessian[own[:, None], own])
        if opening.replaces is None:
            return cls(parameters, whiteners)
        span = draft.spans[opening.replaces]
        places = (parameters >= span.start).argmax(axis=1)
        return cls(parameters, whiteners, places, draft.parameters[span])

    @property
    def width(self) -> int:
        """How many sums a bin needs."""
        width = FIRST_MIXED + self.parameters.shape[1]
        return width + -width % LANES


class Forecast(NamedTuple):
    """Arrays of the shape (outputs, variables, candidates)."""

    gains: Floats
    points: Floats
    shared: Floats  # the whitened mixed derivatives with the partners, on one more axis


def forecast(
    sums: Floats, truths: Floats, squares: Floats, partners: Partners, ridge: float
) -> Forecast:
    """Take a Newton step for each candidate, given its truth in each bin and the bins' sums."""
    # One product passes on the gradient, whitens the mixed derivatives and, in the place of the
    # curvature, works out the overlap with the rule that is replaced.
    n_outputs, n_partners = partners.parameters.shape
    mixed = slice(FIRST_MIXED, FIRST_MIXED + n_partners)
    projection = np.zeros((n_outputs, partners.width, partners.width), np.float32)
    projection[:, GRADIENT, GRADIENT] = 1
    projection[:, mixed, mixed] = partners.whiteners.transpose(0, 2, 1)
    if partners.old_places is not None:
        old = partners.whiteners[np.arange(n_outputs), :, partners.old_places]
        projection[:, mixed, CURVATURE] = (old[:, None] @ partners.whiteners)[:, 0]
    projected = sums.reshape(n_outputs, -1, partners.width) @ projection
    totals = truths @ projected.reshape(sums.shape)
    gradient = totals[..., GRADIENT]
    shared = totals[..., mixed]

    curvature = (squares @ sums[..., CURVATURE, None])[..., 0]
    novelty = np.maximum(curvature - np.einsum("ovcp,ovcp->ovc", shared, shared), 0)
    novelty += _OVERLAP * curvature + ridge
    points = -gradient / novelty
    twice_gain = -gradient * points

    if partners.old_points is not None:  # The old rule's remaining points are then forced to 0.
        overlap = totals[..., CURVATURE]
        remaining = partners.old_points[:, None, None] - overlap * points
        variance = (old**2).sum(axis=1)[:, None, None] + overlap**2 / novelty
        pull = remaining / variance
        twice_gain -= remaining * pull
        points += pull * overlap / novelty
    return Forecast(twice_gain / 2, points, shared)
