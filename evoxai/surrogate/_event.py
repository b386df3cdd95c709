"""The event: which of two classes is the positive one, and where its probability is cut."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from evoxai._core.types import Labels
from evoxai._learning import Monotone
from evoxai._tables import spelling
from evoxai.surrogate._outputs import Answers, UnusableOutputs, are_probabilities


@dataclass(frozen=True)
class Event:
    """The settings ``positive`` and ``threshold``. Unless named, the second class is positive."""

    positive: Any = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        is_number = isinstance(self.threshold, Real) and np.isfinite(self.threshold)
        if self.threshold is not None and not is_number:
            raise ValueError(f"threshold must be a number, not {self.threshold!r}.")

    @property
    def is_given(self) -> bool:
        """Whether the user set either."""
        return self.positive is not None or self.threshold is not None

    def position_in(self, classes: Labels) -> int:
        """Find the positive class. It may be given as text, as the command does."""
        labels = classes.tolist()
        if len(labels) != 2:
            raise ValueError(f"positive names one of two classes, but the classes are {labels}.")
        if self.positive is None:
            return 1
        for position, label in enumerate(labels):
            if self.positive in (label, str(label), spelling(label)):
                return position
        raise ValueError(f"positive is {self.positive!r}, but the classes are {labels}.")

    def label_in(self, classes: Labels) -> Any:
        """Return the positive class."""
        return classes.tolist()[self.position_in(classes)]

    def cut(self, outputs: np.ndarray, classes: Labels) -> Answers:
        """Answer with the positive class where its probability, or a number, reaches the cut."""
        assert self.threshold is not None
        if len(classes) != 2 or outputs.shape[1:] not in [(), (2,)]:
            raise UnusableOutputs("has more than two classes, so threshold has no meaning")
        if outputs.dtype.kind not in "iuf":
            raise UnusableOutputs("gives no probabilities, which threshold needs")
        if outputs.ndim == 2 and not 0 < self.threshold < 1:
            raise ValueError(f"threshold is a probability between 0 and 1, not {self.threshold!r}.")

        scores = outputs
        positive = self.position_in(classes)
        if outputs.ndim == 1:  # It is the probability of the second class, or any number.
            scores = np.column_stack([1 - outputs, outputs])
            if positive == 0 and not are_probabilities(scores):
                raise UnusableOutputs("gives a number, so positive can only be 1")
        is_event = scores[:, positive] >= self.threshold
        targets = classes[np.where(is_event, positive, 1 - positive)]
        return Answers.of_scores(targets, scores, classes)


def reversed_signs(monotone: Monotone) -> Monotone:
    """Return the same constraint, said of the other class."""
    if not isinstance(monotone, Mapping):
        return monotone
    return {name: -sign for name, sign in monotone.items()}
