"""Running stages on shared folds: here or on a Dask cluster, and resumably."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import _safe_indexing
from tqdm import tqdm

from evoxai._core.environment import versions
from evoxai._core.files import write_atomically
from evoxai._core.types import Integers, Labels, Table
from evoxai.experiments._stages import Fold, Record, Stage, failures, run_stage
from evoxai.tables._schema import as_frame

Folder: TypeAlias = str | os.PathLike[str]

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Execution:
    """Where folds run and where they are kept. None of it changes a result."""

    n_jobs: int | None = None
    scheduler: str | None = None
    checkpoint: Folder | None = None
    verbose: bool = False


@dataclass(frozen=True, eq=False)
class Labelled:
    """A dataset."""

    X: Table
    y: Labels

    @cached_property
    def fingerprint(self) -> str:
        """A digest that changes with any cell, name or dtype."""
        frame = as_frame(self.X)
        cells = pd.util.hash_pandas_object(frame, index=False).to_numpy()
        return joblib.hash((cells, str(list(frame.dtypes.items())), repr(self.y.tolist())))


class _Task(NamedTuple):
    dataset: str
    fold: int
    train: Integers
    test: Integers
    seed: int
    stage: Stage


def run_folds(
    datasets: Mapping[str, Labelled],
    stages: Sequence[Stage],
    splitter: BaseCrossValidator,
    seed: int,
    execution: Execution,
) -> list[Record]:
    """Return a record per dataset, fold and pipeline, in that order."""
    tasks = [
        _Task(name, fold, train, test, _fold_seed(seed, fold), stage)
        for name, data in datasets.items()
        for fold, (train, test) in enumerate(splitter.split(data.X, data.y))
        for stage in stages
    ]
    files = {}
    if execution.checkpoint is not None:
        folder, environment = Path(execution.checkpoint), versions()
        folder.mkdir(parents=True, exist_ok=True)
        for at, task in enumerate(tasks):
            key = joblib.hash((datasets[task.dataset].fingerprint, task[2:], environment))
            files[at] = folder / f"{key}.json"
    done = {at: json.loads(file.read_bytes()) for at, file in files.items() if file.exists()}

    pending = {at: task for at, task in enumerate(tasks) if at not in done}
    run = _run_on_dask if execution.scheduler else _run_with_joblib
    with tqdm(
        total=len(tasks), initial=len(done), unit="fit", disable=not execution.verbose
    ) as bar:
        for at, records in run(datasets, pending, execution):
            done[at] = records
            if files and not any("error" in record for record in records):  # A failure is retried.
                write_atomically(files[at], json.dumps(records))
            bar.update()
    return [
        {"dataset": task.dataset, "fold": task.fold}
        | {"n_train": len(task.train), "n_test": len(task.test)}
        | record
        for at, task in enumerate(tasks)
        for record in done[at]
    ]


def _fold_seed(seed: int, fold: int) -> int:
    return int(np.random.default_rng([seed, fold]).integers(2**31))


def _perform(at: int, task: _Task, data: Labelled) -> tuple[int, list[Record]]:
    parts = (
        _safe_indexing(part, rows) for rows in (task.train, task.test) for part in (data.X, data.y)
    )
    X_train, y_train, X_test, y_test = parts
    fold = Fold(X_train, y_train, X_test, y_test, np.unique(data.y), task.seed)
    return at, run_stage(task.stage, fold)


def _run_with_joblib(
    datasets: Mapping[str, Labelled], tasks: dict[int, _Task], execution: Execution
) -> Iterator[tuple[int, list[Record]]]:
    parallel = joblib.Parallel(execution.n_jobs, return_as="generator_unordered", batch_size=1)
    yield from parallel(
        joblib.delayed(_perform)(at, task, datasets[task.dataset]) for at, task in tasks.items()
    )


def _run_on_dask(
    datasets: Mapping[str, Labelled], tasks: dict[int, _Task], execution: Execution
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
            name: client.submit(partial(Labelled, data.X, data.y), pure=False)
            for name, data in datasets.items()
        }
        futures = {
            client.submit(partial(_perform, at, task), shared[task.dataset], pure=False): at
            for at, task in tasks.items()
        }
        for future in as_completed(futures, loop=client.loop):
            if future.status == "error":  # The fit killed its workers, or they lack a library.
                at = futures[future]
                yield at, failures(tasks[at].stage.pipelines, future.exception())
            else:
                yield future.result()
