"""The LDNM paper's tables and figures, measured again."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from evoxai import datasets
from evoxai._reproductions import _ldnm_paper as paper
from evoxai._reproductions._results import Page, Reproduction, by_task, with_mean
from evoxai.dendritic import MDTClassifier
from evoxai.experiments import (
    Comparison,
    DendriticStage,
    EstimatorStage,
    Fold,
    Record,
    Stage,
    Task,
    friedman_holm,
)
from evoxai.report._page import Picture
from evoxai.report._plots import neuron_size, plot_neuron, plot_trees, trees_size

_REPEATS = 6
# The paper does not say how it made its tasks binary. These match its KNN, SVM and Bayes columns.
_POSITIVE = {
    "iris": ["versicolor"],
    "transfusion": ["donated"],
    "glass": ["container", "tableware", "headlamp"],
    "wine": ["cultivar 2"],
    "heart": ["disease"],
    "heart_failure": ["died"],
}
_BASELINES = {
    "KNN": KNeighborsClassifier(5),
    "SVM": SVC(gamma="auto"),
    "Decision tree": DecisionTreeClassifier(max_depth=5),
    "Random forest": RandomForestClassifier(10, max_depth=3),
    "MLP": MLPClassifier(),
    "Naive Bayes": GaussianNB(),
    "AdaBoost": AdaBoostClassifier(n_estimators=50),
}
_TITLES = {"ldnm": "LDNM", "pruned_ldnm": "pruned", "mdt": "MDT"}


class _Baseline(EstimatorStage):
    def run(self, fold: Fold) -> Iterator[Record]:
        with warnings.catch_warnings():  # The paper's MLP stops at scikit-learn's default limit.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return iter(list(super().run(fold)))


def binary_task(name: str) -> Task:
    """Load one of the paper's tasks, with the class that it looks for as 1."""
    dataset = datasets.load(name)
    return Task(dataset.X, dataset.y.isin(_POSITIVE[name]).to_numpy(int))


def reproduce(reproduction: Reproduction) -> dict[str, str | bytes]:
    """Run the experiment and return its files, by name."""
    page = Page("The logic dendritic neuron and its trees", "dendritic", reproduction)
    tasks = {name: binary_task(name) for name in paper.TASKS}
    stages: list[Stage] = [
        DendriticStage(MDTClassifier(training="published"), "_published"),
        DendriticStage(MDTClassifier()),
        *(
            _Baseline(name, make_pipeline(MinMaxScaler(), model))
            for name, model in _BASELINES.items()
        ),
    ]
    comparison = reproduction.run(tasks, stages, _REPEATS)
    page.say(
        "Scores are percentages on test folds, with scaling fitted on training rows. *Paper* is "
        'the published mean, *rerun* is `training="published"`, and *default* is evoxai\'s own '
        "training."
    )
    _overview(page, comparison)
    _baselines(page, comparison)
    for heading, metric, published, scale in [
        ("Table 5: accuracy", "accuracy", paper.ACCURACY, 100),
        ("Table 5: branches", "n_branches", paper.BRANCHES, 1),
        ("Table 6: precision", "precision", paper.PRECISION, 100),
        ("Table 7: recall", "recall", paper.RECALL, 100),
        ("Table 8: fidelity of the MDT to the LDNM", "fidelity", paper.FIDELITY, 100),
    ]:
        page.say(f"## {heading}")
        name = f"table{heading[6]}_{metric.removeprefix('n_')}"
        page.table(name, with_mean(_beside(comparison, metric, published, scale)))
    _figures(page, tasks, reproduction.seed)
    return page.finish(comparison)


def _beside(
    comparison: Comparison, metric: str, published: pd.DataFrame, scale: float
) -> pd.DataFrame:
    parts = []
    for name in published:
        ours = {f"{name}_published": f"{_TITLES[name]} rerun", name: f"{_TITLES[name]} default"}
        parts.append(published[name].astype(float).rename(f"{_TITLES[name]} paper"))
        parts.append(by_task(comparison, metric, ours, scale))
    return pd.concat(parts, axis=1)


def _overview(page: Page, comparison: Comparison) -> None:
    means = comparison.summary.groupby("pipeline").mean(numeric_only=True)
    rows = [["paper", *paper.ACCURACY[["ldnm", "mdt"]].mean(), *paper.FIDELITY.mean()]]
    rows[0] += [paper.BRANCHES["pruned_ldnm"].mean(), np.nan]
    for title, suffix in [("rerun", "_published"), ("default", "")]:
        whole, pruned, trees = (means.loc[name + suffix] for name in _TITLES)
        scores = 100 * np.array([whole["accuracy"], trees["accuracy"], trees["fidelity"]])
        rows.append([title, *scores, pruned["n_branches"], trees["n_conditions"]])
    columns = ["", "LDNM accuracy", "MDT accuracy", "fidelity", "pruned branches", "conditions"]
    page.say("## Means over the six tasks")
    page.table("overview", pd.DataFrame(rows, columns=columns))

    folds = comparison.folds[comparison.folds["pipeline"].str.contains("ldnm|mdt")]
    # One answer for every row is right on one whole class and wrong on the other.
    flat = folds[(folds["balanced_accuracy"] == 0.5) & folds["recall"].isin([0, 1])]
    cases = [
        f"{task}, {name}: {n}"
        for (task, name), n in flat.groupby(["dataset", "pipeline"]).size().items()
    ]
    page.say(f"Folds on which a model predicted a single class: {'; '.join(cases) or 'none'}.")


def _baselines(page: Page, comparison: Comparison) -> None:
    names = {name: name for name in _BASELINES} | {"ldnm_published": "LDNM"}
    ours = by_task(comparison, "accuracy", names, 100)
    both = ours.map("{:.1f}".format) + paper.BASELINE_ACCURACY.map(" ({:.1f})".format)
    page.say("## Table 3: accuracy beside seven baselines", "Rerun, with the paper's in brackets.")
    page.table("table3_baselines", both.reset_index())

    ranking = friedman_holm(ours, "LDNM")
    recomputed = friedman_holm(paper.BASELINE_ACCURACY, "LDNM").table
    table = pd.concat(
        [ranking.table.add_suffix(" rerun"), paper.RANKS.add_suffix(" paper")], axis=1
    ).assign(**{"rank from the paper's Table 3": recomputed["rank"]})
    page.say(
        "## Table 4: Friedman ranks, tested against the LDNM",
        f"Friedman's p for the rerun is {ranking.p_value:.3f}. The last column differs from the "
        "paper's ranks because ties share their mean rank here; the paper gave its tie on iris to "
        "the LDNM.",
    )
    page.table("table4_ranks", table.rename_axis("classifier").reset_index(), digits=3)


def _figures(page: Page, tasks: dict[str, Task], seed: int) -> None:
    page.say(
        "## Figures 8 and 9: pruned neurons and their trees",
        "One fit on all rows of each task. Class 1 is: "
        + "; ".join(f"{', '.join(classes)} ({name})" for name, classes in _POSITIVE.items())
        + ".",
    )
    lines = ["| task | pruned neuron, rerun | trees, rerun | trees, default |", "|---|---|---|---|"]
    for name, task in tasks.items():
        rerun = MDTClassifier(training="published", random_state=seed).fit(task.X, task.y)
        default = MDTClassifier(random_state=seed).fit(task.X, task.y)
        neuron = Picture("neuron", partial(plot_neuron, rerun.pruned_), neuron_size(rerun.pruned_))
        cells = [page.picture(f"{name}_neuron", neuron)]
        for kind, rules in [("rerun", rerun.rules_), ("default", default.rules_)]:
            trees = Picture("trees", partial(plot_trees, rules), trees_size(rules))
            cells.append(page.picture(f"{name}_trees_{kind}", trees))
        lines.append(f"| {name} | {' | '.join(cells)} |")
    page.say("\n".join(lines))
