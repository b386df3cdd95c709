"""The price of size, which gives ``size_penalty`` one meaning in every learner."""

import math

from evoxai._tables import TrainingSet

_RARE_SHARE = 0.25  # Below this share, the rows outside the largest class have too little to gain.
# Chance starts to matter below this many rows: at no error, and per unit of error. With these, a
# condition on a column of noise rarely pays at the default penalties.
_SMALL_TABLE, _NOISY_TABLE = 1_000, 40_000


def scaled_penalty(
    size_penalty: float, data: TrainingSet, error: float = 0.0, label: int | None = None
) -> float:
    """Return what one condition, synapse or weight must gain.

    The penalty shrinks where one class dominates, or nothing that serves a rare class would pay.
    It grows with what can be gained by chance: more, the fewer the rows and the higher the
    ``error`` that a good model still makes. With ``label``, the model is for that class against
    the rest.
    """
    shares = data.class_totals / data.weights.sum()
    largest = shares.max() if label is None else max(shares[label], 1 - shares[label])
    rarity = min(1, max(1 - largest, 0) / _RARE_SHARE) if data.task.is_classification else 1
    chance = max(1, (_SMALL_TABLE + _NOISY_TABLE * error) / data.sample_size)
    return size_penalty * math.sqrt(rarity * chance)
