"""Splitting a dataset's rows into folds."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    check_cv,
)

from evoxai._core.settings import check_count
from evoxai._core.types import Integers
from evoxai.experiments._labelled_table import LabelledTable

Splitter: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Integers, Integers]]


class Split(NamedTuple):
    """The positions of one fold's rows."""

    train: Integers
    test: Integers


def make_splits(
    table: LabelledTable, cv: Splitter, n_repeats: int, seed: int, groups: ArrayLike | None = None
) -> list[Split]:
    """Return the training rows and the test rows of each fold."""
    check_count("n_repeats", n_repeats)
    arguments = [table.X, table.y]
    codes = None
    if groups is not None:
        codes = _group_codes(groups, len(table.y))
        arguments.append(codes)

    if _is_splitter(cv):
        if n_repeats != 1:
            raise ValueError("n_repeats applies only if cv is a number; pass a repeated splitter.")
        splitters = [_seeded(check_cv(cv), seed)]
    else:
        check_count("cv", cv, least=2)
        splitters = _shuffling_splitters(table, cv, n_repeats, seed, has_groups=codes is not None)

    positions = np.arange(len(table.y))  # Indexing these turns a mask into positions too.
    splits = []
    for splitter in splitters:
        for train, test in splitter.split(*arguments):
            splits.append(Split(positions[train], positions[test]))
    _check_splits(splits, codes)
    return splits


def _is_splitter(cv: object) -> bool:
    """Tell a splitter, or pairs of rows, from what is meant as a number of folds."""
    if isinstance(cv, str):
        return False
    return hasattr(cv, "split") or isinstance(cv, Iterable)


def _shuffling_splitters(
    table: LabelledTable, n_folds: Any, n_repeats: int, seed: int, has_groups: bool
) -> list[Any]:
    """Return the splitters for a number of folds, which are stratified for classes."""
    if table.is_numeric:
        repeated = RepeatedKFold
        grouped = GroupKFold
    else:
        repeated = RepeatedStratifiedKFold
        grouped = StratifiedGroupKFold
    if not has_groups:
        return [repeated(n_splits=n_folds, n_repeats=n_repeats, random_state=seed)]
    shared = np.random.RandomState(seed)  # Each repeat draws on from it, and so differs.
    return [grouped(n_folds, shuffle=True, random_state=shared)] * n_repeats


def _seeded(splitter: Any, seed: int) -> Any:
    """Copy a splitter, and give it the seed if it would draw from NumPy's global state."""
    splitter = deepcopy(splitter)
    lacks_seed = hasattr(splitter, "random_state") and splitter.random_state is None
    if lacks_seed and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def _group_codes(groups: ArrayLike, n_rows: int) -> Integers:
    names = np.asarray(groups, dtype=object)
    if names.shape != (n_rows,):
        raise ValueError(f"groups must name one group for each of the {n_rows} rows.")
    n_missing = np.count_nonzero(pd.isna(names))
    if n_missing:
        raise ValueError(f"groups is missing (NaN) in {n_missing} of the rows.")
    codes, _ = pd.factorize(names, sort=True)
    return codes


def _check_splits(splits: list[Split], groups: Integers | None) -> None:
    has_empty_side = any(len(train) == 0 or len(test) == 0 for train, test in splits)
    if not splits or has_empty_side:
        raise ValueError("cv must give folds that each have training rows and test rows.")
    if groups is None:
        return
    for train, test in splits:
        if np.isin(groups[test], groups[train]).any():
            raise ValueError(
                "cv puts rows of one group on both sides of a fold. Pass a number of folds, or a "
                "splitter that keeps groups together, such as GroupKFold."
            )
