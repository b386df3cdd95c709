"""One figure by which rules of different kinds can be ranked, also on a rare event."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Floats, Labels, Table
from evoxai._model import closeness
from evoxai.surrogate._outputs import Answers


def measure_skill(rules: Any, X: Table, answers: Answers) -> float:
    """Say how far rules are ahead of a guess at a black box's answers: 0 not at all, 1 fully.

    For a number it is R². For classes it is Cohen's kappa, averaged with the squared correlation
    of the probabilities if those are known. Fidelity would not do: rules that never flag a rare
    event agree with the black box on nearly every row.
    """
    own = rules.predict(X)
    if rules.task.is_regression:
        return closeness(own, answers.targets, is_numeric=True)
    kappa = _kappa(own, answers.targets)
    if answers.probabilities is None:
        return kappa
    wanted = answers.probabilities.reindex(columns=rules.classes, fill_value=0).to_numpy(float)
    return (kappa + _squared_correlation(rules.predict_proba(X), wanted)) / 2


def _kappa(own: Labels, wanted: Labels) -> float:
    """Return the agreement beyond chance (Cohen, 1960); 0 if there is only one answer."""
    own_shares = pd.Series(own).value_counts(normalize=True)
    wanted_shares = pd.Series(wanted).value_counts(normalize=True)
    chance = own_shares.mul(wanted_shares, fill_value=0).sum()
    if chance == 1:
        return 0.0
    return float((np.mean(own == wanted) - chance) / (1 - chance))


def _squared_correlation(own: Floats, wanted: Floats) -> float:
    """Pool the classes, each about its own mean. Probabilities that run the wrong way give 0."""
    own = own - own.mean(axis=0)
    wanted = wanted - wanted.mean(axis=0)
    covariance = (own * wanted).sum()
    if covariance <= 0:
        return 0.0
    return float(covariance**2 / ((own**2).sum() * (wanted**2).sum()))
