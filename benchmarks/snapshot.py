"""Hold a refactoring to what the estimators print and predict.

Run ``snapshot.py record FILE`` before a change and ``snapshot.py check FILE`` after it, on the same
processor. Name estimators after FILE to fit only those.
"""

import argparse
import difflib
import hashlib
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from common import load

import evoxai
from evoxai.persistence import dumps

CLASS_TABLES = ["iris", "heart", "crx"]
NUMBER_TABLES = ["auto_mpg", "insurance"]
SEEDS = [0, 1]
N_ROWS = 300
SHORT_PUBLISHED_RUN = {"population_size": 6, "generations": 3, "weight_generations": 10}

ESTIMATORS = {
    "network": evoxai.EvolvedNetworkClassifier(),
    "network_published": evoxai.EvolvedNetworkClassifier(
        training="published", **SHORT_PUBLISHED_RUN
    ),
    "network_regressor": evoxai.EvolvedNetworkRegressor(),
    "fuzzy": evoxai.FuzzyRuleClassifier(),
    "fuzzy_uniform": evoxai.FuzzyRuleClassifier(partition="uniform"),
    "list": evoxai.RuleListClassifier(),
    "scorecard": evoxai.ScorecardClassifier(),
    "scorecard_steps": evoxai.ScorecardClassifier(steps=True),
    "scorecard_regressor": evoxai.ScorecardRegressor(),
    "ldnm": evoxai.LDNMClassifier(),
    "ldnm_published": evoxai.LDNMClassifier(training="published", epochs=200),
    "mdt": evoxai.MDTClassifier(),
    "surrogate": evoxai.SurrogateClassifier(n_queries=1000),
    "surrogate_regressor": evoxai.SurrogateRegressor(n_queries=1000),
}


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def describe(model, X, y):
    """Return, as lines, all that a user sees of a fitted model."""
    stored = json.loads(dumps(model))["model"]
    parts = [
        f"predict: {digest(repr(model.predict(X).tolist()))}",
        f"file: {digest(json.dumps(stored, sort_keys=True))}",
    ]
    if hasattr(model, "predict_proba"):
        parts.append(f"predict_proba: {digest(repr(model.predict_proba(X).tolist()))}")
    if hasattr(model, "network_"):
        parts.append(model.network_.to_python())
    if hasattr(model, "rules_"):
        parts.append(str(model.rules_))
        parts.append(str(model.front_.to_frame()))
        parts.append(str(model.why(X.iloc[:3])))
        parts.append(str(model.rules_.evidence(X, y)))
        parts.append(model.rules_.to_latex())
    return "\n".join(parts).splitlines()


def snapshot(name):
    """Fit one estimator to each table with each seed."""
    tables = NUMBER_TABLES if name.endswith("regressor") else CLASS_TABLES
    lines = []
    for table in tables:
        X, y = load(table)
        rows = np.random.default_rng(0).permutation(len(X))[:N_ROWS]
        X = X.iloc[rows]
        y = y[rows]
        for seed in SEEDS:
            model = ESTIMATORS[name].set_params(random_state=seed)
            lines.append(f"# {name}, {table}, seed {seed}")
            lines.extend(describe(model.fit(X, y), X, y))
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "check"])
    parser.add_argument("file", type=Path)
    parser.add_argument("estimators", nargs="*", default=list(ESTIMATORS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    snapshots = {name: snapshot(name) for name in arguments.estimators}
    if arguments.action == "record":
        arguments.file.write_text(json.dumps(snapshots, indent=1))
        return 0

    recorded = json.loads(arguments.file.read_text())
    changed = [name for name in snapshots if snapshots[name] != recorded[name]]
    for name in changed:
        print("\n".join(difflib.unified_diff(recorded[name], snapshots[name], lineterm="")))
    print(f"Changed: {', '.join(changed) or 'none'}")
    return len(changed)


if __name__ == "__main__":
    sys.exit(main())
