"""What a card's scores aim at, and the rows on which they are judged."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit, softmax

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Floats
from evoxai._tables import TrainingSet
from evoxai.scorecard._kernels import BLOCK, MANY_CLASSES, NUMBER, TWO_CLASSES, CardRows
from evoxai.scorecard._variables import FARTHEST, Variable

# Probabilities are raised to this power, which spends the rules on the border between classes.
# From 2 to 5 fidelity hardly changes, and a low power strays least from the probabilities.
_SHARPNESS = 2.5
_RARE_SHARE = (
    0.1  # With fewer rows outside the largest class, the risks matter more than the border.
)
_TAIL = 1 / 16  # An error counts less than its square once it nears the span of the middle 95%.
_CERTAIN = 1e-12


@dataclass(frozen=True)
class Target:
    """How scores relate to a training set's target.

    A number is ``centre + spread * score``. Of two classes the second starts at a score of 0, which
    stands for the log-odds ``centre``.
    """

    kind: int
    centre: float = 0.0
    spread: float = 1.0
    sharpness: float = 1.0

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        """Choose the scale."""
        if data.numbers is not None:
            low, centre, high = np.quantile(
                data.numbers, [0.025, 0.5, 0.975], weights=data.weights, method="inverted_cdf"
            )
            others = np.abs(data.numbers[data.numbers != centre] - centre)
            # Where nearly all numbers are the same, the others set the scale.
            spread = max(high - low, 2 * np.median(others)) if len(others) else 0
            return cls(NUMBER, float(centre), float(spread / 4) or 1.0)
        rest = 1 - data.class_totals.max() / data.weights.sum()
        sharpness = 1 + (_SHARPNESS - 1) * min(1, rest / _RARE_SHARE)
        if not data.task.is_binary:
            return cls(MANY_CLASSES, sharpness=sharpness)
        return cls(
            TWO_CLASSES,
            float(logit(np.clip(data.cutoff, _CERTAIN, 1 - _CERTAIN))),
            sharpness=sharpness,
        )

    def aims(self, data: TrainingSet, sharpen: bool) -> Floats:
        """Return what each score should give, with the shape (scores, rows)."""
        if data.numbers is not None:
            return np.clip((data.numbers[None] - self.centre) / self.spread, -FARTHEST, FARTHEST)
        aims = labels = np.eye(len(data.classes))[:, data.labels]
        if data.probabilities is not None and sharpen:
            logs = np.log(np.maximum(data.probabilities, _CERTAIN))
            logs[-1] -= self.centre
            aims = softmax(self.sharpness * logs, axis=0)
            # Some models' answers contradict their probabilities, and answers come first.
            aims = np.where(aims.argmax(axis=0) == data.labels, aims, (aims + labels) / 2)
        elif data.probabilities is not None:
            aims = data.probabilities / data.probabilities.sum(axis=0)
        return aims[1:] if self.kind == TWO_CLASSES else aims

    def rows(self, data: TrainingSet, variables: list[Variable], wanted: Iterable[int]) -> CardRows:
        """Lay out rows for the kernels. Variables that are not wanted stay 0."""
        shape = (len(variables), len(data) + -len(data) % BLOCK)
        values, bins = aligned_zeros(shape, np.float32), aligned_zeros(shape, np.uint8)
        for at in wanted:
            cells = data.values[variables[at].column]
            values[at, : len(data)] = variables[at].scale(cells)
            bins[at, : len(data)] = variables[at].bin(cells)
        weights = pad(data.weights / data.weights.sum())
        return CardRows(values, bins, pad(self.aims(data, sharpen=True)), weights, self.kind, _TAIL)

    def focus(self, data: TrainingSet, n_rows: int, rng: np.random.Generator) -> TrainingSet:
        """Draw rows, the more likely the more they tell, and weigh them to stand for all."""
        if len(data) <= n_rows:
            return data
        aims = self.aims(data, sharpen=False)
        if self.kind == NUMBER:
            interest = 1 + np.minimum(np.abs(aims[0]), _TAIL**-0.5)
        else:
            doubt = (aims * (1 - aims)).sum(axis=0).clip(min=_CERTAIN)
            share = (data.class_totals / data.weights.sum())[data.labels]
            interest = 1 + 3 * np.sqrt(doubt / np.average(doubt, weights=data.weights))
            interest *= np.maximum(1, 1 / (5 * len(data.classes) * share))
        interest *= data.weights
        # Priority sampling (Duffield, Lund and Thorup), which leaves every sum unbiased.
        priority = interest / (1 - rng.random(len(data)))
        last, *drawn = np.argsort(priority)[-n_rows - 1 :]
        sample = data.take(np.array(drawn))
        scale = np.maximum(1, priority[last] / interest[drawn])
        return replace(sample, weights=sample.weights * scale)


def pad(array: Floats) -> Floats:
    """Fill the last axis with zeros, up to whole blocks of rows."""
    widths = [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % BLOCK)]
    return aligned(np.pad(array, widths), np.float32)
