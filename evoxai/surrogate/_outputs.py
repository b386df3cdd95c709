"""Checking what a black box returned, and telling what kind of answer it is."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import is_classifier, is_regressor

from evoxai._core.types import Floats, Integers, Labels
from evoxai._tables import is_continuous


class Answers(NamedTuple):
    """A class or a number per row, and a column of probabilities per class if they are known."""

    targets: Labels
    probabilities: pd.DataFrame | None = None

    @classmethod
    def of_scores(cls, targets: Labels, scores: Floats, classes: Labels) -> Self:
        """Keep the scores beside the answers, if they are probabilities."""
        if are_probabilities(scores):
            return cls(targets, pd.DataFrame(scores, columns=classes))
        return cls(targets)

    @classmethod
    def join(cls, batches: Sequence["Answers"]) -> Self:
        """Join batches of answers."""
        targets = np.concatenate([batch.targets for batch in batches])
        if any(batch.probabilities is None for batch in batches):
            return cls(targets)
        return cls(targets, pd.concat([batch.probabilities for batch in batches]))

    def take(self, rows: Integers) -> "Answers":
        """Keep some rows."""
        if self.probabilities is None:
            return Answers(self.targets[rows])
        return Answers(self.targets[rows], self.probabilities.iloc[rows])


class UnusableOutputs(ValueError):
    """The outputs cannot be imitated. The message completes "The black box ..."."""


def join_outputs(batches: Sequence[Any], n_rows: int) -> np.ndarray:
    """Return one output, or one row of outputs, for each row."""
    if any(issparse(batch) or np.ndim(batch) > 2 for batch in batches):
        raise UnusableOutputs("gives several answers for each row; explain one at a time")
    outputs = np.concatenate([np.atleast_1d(np.asarray(batch)) for batch in batches])
    if len(outputs) != n_rows:
        raise UnusableOutputs(f"gave {len(outputs)} answers for {n_rows} rows")
    n_unanswered = pd.isna(outputs).reshape(n_rows, -1).any(axis=1).sum()
    if n_unanswered:
        raise UnusableOutputs(f"gave NaN, or no answer, for {n_unanswered:,} of {n_rows:,} rows")
    if outputs.shape[1:] == (1,):
        return outputs[:, 0]
    return outputs


def check_one_answer(outputs: np.ndarray, model: Any, method: str) -> None:
    """Refuse a row of outputs that holds several answers, rather than the scores of one."""
    if outputs.ndim == 2 and not _are_scores(outputs, model, method):
        raise UnusableOutputs("gives several labels or numbers for each row; explain one at a time")


def declared_kind(model: Any) -> str | None:
    """Return ``"classifier"`` or ``"regressor"``, if a model says which it is."""
    if hasattr(model, "__sklearn_tags__"):
        if is_classifier(model):
            return "classifier"
        if is_regressor(model):
            return "regressor"
    return None


def are_probabilities(outputs: np.ndarray) -> bool:
    """Tell whether each row is a distribution over the classes."""
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=1e-3))


def are_quantities(outputs: np.ndarray) -> bool:
    """Tell numbers from classes, for a model that does not say which it gives."""
    if outputs.ndim > 1 or outputs.dtype.kind not in "iuf":
        return False
    if is_continuous(outputs):
        return True
    # A shallow tree gives only a few probabilities or means. Grades such as 1.5 are classes.
    has_fractions = (outputs % 1).any()
    are_grades = outputs.max() > 1 and (outputs.round(2) == outputs).all()
    return bool(has_fractions and not are_grades)


def _are_scores(outputs: np.ndarray, model: Any, method: str) -> bool:
    if outputs.dtype.kind not in "biuf":
        return False
    if method == "predict_proba" or np.isin(outputs, (0, 1)).all():
        return are_probabilities(outputs)
    if method == "predict" and hasattr(model, "__sklearn_tags__"):
        return outputs.dtype.kind == "f" and not is_regressor(model)
    return True
