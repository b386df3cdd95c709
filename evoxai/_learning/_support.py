"""Whether each rule rests on enough of the user's own rows, and matters when read plainly."""

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai._learning._limits import DEFAULT_SUPPORT
from evoxai._tables import TrainingSet
from evoxai.rules._model import Membership, Rules, strength


def are_supported(
    rules: Rules, default: int, data: TrainingSet, membership: Membership, least_support: Floats
) -> Booleans:
    """Tell which crisp rules decide enough real rows, and give one another answer than without.

    The last rule also answers for the default rule, which need only decide a few rows.
    """
    labels = np.array([*(rule.label for rule in rules), default])
    holds = np.ones((len(labels), len(data)), bool)
    for position, rule in enumerate(rules):
        holds[position] = strength(rule, membership) > 0
    holds = holds[:, data.is_real]
    winners = holds.argmax(axis=0)
    holds[winners, np.arange(len(winners))] = False
    runners_up = holds.argmax(axis=0)

    n_decided = np.bincount(winners, data.real_counts[data.is_real], len(labels))
    is_changed = labels[winners] != labels[runners_up]
    n_changed = np.bincount(winners[is_changed], minlength=len(labels))
    is_supported = (n_decided >= least_support[labels]) & (n_changed > 0)
    is_supported = is_supported[: len(rules)]
    is_supported[-1:] &= n_decided[-1] >= min(least_support[default], DEFAULT_SUPPORT)
    return is_supported
