"""The conditions that a scan tries on each variable."""

from functools import cache
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.scorecard._draft import DraftCondition
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._variables import FIRST_FILLED, MISSING, BinnedVariable

_RAMP_WIDTHS = {2: 1, 5: 2, 9: 3}  # in bins, each with the stride between such ramps
_FEW_BINS = 8  # With fewer, a ramp may also join two neighbours.


class _Group(NamedTuple):
    """Some candidates on one variable."""

    truths: Floats  # [candidate, bin]
    directions: Floats  # [candidate]
    knots: Floats  # [candidate, 2]; empty for crisp conditions


class Candidates:
    """Every variable's candidates, in arrays of the shape (variables, candidates, ...).

    For categories, bins stand for places in an order that each scan chooses anew. A candidate that
    only fills up the arrays has an infinite penalty.
    """

    def __init__(self, problem: Problem) -> None:
        variables = problem.variables
        groups = [_candidates_on(variable) for variable in variables]
        self.n_bins = max(variable.n_bins for variable in variables)
        shape = (len(variables), max(len(group.truths) for group in groups))
        self.truths = np.zeros((*shape, self.n_bins), np.float32)
        self.directions = np.zeros(shape, np.int8)
        self.penalties = np.full(shape, np.inf, np.float32)
        self.is_category = np.zeros((len(variables), self.n_bins), bool)
        for at, (variable, group) in enumerate(zip(variables, groups, strict=True)):
            count = len(group.truths)
            self.truths[at, :count, : variable.n_bins] = group.truths
            self.directions[at, :count] = group.directions
            self.is_category[at, FIRST_FILLED : variable.n_bins] = variable.is_category
            by_length = problem.list_penalties.get(at, np.zeros(self.n_bins))
            self.penalties[at, :count] = by_length[group.truths.sum(axis=1).astype(int)]
        self.holds = (self.truths >= 0.5).astype(np.float32)
        self.squares = self.truths**2
        # The sign that a monotone variable demands of the points, or 0.
        self.signs = self.directions * np.array([[v.direction] for v in variables], np.int8)
        self._rows = problem.rows
        self._knots = [group.knots for group in groups]

    def condition(self, variable: int, candidate: int, order: Integers) -> DraftCondition:
        """Return a candidate, given the bin at each place of the scan's order."""
        direction = int(self.directions[variable, candidate])
        knots = self._knots[variable]
        if candidate < len(knots):
            return DraftCondition(variable, direction, knots=tuple(knots[candidate].tolist()))
        bins = order[np.flatnonzero(self.truths[variable, candidate])]
        return DraftCondition(variable, direction, int((1 << bins).sum()))

    def halving(self, variable: int) -> DraftCondition:
        """Return the candidate that cuts the rows most sharply into two halves."""
        weights = np.bincount(self._rows.bins[variable], self._rows.weights, self.n_bins)
        variances = self.squares[variable] @ weights - (self.truths[variable] @ weights) ** 2
        return self.condition(variable, int(variances.argmax()), np.arange(self.n_bins))

    def nearest(self, variable: int, truth: Floats) -> DraftCondition:
        """Return the candidate that comes nearest to having a truth on each row."""
        bins = self._rows.bins[variable]
        weights = np.bincount(bins, self._rows.weights, self.n_bins)
        true_weights = np.bincount(bins, self._rows.weights * truth, self.n_bins)
        order = self.order(np.array(variable), true_weights / np.maximum(weights, 1e-12))
        # The squared distance, but for a part that is the same for all candidates.
        distances = self.squares[variable] @ weights[order]
        distances -= 2 * self.truths[variable] @ true_weights[order]
        distances[np.isinf(self.penalties[variable])] = np.inf
        return self.condition(variable, int(distances.argmin()), order)

    def order(self, variables: Integers, keys: Floats) -> Integers:
        """Sort the bins of categories by their keys, and leave all other bins in their places."""
        keys = np.where(self.is_category[variables], keys, np.inf)
        keys[..., MISSING] = -np.inf
        return keys.argsort(axis=-1, kind="stable")


def _candidates_on(variable: BinnedVariable) -> _Group:
    group = _ramps(variable) if variable.is_fuzzy else _steps(variable)
    if not variable.has_missing:
        return group
    is_missing = np.arange(variable.n_bins) == MISSING
    truths = np.vstack([group.truths, is_missing, ~is_missing]).astype(np.float32)
    return _Group(truths, np.append(group.directions, [0, 0]), group.knots)


def _ramps(variable: BinnedVariable) -> _Group:
    knots = variable.bin_means[_ramp_ends(len(variable.bin_means))]
    zero_at, one_at = knots.T
    degrees = (variable.bin_means - zero_at[:, None]) / (one_at - zero_at)[:, None]
    truths = np.zeros((len(knots), variable.n_bins), np.float32)
    truths[:, FIRST_FILLED:] = degrees.clip(0, 1)
    return _Group(truths, np.sign(one_at - zero_at), knots)


def _steps(variable: BinnedVariable) -> _Group:
    n_cuts = len(variable.grid)
    is_above = np.arange(n_cuts + 1) > np.arange(n_cuts)[:, None]
    truths = np.zeros((2 * n_cuts, variable.n_bins), np.float32)
    truths[:, FIRST_FILLED:] = np.vstack([is_above, ~is_above])
    directions = np.repeat([1.0, -1.0], n_cuts)
    if variable.is_category:
        directions[:] = 0
    return _Group(truths, directions, np.empty((0, 2)))


@cache
def _ramp_ends(n_bins: int) -> Integers:
    """Return pairs of bins for narrow, wider and full ramps, rising and falling."""
    last = n_bins - 1
    widths = dict(_RAMP_WIDTHS)
    if n_bins < _FEW_BINS:
        widths[1] = 1
    rising = {(0, last)}
    for width, stride in widths.items():
        for start in range(0, last, stride):
            rising.add((start, min(start + width, last)))
    pairs = np.array(sorted(rising))
    return np.vstack([pairs, pairs[:, ::-1]])
