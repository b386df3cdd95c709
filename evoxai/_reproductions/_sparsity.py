"""Whether a sparser network gives smaller or more faithful rules."""

import pandas as pd
from sklearn.base import BaseEstimator, clone

from evoxai._reproductions._results import Page, by_task
from evoxai.experiments import Comparison, Entry, EstimatorStage
from evoxai.surrogate import SurrogateClassifier

_BUDGETS = (5, 10, 25, 200)
_SPARSE = 10
_DENSE = 200


def sparsity_stages(network: BaseEstimator, learner: BaseEstimator) -> list[EstimatorStage]:
    """Fit the same rules to a network of each size. Without a penalty, it may use all of that."""
    stages = []
    for budget in _BUDGETS:
        sized = clone(network).set_params(max_weights=budget, size_penalty=0)
        rules = Entry(_rules_name(budget), SurrogateClassifier(surrogate=learner))
        stages.append(EstimatorStage(Entry(_network_name(budget), sized), [rules]))
    return stages


def report_sparsity(page: Page, comparison: Comparison) -> None:
    """Say what changes between a sparse and a dense network, and show the means at each size."""
    differences = _differences(comparison)
    sizes = differences[differences["measure"] == "n_conditions"]
    fidelities = differences[differences["measure"] == "fidelity"]
    page.say(
        "## Do sparser networks give smaller or more faithful rules?",
        f"With at most {_SPARSE} weights in place of {_DENSE}, the rules are significantly smaller "
        f"on {(sizes['high'] < 0).sum()} of {len(sizes)} tasks and larger on "
        f"{(sizes['low'] > 0).sum()}. They are significantly more faithful on "
        f"{(fidelities['low'] > 0).sum()} and less on {(fidelities['high'] < 0).sum()}.",
        "The rules are evoxai's default, with queries. These are means over the tasks:",
    )
    page.table("sparsity", pd.DataFrame([_means(comparison, budget) for budget in _BUDGETS]))
    page.say("The sparse network's rules minus the dense one's, with 95% intervals:")
    page.table("sparsity_differences", differences, digits=3)


def _network_name(budget: int) -> str:
    return f"network_of_{budget}_weights"


def _rules_name(budget: int) -> str:
    return f"rules_on_{budget}_weights"


def _means(comparison: Comparison, budget: int) -> dict[str, float]:
    network = _network_name(budget)
    rules = _rules_name(budget)
    parts = [
        by_task(comparison, "n_weights", {network: "weights"}),
        by_task(comparison, "accuracy", {network: "network accuracy"}, 100),
        by_task(comparison, "n_conditions", {rules: "conditions"}),
        by_task(comparison, "fidelity", {rules: "fidelity"}, 100),
        by_task(comparison, "accuracy", {rules: "rules accuracy"}, 100),
    ]
    return {"max_weights": budget, **pd.concat(parts, axis=1).mean()}


def _differences(comparison: Comparison) -> pd.DataFrame:
    sparse = _rules_name(_SPARSE)
    dense = _rules_name(_DENSE)
    rows = []
    for measure in ("n_conditions", "fidelity"):
        for task in by_task(comparison, measure, {sparse: sparse}).index:
            difference = comparison.paired_test(sparse, dense, measure, task)
            rows.append([measure, task, difference.mean, difference.low, difference.high])
    return pd.DataFrame(rows, columns=["measure", "task", "difference", "low", "high"])
