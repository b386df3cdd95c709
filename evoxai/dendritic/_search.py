"""Training a neuron for each class that needs one, from several starts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai._learning import scaled_penalty
from evoxai._tables import FeatureMap, TrainingSet
from evoxai.dendritic import _published, _sparse
from evoxai.dendritic._blocks import blocks_by_class
from evoxai.dendritic._committee import SoftTargets, consult_committee
from evoxai.dendritic._neuron import DendriticModel, DendriticNeuron
from evoxai.dendritic._rarity import with_rare_classes_repeated

_MAX_ROWS = 8_192  # Training visits each of these many times; more would be seen too rarely.


@dataclass(frozen=True)
class NeuronSettings:
    """How to train. ``None`` stands for the method's own default."""

    is_published: bool
    n_branches: int | None
    epochs: int | None
    learning_rate: float | None
    n_starts: int
    size_penalty: float


class _Run(NamedTuple):
    """A trained neuron, its loss at each epoch, and its final loss with any penalty."""

    neuron: DendriticNeuron
    losses: Floats
    cost: float


def train_neurons(
    data: TrainingSet, settings: NeuronSettings, rng: np.random.Generator, control: SearchControl
) -> tuple[DendriticModel, pd.DataFrame]:
    """Return the model, and its neurons' mean training loss by epoch."""
    if settings.is_published:
        return _train_as_published(data, settings, rng, control)
    return _train_sparsely(data.sample(_MAX_ROWS, rng), settings, rng, control)


def _train_as_published(
    data: TrainingSet, settings: NeuronSettings, rng: np.random.Generator, control: SearchControl
) -> tuple[DendriticModel, pd.DataFrame]:
    """Train from one start, on the loss summed over the rows."""
    features = FeatureMap.fit(data, "range")
    blocks = blocks_by_class(*_examples(data, features, data.weights))
    labels = [1] if data.task.is_binary else list(range(len(data.classes)))
    generators = rng.spawn(len(labels))
    control.expect(len(labels))

    def train(at: int) -> _Run:
        parameters, losses = _published.train_published(
            blocks[labels[at]],
            settings.n_branches or max(2 * len(features), 1),
            settings.epochs or _published.EPOCHS,
            float(settings.learning_rate or _published.RATE),
            generators[at],
            control.should_stop,
        )
        control.advance()
        return _Run(DendriticNeuron.whole(labels[at], parameters), losses, losses[-1])

    runs = control.map(train, range(len(labels)))
    neurons = tuple(run.neuron for run in runs)
    model = DendriticModel(data.classes, data.schema, features, neurons, _published.STEEPNESS)
    return model, _history(runs, data.weights.sum())


def _train_sparsely(
    data: TrainingSet, settings: NeuronSettings, rng: np.random.Generator, control: SearchControl
) -> tuple[DendriticModel, pd.DataFrame]:
    """Train from several starts for each class, on the mean loss, and keep the best."""
    features = FeatureMap.fit(with_rare_classes_repeated(data), "rank")
    real = _examples(data, features, data.weights / data.weights.sum())
    blocks = blocks_by_class(*consult_committee(real, data, features, rng, control))
    n_classes = len(data.classes)
    generators = rng.spawn(n_classes * settings.n_starts)
    control.expect(len(generators))

    def train(start: int) -> _Run | None:
        if start >= n_classes and control.should_stop():  # Every class needs one start.
            return None
        label = start % n_classes
        training = _sparse.SparseTraining(
            blocks[label],
            settings.n_branches or _sparse.N_BRANCHES,
            scaled_penalty(settings.size_penalty, data, label=label),
            float(settings.learning_rate or _sparse.RATE),
        )
        epochs = settings.epochs or _sparse.EPOCHS
        parameters, losses = training.sharpen(epochs, generators[start], control.should_stop)
        parameters, cost = training.trim(parameters, control.should_stop)
        control.advance()
        return _Run(DendriticNeuron.whole(label, parameters), losses, cost)

    runs = [run for run in control.map(train, range(len(generators))) if run is not None]
    if data.task.is_binary:  # Either class may be the simpler one to describe.
        best = [_cheapest(runs)]
    else:
        best = [_cheapest(runs, label) for label in range(n_classes)]
    neurons = tuple(run.neuron for run in best)
    model = DendriticModel(data.classes, data.schema, features, neurons, _sparse.STEEPNESS)
    return model, _history(best, real.weights.sum())


def _examples(data: TrainingSet, features: FeatureMap, weights: Floats) -> SoftTargets:
    is_of_class = data.labels == np.arange(len(data.classes))[:, None]
    return SoftTargets(features.transform(data.values, np.float32), is_of_class, weights)


def _cheapest(runs: list[_Run], label: int | None = None) -> _Run:
    if label is not None:
        runs = [run for run in runs if run.neuron.label == label]
    return min(runs, key=lambda run: run.cost)


def _history(runs: list[_Run], total_weight: float) -> pd.DataFrame:
    losses = pd.concat([pd.Series(run.losses) for run in runs], axis=1).mean(axis=1)
    return (losses / total_weight).to_frame("loss").rename_axis("epoch")
