"""Checking a user's targets and weights."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import ClassWeight, Floats, Labels, Scalar
from evoxai._tables._limits import MAX_CLASSES

_MAX_FRACTIONAL_CLASSES = 10
_FEW_CLASSES = 20
_FEW_ROWS = 5
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "boolean"}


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
    if len(counts) > MAX_CLASSES or _has_many_fractions(targets):
        return True
    return bool(is_from_file and len(counts) > _FEW_CLASSES and counts.min() < _FEW_ROWS)


def _has_many_fractions(targets: Labels) -> bool:
    """Allow a few repeated fractions, such as the grades 0.5 and 1.5, as classes."""
    if targets.dtype.kind != "f" or not (targets % 1).any():
        return False
    return len(pd.unique(targets)) > min(_MAX_FRACTIONAL_CLASSES, len(targets) / _FEW_ROWS)


def as_column(y: ArrayLike | None, n_rows: int | None) -> Labels:
    """Return targets of any kind as an array without missing values."""
    from sklearn.utils import assert_all_finite, column_or_1d  # Too slow for `evoxai predict`.

    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    # As text, a list's NaN would become "nan"; scikit-learn turns nullable integers into floats.
    is_list = isinstance(y, list | tuple)
    if is_list:
        y = np.asarray(y, dtype=object)
    targets = column_or_1d(np.asarray(y), warn=True)
    if n_rows is not None and len(targets) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(targets)}: the lengths must match.")
    n_missing = pd.isna(targets).sum()
    if n_missing:
        raise ValueError(f"The target is missing (NaN) in {n_missing} of the rows; drop them.")
    if targets.dtype == object:
        targets = _with_own_dtype(targets, is_list)
    if targets.dtype.kind == "f":
        assert_all_finite(targets, input_name="y")
    return targets


def _with_own_dtype(targets: Labels, is_list: bool) -> Labels:
    """Give an array of objects the dtype that its labels share."""
    kind = pd.api.types.infer_dtype(targets)
    if kind == "decimal":
        return targets.astype(float)
    if is_list or kind in _NUMBER_KINDS:
        return np.array(targets.tolist())
    if kind in {"string", "interval"}:
        return targets
    raise ValueError("Unknown label type: labels must be all text or all numbers.")


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return a weight for each row."""
    if sample_weight is None:
        sample_weight = np.ones(n_rows)
    weights = np.array(sample_weight, float)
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
        factors = _given_factors(class_weight, classes.tolist())
    elif class_weight == "balanced":
        totals = np.bincount(labels, weights)
        factors = totals.mean() / np.where(totals > 0, totals, 1)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    return check_weights(weights * factors[labels], len(targets))


def _given_factors(class_weight: dict[Scalar, float], classes: list[Scalar]) -> Floats:
    unknown = [label for label in class_weight if label not in classes]
    unnamed = [label for label in classes if label not in class_weight]
    # A fold may lack a class, so an extra name is a mistake only beside a class left out.
    if unknown and unnamed:
        raise ValueError(f"class_weight names {unknown}; the classes are {classes}.")
    return np.array([class_weight.get(label, 1.0) for label in classes])
