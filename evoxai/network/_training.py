"""Training one network's weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from evoxai._core.buffers import aligned_zeros
from evoxai._core.draws import new_stream
from evoxai._core.types import Floats, Integers
from evoxai.evolution._gray import from_gray, to_gray
from evoxai.evolution._operators import GENOME_OPERATORS
from evoxai.network._grammar import Layout
from evoxai.network._loss import Batch, Wiring, losses
from evoxai.network._network import ACTIVATIONS, BIAS, OUTPUT
from evoxai.network._weight_ga import BITS_PER_WEIGHT, Population, run_generations
from evoxai.tables._features import FeatureMap
from evoxai.tables._training import TrainingSet

# Weights run from -10 to 10, closer together near zero.
_LEVELS = np.sinh(np.linspace(-3, 3, 2**BITS_PER_WEIGHT)).astype(np.float32)
_LEVELS_BY_CODE = _LEVELS[from_gray(np.arange(len(_LEVELS)))]
_START_PROBABILITIES = GENOME_OPERATORS.start()
_DECAY = 0.08  # per row, on the sum of squared weights
_MAX_BLOCK, _VECTOR = 384, 64  # rows in a block, and in one turn of the widest unrolled loop
_PRODUCTS_PER_CALL = 2e9  # About a tenth of a second, so that a search can stop promptly.


@dataclass(frozen=True, eq=False)
class Rows:
    """Every feature of some rows, blocked for the kernel."""

    inputs: Floats
    labels: Integers
    weights: Floats
    n_rows: int

    @classmethod
    def of(cls, data: TrainingSet, features: FeatureMap) -> Self:
        """Block a training set."""
        n_blocks = math.ceil(len(data) / _MAX_BLOCK)
        n_padded = n_blocks * _VECTOR * math.ceil(len(data) / n_blocks / _VECTOR)

        def block(array: np.ndarray, dtype: type) -> np.ndarray:
            padded = aligned_zeros((*array.shape[:-1], n_padded), dtype)
            padded[..., : len(data)] = array
            return padded.reshape(*array.shape[:-1], n_blocks, -1)

        units = np.vstack([np.ones(len(data), "f4"), features.transform(data.values, np.float32)])
        inputs = block(units, np.float32).swapaxes(0, 1)
        weights = block(data.weights / data.weights.sum(), np.float32)
        return cls(inputs, block(data.labels, np.int32), weights, int(data.sample_size))

    def for_layout(self, layout: Layout) -> Batch:
        """Keep the constant and the features that a network reads."""
        inputs = self.inputs.take([BIAS, *(1 + feature for feature in layout.inputs)], axis=1)
        _, n_inputs, n_rows = inputs.shape
        work = aligned_zeros((n_inputs + len(layout.neurons) + 2, n_rows), np.float32)
        return Batch(inputs, self.labels, self.weights, work[:-1], work[-1])


def wire(layout: Layout) -> Wiring:
    """Flatten a layout for the kernel."""
    kinds = [*ACTIVATIONS, OUTPUT]
    return Wiring(
        np.array([kinds.index(neuron.activation) for neuron in layout.neurons]),
        np.cumsum([0, *(len(neuron.sources) for neuron in layout.neurons)]),
        np.array([source for neuron in layout.neurons for source in neuron.sources]),
        sum(neuron.activation == OUTPUT for neuron in layout.neurons),
    )


class WeightSearch:
    """One run of the weight GA, which can be advanced in stages.

    ``start`` holds inherited weights, and NaN for each connection that has none.
    """

    def __init__(
        self,
        layout: Layout,
        rows: Rows,
        start: Floats,
        population_size: int,
        generations: int,
        rng: np.random.Generator,
    ) -> None:
        self.n_scored = 0
        self._layout = layout
        self._generations = generations
        self._wiring = wire(layout)
        self._batch = rows.for_layout(layout)
        self._decay = _DECAY / rows.n_rows
        work = population_size * rows.n_rows * (layout.n_weights + 15 * len(layout.neurons))
        self._steps_per_call = max(1, int(_PRODUCTS_PER_CALL / work))
        self._population = Population(
            _first_genomes(self._wiring, start, population_size, rng),
            np.full(population_size, np.nan),
            _START_PROBABILITIES.copy(),
            new_stream(rng),
        )

    @property
    def weights(self) -> Floats:
        """The best weights so far."""
        return _LEVELS_BY_CODE[self._population.genomes[self._population.fitness.argmax()]]

    @property
    def objective(self) -> float:
        """Their training loss, with weight decay."""
        return float(-self._population.fitness.max())

    def advance(self, n_steps: int, should_stop: Callable[[], bool]) -> None:
        """Run more generations."""
        problem = (self._wiring, self._batch, _LEVELS_BY_CODE, self._decay)
        for done in range(0, max(n_steps, 1), self._steps_per_call):
            steps = 0 if should_stop() else min(n_steps - done, self._steps_per_call)
            self.n_scored += run_generations(self._population, *problem, steps, self._generations)
            if not steps:
                break

    def loss_on(self, rows: Rows) -> float:
        """Return the best weights' loss on other rows."""
        loss = np.zeros(1)
        losses(self._wiring, rows.for_layout(self._layout), self.weights[None], loss)
        return float(loss[0])


def _first_genomes(wiring: Wiring, start: Floats, size: int, rng: np.random.Generator) -> Integers:
    """Scatter members around the inherited weights, from exact copies to wide of them."""
    fan_in = np.diff(wiring.starts)
    noise = rng.standard_normal((size, len(start))) / np.sqrt(np.repeat(fan_in, fan_in))
    spread = np.linspace(0, 1, size)[:, None]
    weights = np.where(np.isnan(start), noise * (0.3 + 1.2 * spread), start + noise * spread)
    levels = np.searchsorted(_LEVELS, weights.astype(np.float32)).clip(max=len(_LEVELS) - 1)
    return to_gray(levels).astype(np.uint16)
