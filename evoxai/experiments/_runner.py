"""Running stages on shared folds, and taking up a run that was cut short."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import joblib
import numpy as np
from tqdm import tqdm

from evoxai._core.environment import versions
from evoxai._core.records import Record
from evoxai._core.settings import draw_seed
from evoxai._core.types import Integers, Labels
from evoxai.experiments._checkpoints import keep, recall
from evoxai.experiments._jobs import Job, run_on_dask, run_with_joblib
from evoxai.experiments._labelled_table import LabelledTable
from evoxai.experiments._measuring import Measuring, Outcome
from evoxai.experiments._splits import Split
from evoxai.experiments._stages import Stage

Folder: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Execution:
    """Where folds run and where they are kept. None of it changes a result."""

    n_jobs: int | None = None
    scheduler: str | None = None
    checkpoint: Folder | None = None
    verbose: bool = False


class Plan(NamedTuple):
    """A dataset, its folds, the work on each of them, and what to measure of it."""

    table: LabelledTable
    splits: Sequence[Split]
    stages: Sequence[Stage]
    measuring: Measuring = Measuring()


class FoldResult(NamedTuple):
    """One pipeline's outcome, with the fold that it comes from."""

    dataset: str
    fold: int
    is_numeric: bool
    n_train: int
    test_rows: Integers
    y_test: Labels
    outcome: Outcome

    def to_row(self) -> Record:
        """Return its row in the table of folds."""
        return {
            "dataset": self.dataset,
            "pipeline": self.outcome.pipeline,
            "size": self.outcome.size,
            "fold": self.fold,
            "n_train": self.n_train,
            "n_test": len(self.test_rows),
            **self.outcome.measures,
        }


def run_folds(plans: Mapping[str, Plan], seed: int, execution: Execution) -> list[FoldResult]:
    """Return a result per dataset, fold, pipeline and size, in that order."""
    tables = {name: plan.table for name, plan in plans.items()}
    jobs = _list_jobs(plans, seed)
    done = _run_jobs(jobs, tables, execution)
    results = []
    for job in jobs:
        table = tables[job.dataset]
        train, test = job.split
        y_test = table.y[test]
        for outcome in done[job.number]:
            results.append(
                FoldResult(
                    job.dataset, job.fold, table.is_numeric, len(train), test, y_test, outcome
                )
            )
    return results


def _list_jobs(plans: Mapping[str, Plan], seed: int) -> list[Job]:
    jobs: list[Job] = []
    for dataset, plan in plans.items():
        for fold, split in enumerate(plan.splits):
            fold_seed = draw_seed(np.random.default_rng([seed, fold]))
            for stage in plan.stages:
                jobs.append(Job(len(jobs), dataset, fold, split, fold_seed, stage, plan.measuring))
    return jobs


def _run_jobs(
    jobs: list[Job], tables: Mapping[str, LabelledTable], execution: Execution
) -> dict[int, list[Outcome]]:
    """Return each job's outcomes by its number, and run only the jobs that have no checkpoint."""
    files = {}
    if execution.checkpoint is not None:
        files = _checkpoint_files(jobs, tables, Path(execution.checkpoint))
    done = {}
    for number, file in files.items():
        kept = recall(file, with_models=jobs[number].measuring.keep_models)
        if kept is not None:
            done[number] = kept

    pending = [job for job in jobs if job.number not in done]
    if execution.scheduler:
        finished = run_on_dask(pending, tables, execution.scheduler)
    else:
        finished = run_with_joblib(pending, tables, execution.n_jobs)
    with tqdm(total=len(jobs), initial=len(done), unit="fit", disable=not execution.verbose) as bar:
        for number, outcomes in finished:
            done[number] = outcomes
            has_failed = any(outcome.has_failed for outcome in outcomes)
            if number in files and not has_failed:  # A failure is tried again by the next run.
                keep(files[number], outcomes)
            bar.update()
    return done


def _checkpoint_files(
    jobs: list[Job], tables: Mapping[str, LabelledTable], folder: Path
) -> dict[int, Path]:
    """Name each job's file after a digest of everything that its result depends on."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = versions()
    files = {}
    for job in jobs:
        cells = tables[job.dataset].fingerprint
        key = joblib.hash((cells, job.split, job.seed, job.stage, job.measuring, environment))
        files[job.number] = folder / f"{key}.json"
    return files
