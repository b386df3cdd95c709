"""The arrays that the kernels read and write."""

from typing import NamedTuple

import numpy as np

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Floats, Integers

BLOCK = 512  # rows at a time, so that a block's derivatives stay in the cache
FIRST_RULE = 1  # among the rows of the slopes
SUMS_AT_ONCE = 4  # entries of the Hessian, which then share their loads


class CardRows(NamedTuple):
    """Training rows in whole blocks. The weights sum to 1, and are 0 for the padding."""

    values: Floats  # [variable, row], scaled
    bins: Integers  # [variable, row]
    targets: Floats  # [score, row]
    weights: Floats  # [row]
    real_counts: Floats  # [row]: how many of the user's own rows it stands for
    kept: Floats  # [rule, row]: the truths of the rules that the user keeps, which come first
    loss: int  # a position in LOSSES


class PackedCard(NamedTuple):
    """A card's structure.

    Its parameters form one vector: each score's base, each rule's points, then each ramp's two
    knots. The scores are linear in the bases and points.
    """

    rules: Integers  # [condition]: the rule that it belongs to
    variables: Integers  # [condition]
    bins: Integers  # [condition]: a bit for each bin in which it holds; 0 for a ramp
    outputs: Integers  # [base or points]: the score that it adds to
    slope_rows: Integers  # [parameter]: its row among the workspace's slopes
    n_rules: int


class Workspace(NamedTuple):
    """What is worked out for one block of rows."""

    # A row of ones, each rule's truth, then for each knot the derivative of its rule's truth.
    slopes: Floats
    directions: Floats  # [parameter, score]: how far each score moves, per unit of the slope
    scores: Floats  # [score, row]
    # The loss's first derivative by score k is errors[k]. Its second derivative by scores k and l
    # is curvatures[k] * (1 - shares[l]) if they are the same, and else -curvatures[k] * shares[l].
    errors: Floats
    curvatures: Floats
    shares: Floats
    products: Floats  # [parameter, row]: room for a factor of the Hessian
    spare: Floats  # two more rows of room


def make_workspace(n_scores: int, n_parameters: int) -> Workspace:
    """Allocate room for cards of up to so many parameters."""

    def rows(count: int) -> Floats:
        return aligned_zeros((count, BLOCK), np.float32)

    return Workspace(
        slopes=rows(n_parameters + 1),
        directions=np.zeros((n_parameters, n_scores), np.float32),
        scores=rows(n_scores),
        errors=rows(n_scores),
        curvatures=rows(n_scores),
        shares=rows(n_scores),
        products=rows(n_parameters + SUMS_AT_ONCE),
        spare=rows(2),
    )


def pad(array: Floats) -> Floats:
    """Fill the last axis with zeros, up to whole blocks of rows."""
    widths = [(0, 0)] * array.ndim
    widths[-1] = (0, -array.shape[-1] % BLOCK)
    return aligned(np.pad(array, widths), np.float32)
