"""One table, made ready for the network search."""

from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning import scaled_penalty
from evoxai._tables import FeatureMap, TrainingSet
from evoxai.network._arrays import block_rows
from evoxai.network._grammar import Grammar, Layout
from evoxai.network._kernels import RowBlocks
from evoxai.network._methods import SearchSettings
from evoxai.network._network import Network, count_outputs
from evoxai.network._ranking import rank_features
from evoxai.network._target import TargetScale

# Ranking trees takes fewer rows than fitting a model. Either takes time in proportion to them.
_MAX_SEARCH_ROWS = 3_000
_MAX_FINAL_ROWS = 20_000
_HELD_OUT_SHARE = 0.3  # Fewer would rank the trees by luck; more would starve their training.


class Split(NamedTuple):
    """Rows to train on, and others to judge by."""

    training: RowBlocks
    held_out: RowBlocks


class Problem:
    """The rows and the grammar of a search.

    Attributes
    ----------
    splits : list of Split
        For the trees. A small table gets several, because one would pick lucky networks.
    final : RowBlocks
        For the finalists.
    decays : list of float
        Like any price of size, they are lower where a class is rare and higher on small tables.
    """

    def __init__(
        self, data: TrainingSet, settings: SearchSettings, rng: np.random.Generator
    ) -> None:
        self._classes, self._schema = data.classes, data.schema
        self.decays = [scaled_penalty(decay, data) for decay in settings.decays]
        final = data.sample(_MAX_FINAL_ROWS, rng)
        self._scale = None if final.numbers is None else TargetScale.fit(final.numbers)
        features = FeatureMap.fit(final, "standard")
        ranked, doubtful = rank_features(final, features)
        self._features = FeatureMap(tuple(features.features[at] for at in ranked + doubtful))
        n_outputs = count_outputs(data.classes)
        self.grammar = Grammar(len(ranked), len(doubtful), n_outputs, settings.is_published)
        self.final = self._blocks(final)
        sample = final.sample(_MAX_SEARCH_ROWS, rng)
        n_splits = np.clip(_MAX_SEARCH_ROWS // len(sample), 1, settings.max_splits)
        self.splits = [
            Split(*map(self._blocks, sample.split(_HELD_OUT_SHARE, rng))) for _ in range(n_splits)
        ]

    def network(self, layout: Layout, weights: Floats) -> Network:
        """Build the plain model."""
        inputs = FeatureMap(tuple(self._features.features[at] for at in layout.inputs))
        return Network(
            self._classes, self._schema, inputs, layout.neurons, weights.astype(float), self._scale
        )

    def _blocks(self, data: TrainingSet) -> RowBlocks:
        inputs = self._features.transform(data.values, np.float32)
        if self._scale is None or data.numbers is None:
            return block_rows(inputs, data.labels, data)
        return block_rows(inputs, self._scale.to_levels(data.numbers), data)
