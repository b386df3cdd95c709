"""Training one network's weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoxai._core.draws import new_stream
from evoxai._core.types import Floats, Integers
from evoxai.evolution._engine import GENOME_OPERATORS, adapt, draw_operators, selection_wheels
from evoxai.network._arrays import new_workspace, wire
from evoxai.network._descent import descend, new_memory
from evoxai.network._grammar import Layout
from evoxai.network._kernels import RowBlocks
from evoxai.network._weight_ga import decode_unscored, encode, levels_by_code, next_generation

_START_PROBABILITIES = GENOME_OPERATORS.start()
_PRODUCTS_PER_CALL = 5e8  # About a tenth of a second, so that a search can stop promptly.
_LEAST_GAIN = 1e-4  # A generation with gradient steps that gains less has found its minimum.


@dataclass(frozen=True)
class WeightSettings:
    """The weight GA's budget and coding. ``n_gradients`` is per generation, and may be 0."""

    population_size: int
    generations: int
    n_gradients: int
    n_bits: int


class WeightSearch:
    """One run of the weight GA, which can be advanced in stages. Fitness is minus the objective.

    ``start`` holds inherited weights, and NaN for each connection that has none. ``decay`` is the
    price of the sum of squared weights, which all rows share.
    """

    def __init__(
        self,
        layout: Layout,
        rows: RowBlocks,
        decay: float,
        start: Floats,
        settings: WeightSettings,
        rng: np.random.Generator,
    ) -> None:
        self.n_scored = 0
        self._settings = settings
        self._decay = decay / rows.size
        self._wiring = wiring = wire(layout)
        self._memory = new_memory(layout.n_weights)
        self._problem = (wiring, rows, new_workspace(wiring, rows), self._memory)
        # A call's first gradient makes no step, so very short calls would waste their work.
        self._gradients_per_call = max(5, int(_PRODUCTS_PER_CALL / rows.targets.size / layout.work))
        self._levels = levels_by_code(settings.n_bits)
        self._probabilities = _START_PROBABILITIES.copy()
        self._stream = new_stream(rng)
        first = _scatter(start, np.diff(wiring.starts), settings.population_size, rng)
        self._genomes, self._fitness = encode(first, settings.n_bits), np.full(len(first), np.nan)
        self._chosen = np.empty((len(first) - 1, len(self._probabilities)), np.int64)
        self._decoded = np.empty(first.shape, np.float32)
        self._score_new()

    @property
    def weights(self) -> Floats:
        """The best weights so far."""
        return self._levels[self._genomes[self._fitness.argmax()]]

    @property
    def objective(self) -> float:
        """Their training loss, with weight decay."""
        return float(-self._fitness.max())

    def advance(self, n_steps: int, should_stop: Callable[[], bool]) -> None:
        """Run more generations, or fewer if gradient steps have stopped gaining.

        A few steps are taken even if time is up, or a first network would have random weights.
        """
        for _ in range(n_steps):
            self._breed()
            gain = self._mutate_by_gradient(should_stop) if self._settings.n_gradients else np.inf
            if gain < _LEAST_GAIN or should_stop():
                return

    def loss_on(self, rows: RowBlocks, gains: tuple[float, ...] = (1.0,)) -> float:
        """Return the best weights' loss without decay, at the best of some gains on the outputs."""
        wiring, losses = self._wiring, np.empty(len(gains))
        members = np.tile(self.weights, (len(gains), 1))
        members[:, wiring.starts[-1 - wiring.n_outputs] :] *= np.array(gains)[:, None]
        descend(wiring, rows, new_workspace(wiring, rows), self._memory, members, 0.0, 0, losses)
        return float(losses.min())

    def _breed(self) -> None:
        fitness, chosen, settings = self._fitness, self._chosen, self._settings
        draw_operators(self._probabilities, self._stream, chosen)
        wheels = selection_wheels(fitness)
        next_generation(self._genomes, fitness, wheels, chosen, settings.n_bits, self._stream)
        self._score_new()
        adapt(self._probabilities, chosen, fitness[1:], settings.generations)

    def _score_new(self) -> None:
        count = decode_unscored(self._genomes, self._fitness, self._levels, self._decoded)
        losses = np.empty(count)
        descend(*self._problem, self._decoded[:count], self._decay, 0, losses)
        self._fitness[np.isnan(self._fitness)] = -losses
        self.n_scored += count

    def _mutate_by_gradient(self, should_stop: Callable[[], bool]) -> float:
        """Put a copy of the best member, after gradient steps, in place of the worst.

        This mutation takes no part in the self-configuration, which ignores cost: it would soon
        give every child the same steps. Return what it gained.
        """
        weights, before, loss = self.weights[None], self.objective, np.empty(1)
        n_left = self._settings.n_gradients
        while n_left:
            count = min(n_left, self._gradients_per_call)
            descend(*self._problem, weights, self._decay, count, loss)
            self.n_scored += count
            n_left = 0 if should_stop() else n_left - count
        worst = self._fitness.argmin()
        self._genomes[worst] = encode(weights[0], self._settings.n_bits)
        self._fitness[worst] = np.nan
        self._score_new()
        return before - self.objective


def _scatter(start: Floats, fan_in: Integers, size: int, rng: np.random.Generator) -> Floats:
    """Scatter members around the inherited weights, from exact copies to wide of them."""
    noise = rng.standard_normal((size, len(start))) / np.sqrt(np.repeat(fan_in, fan_in))
    spread = np.arange(size)[:, None] / (size - 1)
    return np.where(np.isnan(start), noise * (0.3 + 1.2 * spread), start + noise * spread)
