"""What ``evoxai explain`` works on: the table, any target or black box, and the held-out rows."""

from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from evoxai._core.settings import check_count, make_generator
from evoxai._core.types import Booleans
from evoxai._methods import ALL
from evoxai._tables import FileOptions, check_targets, format_number
from evoxai.cli._cut_target import cut_target
from evoxai.cli._input import load_training_table
from evoxai.cli._own_model import load_black_box, table_for_model
from evoxai.surrogate import Event, Oracle, usual_threshold, wish_for_classes


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows to explain.

    Attributes
    ----------
    y : Series, optional
        The true target. Beside a black box there need be none.
    notes : list of str
        What was read, and what was done to it.
    file_options : FileOptions
        How the file was read, which a saved model remembers.
    is_numeric : bool
        Whether the rules are to give a number: the black box's if there is one, else the target.
    threshold : float, optional
        The cut on a model's answers, unless the target has been cut instead.
    """

    X: pd.DataFrame
    y: pd.Series | None
    notes: list[str]
    file_options: FileOptions
    is_numeric: bool = False
    black_box: Any = None
    threshold: float | None = None

    @classmethod
    def load(cls, arguments: Namespace) -> Self:
        """Read the files that the flags name."""
        if arguments.model:
            return cls._with_black_box(arguments)
        threshold = arguments.threshold
        table = load_training_table(arguments.data, arguments)
        if table.is_continuous and threshold is not None:
            y = cut_target(table.y, threshold)
            note = f"The target is cut into {' and '.join(np.unique(y))}."
            return cls(table.X, y, [*table.notes, note], table.options)
        return cls(
            table.X, table.y, table.notes, table.options, table.is_continuous, threshold=threshold
        )

    @classmethod
    def _with_black_box(cls, arguments: Namespace) -> Self:
        black_box = load_black_box(arguments.model)
        X, y, notes, options = table_for_model(black_box, arguments)
        threshold = arguments.threshold
        class_wish = wish_for_classes(arguments.method, None, arguments.positive)
        if threshold is None and (class_wish or arguments.balanced or arguments.method == ALL):
            threshold = usual_threshold(black_box)
        oracle = Oracle(black_box, X, Event(threshold=threshold))
        if threshold is not None and not oracle.cuts_probability:
            notes.append(
                f"Here 1 means that the model's number reaches {format_number(threshold)}."
            )
        return cls(X, y, notes, options, oracle.gives_numbers, black_box, threshold)

    def split(self, test_size: float, seed: int) -> tuple[Self, Self]:
        """Hold out a share of each class, always leaving it a row to learn from."""
        if not 0 < test_size < 1:
            raise ValueError(f"--test-size must lie between 0 and 1, not {test_size}.")
        check_count("--seed", seed, least=0)
        n_rows = len(self.X)
        if self.is_numeric or self.black_box is not None:
            strata = np.zeros(n_rows)
        else:
            strata = check_targets(self.y, n_rows)

        rng = make_generator(seed)
        is_test = np.zeros(n_rows, dtype=bool)
        for stratum in np.unique(strata):
            rows = rng.permutation(np.flatnonzero(strata == stratum))
            n_held_out = min(round(test_size * len(rows)), len(rows) - 1)
            is_test[rows[:n_held_out]] = True
        if not is_test.any():
            raise ValueError(f"With {n_rows} rows, too few are left to hold any out.")
        return self._take(~is_test), self._take(is_test)

    def _take(self, is_taken: Booleans) -> Self:
        if self.y is None:
            return replace(self, X=self.X[is_taken])
        return replace(self, X=self.X[is_taken], y=self.y[is_taken])
