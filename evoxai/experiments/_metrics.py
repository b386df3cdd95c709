"""The measures of a comparison, and the scores of one model's predictions."""

from collections.abc import Collection

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, r2_score

from evoxai._core.types import Labels

CLASS_SCORES = ("accuracy", "balanced_accuracy", "precision", "recall")
NUMBER_SCORES = ("r2", "rmse", "mae")
FIDELITIES = ("fidelity", "plain_fidelity")
SIZES = ("n_rules", "n_conditions", "conditions_per_rule", "n_columns", "n_weights", "n_branches")
METRICS = (*CLASS_SCORES, *NUMBER_SCORES, *FIDELITIES, *SIZES, "seconds")
HIGHER_IS_BETTER = (*CLASS_SCORES, "r2", *FIDELITIES, "stability")


def metrics_for(kinds: Collection[bool]) -> list[str]:
    """Return the measures that apply, given for each target whether it is a number."""
    unused = CLASS_SCORES if all(kinds) else () if any(kinds) else NUMBER_SCORES
    return [name for name in METRICS if name not in unused]


def score_predictions(
    truth: Labels, predictions: Labels, classes: Labels | None
) -> dict[str, float]:
    """Score test rows. Precision and recall are the second class's of two, else class means."""
    if classes is None:
        errors = np.abs(predictions - truth)
        return {
            "r2": agreement(truth, predictions, is_numeric=True),
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(errors.mean()),
        }
    precision, recall, _, support = precision_recall_fscore_support(
        truth, predictions, labels=classes, zero_division=0
    )
    counted = [1] if len(classes) == 2 else support > 0
    return {
        "accuracy": agreement(truth, predictions, is_numeric=False),
        "balanced_accuracy": float(recall[support > 0].mean()),
        "precision": float(precision[counted].mean()),
        "recall": float(recall[counted].mean()),
    }


def agreement(truth: Labels, predictions: Labels, is_numeric: bool) -> float:
    """Return the share of equal answers or, for numbers, R², which one row does not have."""
    if not is_numeric:
        return float(np.mean(predictions == truth))
    return float(r2_score(truth, predictions)) if len(truth) > 1 else np.nan
