"""Rare classes, which a neuron's soft synapses tend to blur."""

import numpy as np

from evoxai._core.types import Booleans
from evoxai._tables import TrainingSet

_RARE_SHARE = 0.2  # of an even share of the rows


def is_of_rare_class(data: TrainingSet) -> Booleans:
    """Mark the rows whose class is rare."""
    class_sizes = np.bincount(data.labels)[data.labels]
    return class_sizes < _RARE_SHARE * len(data) / len(data.classes)


def with_rare_classes_repeated(data: TrainingSet) -> TrainingSet:
    """Give each rare class an even share of the ranks, which stretches the inputs where it lives.

    No synapse is steep enough to pick out a narrow band of an evenly scaled input.
    """
    class_sizes = np.bincount(data.labels)
    common_size = len(data) // max(len(data.classes) - 1, 1)
    repeats = np.where(is_of_rare_class(data), common_size // class_sizes[data.labels], 1)
    return data.take(np.repeat(np.arange(len(data)), repeats))
