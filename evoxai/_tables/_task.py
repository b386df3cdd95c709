"""The kind of target that a model predicts."""

from collections.abc import Sized
from enum import Enum


class Task(Enum):
    """A number, one of two classes, or one of any other count of classes."""

    REGRESSION = "regression"
    BINARY = "binary"
    MULTICLASS = "multiclass"

    @classmethod
    def of(cls, classes: Sized) -> "Task":
        """Return the task of a target with these classes. A number has none."""
        if len(classes) == 0:
            return cls.REGRESSION
        if len(classes) == 2:
            return cls.BINARY
        return cls.MULTICLASS

    @property
    def is_regression(self) -> bool:
        """Whether the target is a number."""
        return self is Task.REGRESSION

    @property
    def is_classification(self) -> bool:
        """Whether the target is a class."""
        return self is not Task.REGRESSION

    @property
    def is_binary(self) -> bool:
        """Whether the target is one of two classes."""
        return self is Task.BINARY
