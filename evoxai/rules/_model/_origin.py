"""What rules know of the task that they were fitted for. None of it changes an answer."""

from dataclasses import dataclass, replace
from typing import Any, Self

from evoxai._core.records import Record, finite, position_of, require, typed
from evoxai._model import Model


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HasOrigin(Model):
    """A model that remembers its event, and the tree that it came from."""

    positive: Any = None  # the class that somebody named as the event
    threshold: float | None = None  # the imitated model gave the event from this probability on
    n_splits: int | None = None  # if the rules are the leaves of a tree

    @property
    def event(self) -> Any:
        """The class of interest: ``positive``, or else the second of two, or else ``None``."""
        if self.positive is None and self.task.is_binary:
            return self.classes.tolist()[1]
        return self.positive

    def with_event(self, positive: Any, threshold: float | None = None) -> Self:
        """Return the same answers and probabilities, with a class named as the event.

        ``positive`` may be ``None``, for the second of two classes.
        """
        labels = self.classes.tolist()
        if positive is not None:
            if positive not in labels:
                raise ValueError(f"positive must be one of the classes {labels}, not {positive!r}.")
            positive = labels[labels.index(positive)]
        if threshold is not None:
            threshold = float(threshold)
        return replace(self, positive=positive, threshold=threshold)

    def _origin_to_record(self) -> Record:
        record = {"positive": self.positive, "threshold": self.threshold, "n_splits": self.n_splits}
        return {key: value for key, value in record.items() if value is not None}

    def _with_stored_origin(self, record: Record) -> Self:
        origin = {}
        if "positive" in record:
            position_of(self.classes.tolist(), record["positive"])
            origin["positive"] = record["positive"]
        if "threshold" in record:
            origin["threshold"] = finite(record["threshold"])
        if "n_splits" in record:
            require(typed(record["n_splits"], int) >= 0, "n_splits is below 0")
            origin["n_splits"] = record["n_splits"]
        return replace(self, **origin)
