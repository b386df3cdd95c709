"""The work done on one fold. A stage is fitted once, and serves the pipelines built on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from evoxai.experiments._entry import Entry
from evoxai.experiments._equal_terms import settle_queries
from evoxai.experiments._fold import Fit, Fold, Lesson
from evoxai.experiments._measuring import Measuring, Outcome


class Stage(Protocol):
    """A unit of work, and of checkpoints."""

    @property
    def entries(self) -> list[Entry]:
        """The pipelines whose outcomes it yields, in order."""

    def run(self, fold: Fold, measuring: Measuring) -> Iterator[Outcome]:
        """Fit and measure."""


@dataclass(frozen=True)
class EstimatorStage:
    """Any estimator, and the surrogates that then imitate it."""

    estimator: Entry
    surrogates: Sequence[Entry] = ()
    n_queries: int | None = None

    @property
    def entries(self) -> list[Entry]:
        """The estimator, then its surrogates."""
        return [self.estimator, *self.surrogates]

    def run(self, fold: Fold, measuring: Measuring) -> Iterator[Outcome]:
        """Fit the estimator once, and ask it once for each number of queries."""
        black_box = fold.fit(self.estimator)
        yield measuring.measure(black_box, fold)
        lessons: dict[int | None, Lesson] = {}
        counts = settle_queries(self.surrogates, self.n_queries)
        for entry, n_queries in zip(self.surrogates, counts, strict=True):
            if n_queries not in lessons:
                lessons[n_queries] = fold.ask(black_box, n_queries)
            try:
                outcome = measuring.measure(fold.imitate(entry, lessons[n_queries]), fold)
            except Exception as error:  # The other surrogates do not need this one.
                outcome = Outcome.of_failure(entry, error)
            yield outcome


@dataclass(frozen=True)
class DendriticStage:
    """The parts of one ``MDTClassifier``: its neuron, the same after pruning, and its trees.

    ``views`` has an entry for each part that is wanted, by the name of the part's pipeline.
    """

    views: dict[str, Entry]

    @property
    def entries(self) -> list[Entry]:
        """The entries of the views, which all have the same model."""
        return list(self.views.values())

    def run(self, fold: Fold, measuring: Measuring) -> Iterator[Outcome]:
        """Train the neuron once."""
        trees = fold.fit(self.entries[0])
        mdt = trees.model
        for view, entry in self.views.items():
            if view == "ldnm":
                fit = Fit(entry, mdt.ldnm_, mdt.ldnm_, trees.seconds)
            elif view == "pruned_ldnm":
                fit = Fit(entry, mdt.pruned_, mdt.pruned_, trees.seconds, fold.predict(mdt.ldnm_))
            else:
                fit = trees._replace(entry=entry)
            yield measuring.measure(fit, fold)


def run_stage(stage: Stage, fold: Fold, measuring: Measuring) -> list[Outcome]:
    """Run a stage. If it fails, the pipelines that it did not reach record the error."""
    outcomes = []
    try:
        for outcome in stage.run(fold, measuring):
            outcomes.append(outcome)
    except Exception as error:
        not_reached = stage.entries[len(outcomes) :]
        outcomes.extend(Outcome.of_failure(entry, error) for entry in not_reached)
    return outcomes
