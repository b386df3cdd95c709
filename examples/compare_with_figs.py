"""Set imodels' FIGS beside evoxai's rules, as surrogates of your own forest. Needs imodels."""

from imodels import FIGSClassifier
from sklearn.ensemble import RandomForestClassifier

from evoxai import SurrogateClassifier, compare, datasets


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
    # Without extra queries, both learners see the same rows and the same answers.
    surrogates={"fuzzy": SurrogateClassifier(n_queries=0), "FIGS": FIGSClassifier(max_rules=6)},
    size={"FIGS": figs_size},
    random_state=0,
)
print(comparison.summary[["accuracy", "fidelity", "n_rules", "n_conditions"]].round(3), end="\n\n")
print(comparison.to_latex(["accuracy", "fidelity", "n_conditions"]))
