"""Checking a user's targets and weights."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import ClassWeight, Floats, Labels
from evoxai._tables._limits import MAX_CLASSES

_MAX_FRACTIONAL_CLASSES = 10
_FEW_CLASSES, _FEW_ROWS = 20, 5


def check_targets(y: ArrayLike | None, n_rows: int) -> Labels:
    """Return class labels as an array, or say why they are not class labels."""
    targets = as_column(y, n_rows)
    n_classes = len(pd.unique(targets))
    if _has_many_fractions(targets):
        raise ValueError(
            f"The target is continuous ({n_classes:,} different numbers, with fractions). Use a "
            "regressor, or cut it into classes first."
        )
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The target has {n_classes:,} classes; the limit is {MAX_CLASSES}. If it is a "
            "continuous quantity, use a regressor or cut it into classes first."
        )
    return targets


def check_numbers(y: ArrayLike | None, n_rows: int) -> Floats:
    """Return a regressor's targets."""
    targets = as_column(y, n_rows)
    if targets.dtype.kind not in "biuf":
        raise ValueError(f"A regressor's target must be numbers, not such as {targets[0]!r}.")
    return targets.astype(float)


def is_continuous(y: ArrayLike, *, is_from_file: bool = False) -> bool:
    """Tell a quantity from classes: it has many fractions, or more values than classes may have.

    In a file, whose types say nothing, so do many whole numbers of which some are rare, as ages.
    """
    targets = as_column(y, None)
    if targets.dtype.kind not in "iuf":
        return False
    counts = pd.Series(targets).value_counts()
    is_like_ages = is_from_file and len(counts) > _FEW_CLASSES and counts.min() < _FEW_ROWS
    return bool(is_like_ages or len(counts) > MAX_CLASSES or _has_many_fractions(targets))


def _has_many_fractions(targets: Labels) -> bool:
    """Allow a few repeated fractions, such as the grades 0.5 and 1.5, as classes."""
    if targets.dtype.kind != "f" or not (targets % 1).any():
        return False
    return len(pd.unique(targets)) > min(_MAX_FRACTIONAL_CLASSES, len(targets) / _FEW_ROWS)


def as_column(y: ArrayLike | None, n_rows: int | None) -> Labels:
    """Return targets of any kind as an array without gaps."""
    from sklearn.utils import assert_all_finite, column_or_1d  # Too slow for `evoxai predict`.

    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    # As text, a list's NaN would become "nan"; scikit-learn turns nullable integers into floats.
    is_list = isinstance(y, list | tuple)
    targets = column_or_1d(np.asarray(y, dtype=object if is_list else None), warn=True)
    if n_rows is not None and len(targets) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(targets)}: the lengths must match.")
    if (gaps := pd.isna(targets)).any():
        raise ValueError(f"The target is missing (NaN) in {gaps.sum()} of the rows; drop them.")
    if targets.dtype == object:
        kind = pd.api.types.infer_dtype(targets)
        if kind == "decimal":
            targets = targets.astype(float)
        elif is_list or kind in {"integer", "floating", "mixed-integer-float", "boolean"}:
            targets = np.array(targets.tolist())
        elif kind not in {"string", "interval"}:
            raise ValueError("Unknown label type: labels must be all text or all numbers.")
    if targets.dtype.kind == "f":
        assert_all_finite(targets, input_name="y")
    return targets


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return a weight for each row."""
    weights = np.ones(n_rows) if sample_weight is None else np.array(sample_weight, float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, not {(n_rows,)}.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every row's weight is zero.")
    return weights


def combine_weights(
    targets: Labels, sample_weight: ArrayLike | None, class_weight: ClassWeight
) -> Floats:
    """Multiply the rows' weights by their classes' weights."""
    weights = check_weights(sample_weight, len(targets))
    if class_weight is None:
        return weights
    classes, labels = np.unique(targets, return_inverse=True)
    if isinstance(class_weight, dict):
        unknown = [label for label in class_weight if label not in classes.tolist()]
        # A fold may lack a class, so an extra name is a mistake only beside a class left out.
        if unknown and not all(label in class_weight for label in classes.tolist()):
            raise ValueError(f"class_weight names {unknown}; the classes are {classes.tolist()}.")
        factors = np.array([class_weight.get(label, 1.0) for label in classes.tolist()])
    elif class_weight == "balanced":
        totals = np.bincount(labels, weights)
        factors = totals.mean() / np.where(totals > 0, totals, 1)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    return check_weights(weights * factors[labels], len(targets))
