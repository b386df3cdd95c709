"""What is measured of one fitted model on one fold."""

import numpy as np
from sklearn.metrics import precision_recall_fscore_support
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from evoxai._core.types import Labels
from evoxai.rules import RuleBase

METRICS = (
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "fidelity",
    "n_rules",
    "n_conditions",
    "conditions_per_rule",
    "n_columns",
    "n_weights",
    "n_branches",
    "seconds",
)


def score_predictions(truth: Labels, predictions: Labels, classes: Labels) -> dict[str, float]:
    """Score test rows. Precision and recall are the second class's of two, else class means."""
    precision, recall, _, support = precision_recall_fscore_support(
        truth, predictions, labels=classes, zero_division=0
    )
    counted = [1] if len(classes) == 2 else support > 0
    return {
        "accuracy": float(np.mean(predictions == truth)),
        "balanced_accuracy": float(recall[support > 0].mean()),
        "precision": float(precision[counted].mean()),
        "recall": float(recall[counted].mean()),
    }


def measure_size(model: object) -> dict[str, object]:
    """Measure whichever of rules, a tree, a network or a neuron the model is."""
    for attribute in ("rules_", "network_", "neuron_"):
        model = getattr(model, attribute, model)
    sizes: dict[str, object] = {
        name: getattr(model, name) for name in ("n_weights", "n_branches") if hasattr(model, name)
    }
    if isinstance(model, RuleBase):
        per_rule = model.n_conditions / model.n_rules if model.n_rules else np.nan
        sizes |= {"n_rules": model.n_rules, "n_conditions": model.n_conditions}
        sizes |= {"conditions_per_rule": per_rule, "model": str(model)}
    last = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(tree := getattr(last, "tree", last), DecisionTreeClassifier):
        depths = tree.tree_.compute_node_depths()[tree.tree_.children_left < 0] - 1
        # Leaves share their splits, so each split is one condition to read.
        sizes |= {"n_rules": len(depths), "n_conditions": len(depths) - 1}
        sizes |= {"conditions_per_rule": float(depths.mean())}
    if (columns := getattr(model, "columns", None)) is not None:
        sizes |= {"n_columns": len(columns), "columns": list(columns)}
    return sizes
