"""How far down a ranking of rows the error rate is proven to be low enough.

This is the sequential probability ratio test (Wald, 1945) of the allowed error rate against a
lower one. At any cut whose true rate is too high, the likelihood ratio is at most a martingale of
mean 1. Ville's inequality (Ville, 1939) then bounds the chance that any such cut passes, so all may
be tried, and the rate need not rise with the cut. docs/decisions.md has the proof.
"""

import math

import numpy as np

from evoxai._core.types import Booleans, Floats

# The test is made sharpest for a cut that keeps this share of the held-out rows.
_EXPECTED_SHARE = 0.75
# The lower error rates to choose from, as shares of the allowed one.
_ERROR_RATIOS = np.linspace(0.01, 0.99, 99)


def lowest_proven(scores: Floats, differs: Booleans, fidelity: float, confidence: float) -> float:
    """Return the lowest score from which on the rows prove the fidelity; infinity if none does."""
    needed = -math.log(1 - confidence)
    gain, loss = _log_likelihood_steps(len(scores), fidelity, needed)

    order = np.argsort(-scores)
    ranked = scores[order]
    log_likelihood_ratio = np.where(differs[order], loss, gain).cumsum()
    is_cut = np.append(ranked[1:] < ranked[:-1], True)  # Equal scores cannot be parted.
    is_proven = is_cut & (log_likelihood_ratio >= needed)
    return float(ranked[is_proven].min(initial=np.inf))


def _log_likelihood_steps(n_rows: int, fidelity: float, needed: float) -> tuple[float, float]:
    """Return what an agreement and a disagreement each add to the log-likelihood ratio.

    The lower error rate is the one that forgives most errors. It depends on the count of rows
    alone, since choosing it by their errors would void the guarantee.
    """
    allowed_rate = 1 - fidelity
    gains = np.log((1 - _ERROR_RATIOS * allowed_rate) / fidelity)
    losses = np.log(_ERROR_RATIOS)
    n_forgiven = (_EXPECTED_SHARE * n_rows * gains - needed) / (gains - losses)
    best = n_forgiven.argmax()
    if n_forgiven[best] > 0:
        return gains[best], losses[best]
    return -np.log(fidelity), -np.inf  # So few rows can only prove it by never differing.
