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
from evoxai.dendritic._kernels import RowBlocks
from evoxai.dendritic._neuron import DendriticModel, DendriticNeuron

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
    label: int
    parameters: Floats
    losses: Floats
    cost: float


def train_neurons(
    data: TrainingSet, settings: NeuronSettings, rng: np.random.Generator, control: SearchControl
) -> tuple[DendriticModel, pd.DataFrame]:
    """Return the model, and its neurons' mean training loss by epoch."""
    is_binary, is_published = data.task.is_binary, settings.is_published
    sample = data if is_published else data.sample(_MAX_ROWS, rng)
    features = FeatureMap.fit(sample, "range" if is_published else "rank")
    # The published rule sums over rows; Adam takes their mean.
    weights = sample.weights if is_published else sample.weights / sample.weights.sum()
    is_of_class = sample.labels == np.arange(len(data.classes))[:, None]
    examples = SoftTargets(features.transform(sample.values, np.float32), is_of_class, weights)
    if not is_published:
        examples = consult_committee(examples, sample, features, rng, control)
    blocks = blocks_by_class(*examples)
    labels = [1] if is_binary and is_published else list(range(len(data.classes)))
    starts = labels * (1 if is_published else settings.n_starts)
    control.expect(len(starts))

    def run(position: int, rng: np.random.Generator) -> _Run | None:
        if position >= len(labels) and control.should_stop():
            return None
        label = starts[position]
        if is_published:
            result = _train_published(blocks[label], settings, rng, control)
        else:
            price = scaled_penalty(settings.size_penalty, sample, label=label)
            result = _train_sparse(blocks[label], settings, price, rng, control)
        control.advance()
        return _Run(label, *result)

    runs = [r for r in control.map(lambda task: run(*task), enumerate(rng.spawn(len(starts)))) if r]
    # Of two classes, either may be the simpler one to describe.
    groups = [runs] if is_binary else [[r for r in runs if r.label == label] for label in labels]
    best = [min(group, key=lambda run: run.cost) for group in groups]
    neurons = tuple(DendriticNeuron.whole(run.label, run.parameters) for run in best)
    steepness = _published.STEEPNESS if is_published else _sparse.STEEPNESS
    losses = pd.concat([pd.Series(run.losses) for run in best], axis=1).mean(axis=1)
    history = (losses / weights.sum()).to_frame("loss").rename_axis("epoch")
    return DendriticModel(data.classes, data.schema, features, neurons, steepness), history


def _train_published(
    blocks: RowBlocks, settings: NeuronSettings, rng: np.random.Generator, control: SearchControl
) -> tuple[Floats, Floats, float]:
    parameters, losses = _published.train_published(
        blocks,
        settings.n_branches or max(2 * blocks.inputs.shape[1], 1),
        settings.epochs or _published.EPOCHS,
        float(settings.learning_rate or _published.RATE),
        rng,
        control.should_stop,
    )
    return parameters, losses, losses[-1]


def _train_sparse(
    blocks: RowBlocks,
    settings: NeuronSettings,
    price: float,
    rng: np.random.Generator,
    control: SearchControl,
) -> tuple[Floats, Floats, float]:
    rate = float(settings.learning_rate or _sparse.RATE)
    training = _sparse.SparseTraining(
        blocks, settings.n_branches or _sparse.N_BRANCHES, price, rate
    )
    parameters, losses = training.sharpen(
        settings.epochs or _sparse.EPOCHS, rng, control.should_stop
    )
    parameters, cost = training.trim(parameters, control.should_stop)
    return parameters, losses, cost
