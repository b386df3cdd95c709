"""Ranking the reasons for a letter, as ``_grounds.py`` defines them."""

from collections.abc import Sequence

import numpy as np

from evoxai._core.types import Floats, Labels
from evoxai.rules._reasons._grounds import TIE, LetterReason

_DECIMALS = 9  # as many as TIE has


def leading_reasons(
    reasons: Sequence[LetterReason], values: Floats, held: Floats, missed: Floats, n_reasons: int
) -> Labels:
    """Return the texts of each encoded row's heaviest reasons, with the shape (rank, rows).

    ``held`` and ``missed`` are the rules' weights, with the shape (rules, rows).
    """
    texts = [""]
    weights = np.zeros((len(reasons), values.shape[1]))
    wordings = np.zeros(weights.shape, dtype=np.int32)  # positions in `texts`
    for position, grounds in enumerate(reasons):
        for ground in grounds:
            rule_weights = held if ground.is_held else missed
            weight = rule_weights[ground.rule] * ground.when.membership(values[ground.when.column])
            if not ground.may_oppose:
                weight = np.maximum(weight, 0)
            weights[position] += weight
            is_first = (weight > 0) & (wordings[position] == 0)
            wordings[position, is_first] = len(texts)
            texts.append(ground.text)

    wordings[weights <= TIE] = 0
    order = np.argsort(-weights.round(_DECIMALS), axis=0, kind="stable")[:n_reasons]
    return np.array(texts, dtype=object)[np.take_along_axis(wordings, order, axis=0)]
