"""Set FIGS beside a scorecard at equal sizes, as surrogates of a forest. Needs imodels."""

from imodels import FIGSClassifier
from sklearn.ensemble import RandomForestClassifier

from evoxai import ScorecardClassifier, compare, datasets


def figs_size(figs):
    """Count FIGS as evoxai counts a tree: each split is a condition, and each leaf a rule."""
    return {"n_conditions": figs.complexity_, "n_rules": figs.complexity_ + len(figs.trees_)}


data = datasets.load("breast_cancer")
comparison = compare(
    data.X,
    data.y,
    cv=3,
    pipelines=[],
    black_box=RandomForestClassifier(50),
    # Both learners get the same rows, queries and answers, and are fitted once for each size.
    surrogates={"scorecard": ScorecardClassifier(), "FIGS": lambda n: FIGSClassifier(max_rules=n)},
    n_queries=1000,
    sizes=[3, 6],
    size={"FIGS": figs_size},
    random_state=0,
)
print(comparison.summary[["size", "accuracy", "fidelity", "n_conditions"]].round(3), end="\n\n")
print(comparison.at_size(6).to_latex(["accuracy", "fidelity", "n_conditions"]))
