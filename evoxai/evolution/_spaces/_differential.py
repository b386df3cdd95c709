"""Crossovers that step along differences between members, as differential evolution does."""

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.evolution._spaces._draws import draw_others
from evoxai.evolution._spaces._rates import Rates
from evoxai.evolution._spaces._scale import Scale
from evoxai.evolution._spaces._variation import Mating

_AXES_LIFETIME = 5  # generations; the axes turn slowly, and finding them is costly


class Differential:
    """Moves some of the first parent's numbers toward the second, and from anyone to the third.

    This is "current-to-pbest/1" with an archive, from Zhang and Sanderson (2009), "JADE: adaptive
    differential evolution with optional external archive". Here selection picks where both
    differences lead, so the search also learns how greedy to be.
    """

    def __init__(self, scale: Scale, rates: Rates) -> None:
        self._scale = scale
        self._rates = rates

    def __call__(self, mating: Mating) -> Floats:
        """Return the children."""
        points = self._scale.to_points(np.concatenate([mating.members, mating.archive]))
        first, second, third = points[mating.parents.T]
        anyone = points[draw_others(mating.parents[:, 2], len(points), mating.rng)]
        sizes, crossover_rates = self._rates.draw(mating.children, mating.rng)
        steps = sizes[:, None] * (second - first + third - anyone)
        return self._scale.move(mating.parent(0), self._keep_part(steps, crossover_rates, mating))

    def _keep_part(self, steps: Floats, crossover_rates: Floats, mating: Mating) -> Floats:
        """Keep each step in some of the numbers only."""
        return np.where(_pick_axes(crossover_rates, steps.shape[1], mating.rng), steps, 0.0)


class RotatedDifferential(Differential):
    """Moves along some of the population's principal axes instead, and so follows a valley.

    From Guo and Yang (2015), "Enhancing differential evolution utilizing eigenvector-based
    crossover operator".
    """

    def __init__(self, scale: Scale, rates: Rates) -> None:
        super().__init__(scale, rates)
        self._n_uses = 0
        self._onto_axes: Floats = np.empty(0)
        self._back_from_axes: Floats = np.empty(0)

    def _keep_part(self, steps: Floats, crossover_rates: Floats, mating: Mating) -> Floats:
        """Keep each step along some of the axes only."""
        if self._n_uses % _AXES_LIFETIME == 0:
            self._find_axes(mating.members)
        self._n_uses += 1
        along_axes = super()._keep_part(steps @ self._onto_axes, crossover_rates, mating)
        return along_axes @ self._back_from_axes

    def _find_axes(self, members: Floats) -> None:
        width = self._scale.width  # Numbers count as shares of their ranges, whatever their units.
        shares = self._scale.to_points(members) / width
        axes = np.linalg.svd(shares - shares.mean(axis=0), full_matrices=False).Vh
        self._onto_axes = (axes / width).T
        self._back_from_axes = axes * width


def _pick_axes(crossover_rates: Floats, n_axes: int, rng: np.random.Generator) -> Booleans:
    """Pick each axis at a child's rate, and always at least one."""
    draws = rng.random((len(crossover_rates), n_axes))
    return draws <= np.maximum(crossover_rates, draws.min(axis=1))[:, None]
