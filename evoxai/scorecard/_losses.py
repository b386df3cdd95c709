"""The losses that a card can minimise, compiled.

Each reads one block's ``work.scores``, fills in its errors, curvatures and shares, and returns the
block's weighted loss. To add one, write such a function and list it in ``LOSSES``.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evoxai._core.fastmath import ONE, ZERO, exp, larger, log, smaller
from evoxai._core.jit import by_number, inline
from evoxai.scorecard._buffers import BLOCK, CardRows, Workspace

Loss: TypeAlias = Callable[[CardRows, int, Workspace], float]

CAUCHY_SCALE = 4.0  # in the target's spreads, so about the span of its middle 95%
_CREDIT_POWER = 0.75  # q of the bounded losses; at 0 they would be the cross-entropy
_LEAST_LOG_ODDS = np.float32(-20)  # Smaller shares would multiply into slow subnormal numbers.


@inline
def cauchy(rows: CardRows, start: int, work: Workspace) -> float:
    """For a number: half the squared error, which levels off beyond ``CAUCHY_SCALE``."""
    weights = rows.weights[start:]
    targets = rows.targets[0, start:]
    total = ZERO
    for i in range(BLOCK):
        miss = work.scores[0, i] - targets[i]
        excess = np.float32(CAUCHY_SCALE**-2) * miss * miss
        if excess < np.float32(0.05):  # Here the series of log(1 + x) is the more precise.
            loss = excess * (ONE - excess * (np.float32(1 / 2) - excess * np.float32(1 / 3)))
        else:
            loss = log(ONE + excess)
        total += weights[i] * loss
        weight = weights[i] / (ONE + excess)
        work.errors[0, i] = weight * miss
        work.curvatures[0, i] = weight
        work.shares[0, i] = ZERO
    return float(total) * CAUCHY_SCALE**2 / 2


@inline
def logistic(rows: CardRows, start: int, work: Workspace) -> float:
    """For two classes: the cross-entropy, with the score as the second's log-odds."""
    weights = rows.weights[start:]
    targets = rows.targets[0, start:]
    total = ZERO
    for i in range(BLOCK):
        score = work.scores[0, i]
        lesser_odds = exp(larger(-abs(score), _LEAST_LOG_ODDS))
        total += weights[i] * (larger(score, ZERO) - targets[i] * score + log(ONE + lesser_odds))
        numerator = ONE if score > ZERO else lesser_odds
        probability = numerator / (ONE + lesser_odds)
        work.errors[0, i] = weights[i] * (probability - targets[i])
        work.curvatures[0, i] = weights[i] * probability
        work.shares[0, i] = probability
    return float(total)


@inline
def softmax(rows: CardRows, start: int, work: Workspace) -> float:
    """For more classes: the cross-entropy, with a score for each."""
    weights = rows.weights[start:]
    n_scores = len(rows.targets)
    highest = work.spare[0]
    norm = work.spare[1]
    for i in range(BLOCK):
        highest[i] = work.scores[0, i]
        norm[i] = ZERO
    for output in range(1, n_scores):
        for i in range(BLOCK):
            highest[i] = larger(highest[i], work.scores[output, i])

    total = ZERO
    for output in range(n_scores):
        targets = rows.targets[output, start:]
        shares = work.shares[output]
        for i in range(BLOCK):
            behind = work.scores[output, i] - highest[i]
            total -= weights[i] * targets[i] * behind
            shares[i] = exp(larger(behind, _LEAST_LOG_ODDS))
            norm[i] += shares[i]
    for i in range(BLOCK):
        total += weights[i] * log(norm[i])
        norm[i] = ONE / norm[i]

    for output in range(n_scores):
        targets = rows.targets[output, start:]
        shares = work.shares[output]
        for i in range(BLOCK):
            shares[i] *= norm[i]
        for i in range(BLOCK):
            work.errors[output, i] = weights[i] * (shares[i] - targets[i])
            work.curvatures[output, i] = weights[i] * shares[i]
    return float(total)


@inline
def _credit(probability: np.float32) -> np.float32:
    """Return ``probability ** 0.75``."""
    root = np.sqrt(probability)
    return root * np.sqrt(root)


@inline
def bounded_logistic(rows: CardRows, start: int, work: Workspace) -> float:
    """For two classes: as ``bounded_softmax``."""
    weights = rows.weights[start:]
    targets = rows.targets[0, start:]
    total = ZERO
    for i in range(BLOCK):
        odds = exp(smaller(larger(work.scores[0, i], _LEAST_LOG_ODDS), -_LEAST_LOG_ODDS))
        first = ONE / (ONE + odds)
        second = odds * first
        credit_of_second = targets[i] * _credit(second)
        credit = (ONE - targets[i]) * _credit(first) + credit_of_second
        total += weights[i] * (ONE - credit)
        work.errors[0, i] = weights[i] * (credit * second - credit_of_second)
        work.curvatures[0, i] = weights[i] * credit * second
        work.shares[0, i] = second
    return float(total) / _CREDIT_POWER


@inline
def bounded_softmax(rows: CardRows, start: int, work: Workspace) -> float:
    """For more classes: ``(1 - p ** q) / q`` in place of ``-log(p)`` (Zhang and Sabuncu, 2018).

    A row that is lost beyond hope then stops pulling, as in a count of wrong answers. The curvature
    is the cross-entropy's, times the row's credit.
    """
    softmax(rows, start, work)
    weights = rows.weights[start:]
    credits = work.spare[0]
    for i in range(BLOCK):
        credits[i] = ZERO
    for output in range(len(rows.targets)):
        targets = rows.targets[output, start:]
        for i in range(BLOCK):
            credit = targets[i] * _credit(work.shares[output, i])
            credits[i] += credit
            work.errors[output, i] = -weights[i] * credit
    for output in range(len(rows.targets)):
        for i in range(BLOCK):
            work.curvatures[output, i] *= credits[i]
            work.errors[output, i] += work.curvatures[output, i]
    total = ZERO
    for i in range(BLOCK):
        total += weights[i] * (ONE - credits[i])
    return float(total) / _CREDIT_POWER


LOSSES: tuple[Loss, ...] = (cauchy, logistic, softmax, bounded_logistic, bounded_softmax)
apply_loss = by_number(LOSSES)
