"""The penalty for size, which gives ``size_penalty`` one meaning in every learner."""

import math

from evoxai._tables import TrainingSet

_RARE_SHARE = 0.25  # Below this share, the rows outside the largest class have too little to gain.
# Chance starts to matter below this many rows: at no error, and per unit of error. With these, a
# condition on a column of noise rarely pays at the default penalties.
_SMALL_TABLE = 1_000
_NOISY_TABLE = 40_000


def scaled_penalty(
    size_penalty: float, data: TrainingSet, error: float = 0.0, label: int | None = None
) -> float:
    """Return what one condition, synapse or weight must gain.

    The penalty shrinks where one class dominates, or nothing that serves a rare class would pay.
    It grows with what can be gained by chance: more, the fewer the rows and the higher the
    ``error`` that a good model still makes. With ``label``, the model is for that class against
    the rest.
    """
    rarity = 1.0
    if data.task.is_classification:
        rarity = min(1, _minority_share(data, label) / _RARE_SHARE)
    chance = max(1, (_SMALL_TABLE + _NOISY_TABLE * error) / data.sample_size)
    return size_penalty * math.sqrt(rarity * chance)


def final_penalty(size_penalty: float, data: TrainingSet, error: float) -> float:
    """Return the penalty for a final choice, where unequal weights count as fewer rows.

    With balanced classes, a rule can fit a few rare events by chance, however many the other rows.
    """
    if data.is_imitation:
        return scaled_penalty(size_penalty, data, error)
    return scaled_penalty(size_penalty, data, error * data.sample_size / data.effective_size)


def _minority_share(data: TrainingSet, label: int | None) -> float:
    shares = data.class_totals / data.weights.sum()
    largest = shares.max()
    if label is not None:
        largest = max(shares[label], 1 - shares[label])
    return max(1 - largest, 0)
