"""Runs in a peers' environment: replaces a file of scorecards.py's jobs with their results."""

import json
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd


def figs(X, y, size):
    from imodels import FIGSRegressor

    model = FIGSRegressor(max_rules=size, random_state=0).fit(X, y)
    return model.predict, model.complexity_


def rule_fit(X, y, size):
    """Its penalties come from a fixed grid, so the target is standardised."""
    from imodels import RuleFitRegressor

    model = RuleFitRegressor(max_rules=size, random_state=0).fit(X, (y - y.mean()) / y.std())
    linear_terms = np.count_nonzero(model.coef[: X.shape[1]])
    conditions = int(linear_terms + sum(len(rule.terms) for rule in model.rules_))
    return lambda rows: y.mean() + y.std() * model.predict(rows), conditions


def boosting_machine(X, y, size):
    """Its size is the number of cells in its tables."""
    from interpret.glassbox import ExplainableBoostingRegressor

    # One bag in place of 14, which would take minutes here.
    model = ExplainableBoostingRegressor(outer_bags=1, n_jobs=1, random_state=0).fit(X, y)
    return model.predict, int(sum(np.count_nonzero(table) for table in model.term_scores_))


def faster_risk(X, y, size):
    """As in its documentation: up to 100 thresholds in each column, and the best of its pool."""
    from fasterrisk.binarization_util import BinBinarizer
    from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

    binarizer = BinBinarizer()
    binarizer.fit(pd.DataFrame(X).rename(columns=str))

    def steps(rows):
        return np.asarray(binarizer.transform(pd.DataFrame(rows).rename(columns=str))[0], float)

    optimizer = RiskScoreOptimizer(X=steps(X), y=2.0 * y - 1, k=size)
    optimizer.optimize()
    multiplier, intercept, points = optimizer.get_models(0)
    model = RiskScoreClassifier(multiplier, intercept, points)
    return lambda rows: model.predict_prob(steps(rows)), int(np.count_nonzero(points))


PEERS = {"FIGS": figs, "RuleFit": rule_fit, "EBM": boosting_machine, "FasterRisk": faster_risk}
LIBRARIES = {"EBM": "interpret.glassbox", "FasterRisk": "fasterrisk.binarization_util"}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    path, results = Path(sys.argv[1]), []
    for peer, size, X, y, X_test in json.loads(path.read_text()):
        import_module(LIBRARIES.get(peer, "imodels"))  # Importing is no part of a fit.
        start = time.process_time()
        predict, conditions = PEERS[peer](np.array(X, float), np.array(y, float), size)
        seconds = time.process_time() - start
        predictions = np.ravel(predict(np.array(X_test, float))).tolist()
        results.append({"predictions": predictions, "conditions": conditions, "seconds": seconds})
    path.write_text(json.dumps(results))
