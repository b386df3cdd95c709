"""One pipeline of a comparison, before it is fitted."""

from enum import Enum, auto
from typing import Any, NamedTuple

from sklearn.base import is_classifier, is_regressor

from evoxai.experiments._sizes import Sizer


class Role(Enum):
    """What a pipeline learns from, and which others share its fit."""

    BLACK_BOX = auto()  # learns the labels, and is then imitated
    SURROGATE = auto()  # learns the black box's answers
    ON_LABELS = auto()  # learns the labels, alone
    NEURON = auto()  # one of the views of a single dendritic neuron


class Entry(NamedTuple):
    """A pipeline, built in or the user's, with its unfitted model.

    ``size`` is the limit on conditions that the model was given, if any.
    """

    name: str
    model: Any
    role: Role = Role.ON_LABELS
    sizer: Sizer | None = None
    size: int | None = None

    def suits(self, is_numeric: bool) -> bool:
        """Tell whether the model can learn a number, or classes."""
        if not hasattr(self.model, "__sklearn_tags__"):
            return True  # It does not say what it predicts, as a function cannot.
        if is_numeric:
            return not is_classifier(self.model)
        return not is_regressor(self.model)
