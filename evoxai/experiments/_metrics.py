"""The measures of a comparison, and the scores of one model's predictions."""

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, r2_score

from evoxai._core.types import Labels
from evoxai._tables import Task

CLASS_SCORES = ("accuracy", "balanced_accuracy", "precision", "recall")
NUMBER_SCORES = ("r2", "rmse", "mae")
FIDELITIES = ("fidelity", "plain_fidelity")
SIZES = ("n_rules", "n_conditions", "conditions_per_rule", "n_columns", "n_weights", "n_branches")
COSTS = ("n_queries", "n_evaluations", "seconds")
HIGHER_IS_BETTER = (*CLASS_SCORES, "r2", *FIDELITIES, "stability")

# The columns of a comparison's folds that are no measures: those before them, and those after.
KEYS = ("dataset", "pipeline", "size", "fold")
DETAILS = ("n_train", "n_test", "columns", "model", "error")
_IN_SUMMARY = ("accuracy_sd", "r2_sd", "stability", "n_failed")
# A user's own measure cannot have one of these names.
RESERVED = (*KEYS, *CLASS_SCORES, *NUMBER_SCORES, *FIDELITIES, *COSTS, *DETAILS, *_IN_SUMMARY)


def score_predictions(truth: Labels, predictions: Labels, classes: Labels) -> dict[str, float]:
    """Score test rows. Precision and recall are the second class's of two, else class means."""
    task = Task.of(classes)
    if task.is_regression:
        errors = np.abs(predictions - truth)
        return {
            "r2": agreement(truth, predictions, task),
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(errors.mean()),
        }
    precisions, recalls, _, counts = precision_recall_fscore_support(
        truth, predictions, labels=classes, zero_division=0
    )
    is_present = counts > 0
    if task.is_binary:
        precision = precisions[1]
        recall = recalls[1]
    else:
        precision = precisions[is_present].mean()
        recall = recalls[is_present].mean()
    return {
        "accuracy": agreement(truth, predictions, task),
        "balanced_accuracy": float(recalls[is_present].mean()),
        "precision": float(precision),
        "recall": float(recall),
    }


def agreement(truth: Labels, predictions: Labels, task: Task) -> float:
    """Return the share of equal answers or, for numbers, R², which one row does not have."""
    if task.is_classification:
        return float(np.mean(predictions == truth))
    if len(truth) < 2:
        return np.nan
    return float(r2_score(truth, predictions))
