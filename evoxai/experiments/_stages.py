"""The work done on one fold. A stage is fitted once, and serves the pipelines built on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from evoxai._core.records import Record
from evoxai.dendritic import MDTClassifier
from evoxai.experiments._entry import Entry
from evoxai.experiments._fold import Fold

NEURON_PIPELINES = ("ldnm", "pruned_ldnm", "mdt")


class Stage(Protocol):
    """A unit of work, of caching and of failure."""

    @property
    def pipelines(self) -> list[str]:
        """The names of the records that it yields."""

    def run(self, fold: Fold) -> Iterator[Record]:
        """Fit and measure."""


@dataclass(frozen=True)
class EstimatorStage:
    """Any estimator, and the surrogates that then imitate it."""

    estimator: Entry
    surrogates: Sequence[Entry] = ()

    @property
    def pipelines(self) -> list[str]:
        """The estimator's name, then its surrogates'."""
        return [entry.name for entry in [self.estimator, *self.surrogates]]

    def run(self, fold: Fold) -> Iterator[Record]:
        """Fit the estimator once. A surrogate's time includes the estimator's."""
        model, seconds = fold.fit(self.estimator.model)
        yield fold.measure(self.estimator.name, model, seconds, sizer=self.estimator.sizer)
        for entry in self.surrogates:
            surrogate, own_seconds = fold.imitate(model, entry.model)
            yield fold.measure(entry.name, surrogate, seconds + own_seconds, model, entry.sizer)


@dataclass(frozen=True)
class DendriticStage:
    """A neuron, the same after pruning, and its trees."""

    estimator: MDTClassifier
    suffix: str = ""

    @property
    def pipelines(self) -> list[str]:
        """The three names, each with the suffix."""
        return [name + self.suffix for name in NEURON_PIPELINES]

    def run(self, fold: Fold) -> Iterator[Record]:
        """Train the neuron once."""
        mdt, seconds = fold.fit(self.estimator)
        whole, pruned, trees = self.pipelines
        yield fold.measure(whole, mdt.ldnm_, seconds)
        yield fold.measure(pruned, mdt.pruned_, seconds, black_box=mdt.ldnm_)
        yield fold.measure(trees, mdt, seconds)


def run_stage(stage: Stage, fold: Fold) -> list[Record]:
    """Run a stage. If it fails, the pipelines that it did not reach record the error."""
    records = []
    try:
        for record in stage.run(fold):
            records.append(record)
    except Exception as error:
        not_reached = stage.pipelines[len(records) :]
        records.extend(failures(not_reached, error))
    return records


def failures(pipelines: list[str], error: BaseException) -> list[Record]:
    """Record an error for each pipeline."""
    message = f"{type(error).__name__}: {error}"
    return [{"pipeline": name, "error": message} for name in pipelines]
