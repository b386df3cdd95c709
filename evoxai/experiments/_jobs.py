"""Running jobs, each one stage on one fold: with joblib, or on a Dask cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import joblib

from evoxai.experiments._fold import Fold
from evoxai.experiments._labelled_table import LabelledTable
from evoxai.experiments._measuring import Measuring, Outcome
from evoxai.experiments._splits import Split
from evoxai.experiments._stages import Stage, run_stage

_CONNECT_SECONDS = 10
_BATCH_PER_WORKER = 4  # Few fits are lost to a kill, and workers seldom wait for each other.

# Jobs finish in any order, so each one's outcomes come with its number.
Finished: TypeAlias = Iterator[tuple[int, list[Outcome]]]


class Job(NamedTuple):
    """One stage on one fold of the dataset with this name."""

    number: int
    dataset: str
    fold: int
    split: Split
    seed: int
    stage: Stage
    measuring: Measuring


def run_with_joblib(
    jobs: list[Job], tables: Mapping[str, LabelledTable], n_jobs: int | None
) -> Finished:
    """Run jobs on joblib's active backend."""
    calls = [joblib.delayed(_perform)(job, tables[job.dataset]) for job in jobs]
    backend, _ = joblib.parallel.get_active_backend()
    if backend.supports_return_generator:
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        yield from parallel(calls)
        return
    # Some backends answer only once all is done, so batches let checkpoints be kept on the way.
    step = _BATCH_PER_WORKER * joblib.effective_n_jobs(n_jobs)
    with joblib.Parallel(n_jobs, batch_size=1) as parallel:
        for start in range(0, len(calls), step):
            yield from parallel(calls[start : start + step])


def run_on_dask(jobs: list[Job], tables: Mapping[str, LabelledTable], scheduler: str) -> Finished:
    """Run jobs on the cluster whose scheduler has this address."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        message = "A scheduler needs Dask: install evoxai with its [dask] extra."
        raise ImportError(message) from error

    with Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        # Submitted, not scattered: the scheduler can then rebuild a dataset if its worker dies.
        shared = {}
        for name, table in tables.items():
            copy_table = partial(replace, table)
            shared[name] = client.submit(copy_table, pure=False)
        submitted = {}
        for job in jobs:
            future = client.submit(partial(_perform, job), shared[job.dataset], pure=False)
            submitted[future] = job
        for future in as_completed(submitted, loop=client.loop):
            if future.status == "error":  # The fit killed its workers, or they lack a library.
                job = submitted[future]
                cause = future.exception()
                yield job.number, [Outcome.of_failure(entry, cause) for entry in job.stage.entries]
            else:
                yield future.result()


def _perform(job: Job, table: LabelledTable) -> tuple[int, list[Outcome]]:
    X_train, y_train = table.take(job.split.train)
    X_test, y_test = table.take(job.split.test)
    fold = Fold(X_train, y_train, X_test, y_test, table.classes, job.seed)
    return job.number, run_stage(job.stage, fold, job.measuring)
