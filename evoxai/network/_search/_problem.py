"""One table, made ready for the network search."""

from dataclasses import dataclass

import numpy as np

from evoxai._learning import scaled_penalty
from evoxai._model import closeness
from evoxai._tables import Feature, FeatureMap, TrainingSet
from evoxai.network._links import SHORT_TAILS
from evoxai.network._network import OUTPUT, Network, WiredNeuron, count_outputs
from evoxai.network._search._grammar import Grammar
from evoxai.network._search._inputs import simplify_scaling, telling_categories
from evoxai.network._search._matrix import WeightMatrix
from evoxai.network._search._ranking import rank_features
from evoxai.network._search._scoring import HeldOutScorer
from evoxai.network._search._settings import SearchSettings
from evoxai.network._target import TargetScale
from evoxai.network._training import Objective, RowBlocks, block_rows

# Ranking networks takes fewer rows than fitting a model. Either takes time in proportion to them.
_MAX_SEARCH_ROWS = 3_000
_MAX_FINAL_ROWS = 20_000
FEW_CLASSES = 3
_WITHOUT_OUTLIERS = (0.05, 0.95)
_LUCK_PER_ERROR = 4  # for one output. With many, an error is more often for want of weights.


@dataclass(frozen=True)
class Method:
    """How a way of searching treats the rows."""

    is_published: bool
    held_out_share: float  # of the rows
    held_out_part: float  # of a network's estimated loss; the rest is its training objective


class Problem:
    """The rows and the grammar of a search, and the judge of its networks.

    Attributes
    ----------
    training, held_out : RowBlocks
        For the search.
    final : RowBlocks
        For the networks that it ends with.
    gains : ndarray
        The factor by which the search sees each of ``features``.
    penalty : float
        What each weight adds to a loss.
    """

    def __init__(
        self, data: TrainingSet, settings: SearchSettings, method: Method, rng: np.random.Generator
    ) -> None:
        self.data = data
        self._method = method
        self._loss = settings.loss
        n_outputs = count_outputs(data.classes)
        # Each class needs weights of its own, so beyond a few classes each weight costs less.
        self._size_penalty = settings.size_penalty / max(n_outputs / FEW_CLASSES, 1)
        self.penalty = scaled_penalty(self._size_penalty, data)

        final = data.sample(_MAX_FINAL_ROWS, rng)
        self._scale = None
        if final.numbers is not None:
            self._scale = TargetScale.fit(settings.loss, final.numbers, final.weights)
        ranked, doubtful, gains = _offered_features(final, method.is_published)
        self.features = FeatureMap((*ranked, *doubtful))
        self.gains = np.array([gains.get(feature, 1) for feature in ranked + doubtful], np.float32)
        self.grammar = Grammar(
            len(ranked), len(doubtful), n_outputs, settings.activations, method.is_published
        )

        training, held_out = final.sample(_MAX_SEARCH_ROWS, rng).split(method.held_out_share, rng)
        self.final = self._blocks(final)
        self.training = self._blocks(training)
        self.held_out = self._blocks(held_out)
        self._held_out_rows = held_out
        self._scorer = None
        if settings.scorer is not None:
            self._scorer = HeldOutScorer(settings.scorer, held_out)

    def held_out_loss(self, network: WeightMatrix) -> float:
        """Return the loss on the held-out rows."""
        members = network.vector[np.newaxis]
        return float(Objective(network.wiring, self.held_out).score(members)[0])

    def estimate_loss(self, network: WeightMatrix, objective: float) -> float:
        """Estimate a network's loss on new rows, given its objective on the training rows."""
        if self._scorer is not None:
            return -self._scorer(self.plain_network(network))
        return objective + self._method.held_out_part * (self.held_out_loss(network) - objective)

    def revise_loss(self, loss: float, objective: float, final_objective: float) -> float:
        """Revise an estimate after training on the final rows, of which none is held out."""
        if self._scorer is not None:
            return loss
        # More rows leave less to fit by chance.
        optimism = (loss - objective) * self.training.size / self.final.size
        return final_objective + optimism

    def allow_for_noise(self, best: WeightMatrix) -> None:
        """Raise the penalty by the error that remains, since that is what weights fit by chance."""
        rows = self._held_out_rows
        answers = self.plain_network(best).answers(rows.values)
        truth = rows.targets
        if self._scale is not None and self._scale.link is SHORT_TAILS:  # Outliers do not steer it.
            truth = truth.clip(*np.quantile(truth, _WITHOUT_OUTLIERS))
        error = 1.0
        if len(rows) > 1:  # One row has no R².
            error -= closeness(answers, truth, rows.weights, is_numeric=rows.task.is_regression)
        error = min(error, 1)
        # The search picks the luckiest of many networks, which fits more noise than one fit would.
        luck = 1 + _LUCK_PER_ERROR * error / count_outputs(rows.classes)
        self.penalty = luck * scaled_penalty(self._size_penalty, self.data, error)

    def plain_network(self, network: WeightMatrix) -> Network:
        """Build the model, with only the features and the neurons that are in use."""
        is_read = network.connected[:, 1 : network.n_inputs].any(axis=0)
        in_use = network.in_use
        is_kept = np.concatenate([[True], is_read, in_use])
        activations = [*network.activations, *[OUTPUT] * (len(in_use) - network.n_hidden)]
        neurons = []
        for neuron in np.flatnonzero(in_use).tolist():
            sources = np.flatnonzero(network.connected[neuron, is_kept])
            neurons.append(WiredNeuron(activations[neuron], tuple(sources.tolist())))
        features = tuple(self.features.features[at] for at in np.flatnonzero(is_read))
        weights = network.weights.astype(float)
        weights[:, 1 : network.n_inputs] *= self.gains
        return Network(
            self.data.classes,
            self.data.schema,
            FeatureMap(features),
            tuple(neurons),
            weights[network.connected],
            self._scale,
        )

    def _blocks(self, data: TrainingSet) -> RowBlocks:
        features = self.features.transform(data.values, np.float32) * self.gains[:, np.newaxis]
        if self._scale is None or data.numbers is None:
            return block_rows(features, data.labels, self._loss, data)
        return block_rows(features, self._scale.to_targets(data.numbers), self._loss, data)


def _offered_features(
    data: TrainingSet, is_published: bool
) -> tuple[list[Feature], list[Feature], dict[Feature, float]]:
    """Return the features by falling relevance, the doubtful ones, and the gains of a few."""
    features = FeatureMap.fit(data, "standard")
    gains = {}
    if not is_published:
        features = simplify_scaling(features, data)
        gains = telling_categories(features, data)
    ranked_places, doubtful_places = rank_features(data, features)
    ranked = [features.features[at] for at in ranked_places]
    ranked += [feature for feature in gains if feature not in ranked]
    doubtful = [features.features[at] for at in doubtful_places]
    return ranked, [feature for feature in doubtful if feature not in gains], gains
