"""The step and the crossover rate of a differential crossover, learnt from its successes.

From Tanabe and Fukunaga (2014), "Improving the search performance of SHADE using linear population
size reduction".
"""

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai.evolution._spaces._draws import draw_below

_MEMORY_SIZE = 6  # generations whose successes are remembered
_FIRST_RATE = 0.5
_SPREAD = 0.1  # of a child's rates around the remembered ones


class Rates:
    """Draws each child's two rates around those that made good children in recent generations."""

    def __init__(self, operator: str) -> None:
        self._step_key = f"rate:{operator}_step"
        self._crossover_key = f"rate:{operator}_crossover"
        self._steps = np.full(_MEMORY_SIZE, _FIRST_RATE)
        self._crossover_rates = np.full(_MEMORY_SIZE, _FIRST_RATE)
        self._oldest = 0
        self._on_trial: tuple[Integers, Floats, Floats] | None = None

    def draw(self, children: Integers, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return a step in (0, 1] and a crossover rate in [0, 1] for each of these children."""
        remembered = draw_below(_MEMORY_SIZE, len(children), rng)
        # The steps follow a Cauchy distribution, cut off at 0 and drawn by its quantiles.
        centres = self._steps[remembered]
        angle_of_zero = np.arctan(-centres / _SPREAD)
        angles = angle_of_zero + rng.random(len(children)) * (np.pi / 2 - angle_of_zero)
        steps = np.minimum(centres + _SPREAD * np.tan(angles), 1)

        scattered = self._crossover_rates[remembered] + rng.normal(0, _SPREAD, len(children))
        crossover_rates = np.minimum(np.maximum(scattered, 0), 1)
        self._on_trial = (children, steps, crossover_rates)
        return steps, crossover_rates

    def learn(self, gains: Floats) -> None:
        """Remember the last rates drawn, weighted by what each child of the generation gained."""
        if self._on_trial is None:
            return
        children, steps, crossover_rates = self._on_trial
        self._on_trial = None
        weights = gains[children]
        if np.count_nonzero(weights):
            self._steps[self._oldest] = _lehmer_mean(steps, weights)
            self._crossover_rates[self._oldest] = _lehmer_mean(crossover_rates, weights)
            self._oldest = (self._oldest + 1) % _MEMORY_SIZE

    def label(self) -> dict[str, float]:
        """Return the mean of each remembered rate, under its column in the history."""
        return {
            self._step_key: sum(self._steps.tolist()) / _MEMORY_SIZE,
            self._crossover_key: sum(self._crossover_rates.tolist()) / _MEMORY_SIZE,
        }

    def restore(self, labelled: dict[str, float]) -> None:
        """Start from what an earlier search had learnt, if it had this operator."""
        self._steps[:] = labelled.get(self._step_key, _FIRST_RATE)
        self._crossover_rates[:] = labelled.get(self._crossover_key, _FIRST_RATE)


def _lehmer_mean(values: Floats, weights: Floats) -> float:
    """Return a mean that leans to the large values, since small ones succeed by doing little."""
    total = weights @ values
    if total == 0:
        return 0.0
    return float(weights @ values**2 / total)
