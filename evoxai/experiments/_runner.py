"""Running stages on shared folds: here or on a Dask cluster, and resumably."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import joblib
import numpy as np
from tqdm import tqdm

from evoxai._core.environment import versions
from evoxai._core.types import Integers
from evoxai.experiments._checkpoints import keep, recall
from evoxai.experiments._stages import Fold, Record, Stage, failures, run_stage
from evoxai.experiments._tasks import Split, Task

Folder: TypeAlias = str | os.PathLike[str]

_CONNECT_SECONDS = 10
_BATCH_PER_WORKER = 4  # Few fits are lost to a kill, and workers seldom wait for each other.


@dataclass(frozen=True)
class Execution:
    """Where folds run and where they are kept. None of it changes a result."""

    n_jobs: int | None = None
    scheduler: str | None = None
    checkpoint: Folder | None = None
    verbose: bool = False


class Plan(NamedTuple):
    """A task, its folds, and the work on each of them."""

    task: Task
    splits: Sequence[Split]
    stages: Sequence[Stage]


class _Job(NamedTuple):
    dataset: str
    fold: int
    train: Integers
    test: Integers
    seed: int
    stage: Stage


def run_folds(plans: Mapping[str, Plan], seed: int, execution: Execution) -> list[Record]:
    """Return a record per dataset, fold and pipeline, in that order."""
    tasks = {name: plan.task for name, plan in plans.items()}
    jobs = [
        _Job(name, fold, train, test, _fold_seed(seed, fold), stage)
        for name, plan in plans.items()
        for fold, (train, test) in enumerate(plan.splits)
        for stage in plan.stages
    ]
    files = {}
    if execution.checkpoint is not None:
        folder, environment = Path(execution.checkpoint), versions()
        folder.mkdir(parents=True, exist_ok=True)
        for at, job in enumerate(jobs):
            work = (job.train, job.test, job.seed, job.stage)
            key = joblib.hash((tasks[job.dataset].fingerprint, work, environment))
            files[at] = folder / f"{key}.json"
    done = {at: records for at, file in files.items() if (records := recall(file))}

    pending = {at: job for at, job in enumerate(jobs) if at not in done}
    run = _run_on_dask if execution.scheduler else _run_with_joblib
    with tqdm(total=len(jobs), initial=len(done), unit="fit", disable=not execution.verbose) as bar:
        for at, records in run(tasks, pending, execution):
            done[at] = records
            if files and not any("error" in record for record in records):  # A failure is retried.
                keep(files[at], records)
            bar.update()
    return [
        {"dataset": job.dataset, "fold": job.fold, "is_numeric": tasks[job.dataset].is_numeric}
        | {"n_train": len(job.train), "n_test": len(job.test)}
        | record
        for at, job in enumerate(jobs)
        for record in done[at]
    ]


def _fold_seed(seed: int, fold: int) -> int:
    return int(np.random.default_rng([seed, fold]).integers(2**31))


def _perform(at: int, job: _Job, task: Task) -> tuple[int, list[Record]]:
    classes = None if task.is_numeric else np.unique(task.y)
    fold = Fold(*task.take(job.train), *task.take(job.test), classes, job.seed)
    return at, run_stage(job.stage, fold)


def _run_with_joblib(
    tasks: Mapping[str, Task], jobs: dict[int, _Job], execution: Execution
) -> Iterator[tuple[int, list[Record]]]:
    calls = [joblib.delayed(_perform)(at, job, tasks[job.dataset]) for at, job in jobs.items()]
    if joblib.parallel.get_active_backend()[0].supports_return_generator:
        parallel = joblib.Parallel(execution.n_jobs, return_as="generator_unordered", batch_size=1)
        yield from parallel(calls)
        return
    # Some backends answer only once all is done, so batches let checkpoints be kept on the way.
    step = _BATCH_PER_WORKER * joblib.effective_n_jobs(execution.n_jobs)
    with joblib.Parallel(execution.n_jobs, batch_size=1) as parallel:
        for start in range(0, len(calls), step):
            yield from parallel(calls[start : start + step])


def _run_on_dask(
    tasks: Mapping[str, Task], jobs: dict[int, _Job], execution: Execution
) -> Iterator[tuple[int, list[Record]]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError(
            "A scheduler needs Dask: install evoxai with its [dask] extra."
        ) from error

    with Client(execution.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        # Submitted, not scattered: the scheduler can then rebuild a dataset if its worker dies.
        shared = {
            name: client.submit(partial(replace, task), pure=False) for name, task in tasks.items()
        }
        futures = {
            client.submit(partial(_perform, at, job), shared[job.dataset], pure=False): at
            for at, job in jobs.items()
        }
        for future in as_completed(futures, loop=client.loop):
            if future.status == "error":  # The fit killed its workers, or they lack a library.
                at = futures[future]
                yield at, failures(jobs[at].stage.pipelines, future.exception())
            else:
                yield future.result()
