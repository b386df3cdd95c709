"""The choice of one card among the best of each size."""

from collections.abc import Mapping

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning import LEAST_RECALL, large_classes
from evoxai._tables import TrainingSet
from evoxai.rules import Scorecard
from evoxai.scorecard._penalties import LOSS_PER_ERROR, chance_gain


def cost_of(card: Scorecard, loss: float, data: TrainingSet, penalty: float) -> float:
    """Add the penalty of a card's size or, if that is more, what its conditions gain by chance."""
    chance = chance_gain(data)
    if data.task.is_classification:
        return loss + max(penalty, chance) * card.n_conditions
    return max(loss + penalty * card.n_conditions, loss * np.exp(2 * chance * card.n_conditions))


def choose(
    losses: Mapping[Scorecard, float], costs: Mapping[Scorecard, float], data: TrainingSet
) -> Scorecard:
    """Return the best value for its size, among those that give up on no large class.

    The smallest card comes first in both mappings.
    """
    cards = list(costs)
    if data.task.is_regression:
        return min(cards, key=costs.__getitem__)
    if not data.is_imitation:
        # Labels may be noise, which a card that is worse value than none at all has only fitted.
        cards = [card for card in cards if costs[card] <= costs[cards[0]]]
    caught = np.array([_caught_by_class(card, data) for card in cards])
    is_given_up = large_classes(data) & (caught < LEAST_RECALL * caught.max(axis=0))

    values = np.array([costs[card] for card in cards])
    if data.is_imitation:  # A model's answers are exact, so agreement with them can have a say.
        errors = 1 - caught.sum(axis=1) / data.class_totals.sum()
        values += (LOSS_PER_ERROR * errors - [losses[card] for card in cards]) / 2
    return cards[np.lexsort([values, is_given_up.sum(axis=1)])[0]]


def _caught_by_class(card: Scorecard, data: TrainingSet) -> Floats:
    """Return the weight of each class's rows that a card gets right."""
    is_right = card.answers(data.values) == data.targets
    caught = np.where(is_right, data.weights, 0)
    return np.bincount(data.labels, caught, len(data.classes)).astype(float)
