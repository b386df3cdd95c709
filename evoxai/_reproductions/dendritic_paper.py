"""The LDNM paper's tables and figures, measured again."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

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
    NEURON_PIPELINES,
    Comparison,
    DendriticStage,
    Entry,
    EstimatorStage,
    Fold,
    LabelledTable,
    Measuring,
    Outcome,
    Stage,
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


class _PaperTable(NamedTuple):
    """One of the paper's tables, and the measure that it holds."""

    number: int
    title: str
    metric: str
    published: pd.DataFrame
    scale: int = 100


_TABLES = [
    _PaperTable(5, "accuracy", "accuracy", paper.ACCURACY),
    _PaperTable(5, "branches", "n_branches", paper.BRANCHES, scale=1),
    _PaperTable(6, "precision", "precision", paper.PRECISION),
    _PaperTable(7, "recall", "recall", paper.RECALL),
    _PaperTable(8, "fidelity of the MDT to the LDNM", "fidelity", paper.FIDELITY),
]


class _Baseline(EstimatorStage):
    def run(self, fold: Fold, measuring: Measuring) -> Iterator[Outcome]:
        with warnings.catch_warnings():  # The paper's MLP stops at scikit-learn's default limit.
            warnings.simplefilter("ignore", ConvergenceWarning)
            outcomes = list(super().run(fold, measuring))
        yield from outcomes


def binary_task(name: str) -> LabelledTable:
    """Load one of the paper's tasks, with the class that it looks for as 1."""
    dataset = datasets.load(name)
    return LabelledTable(dataset.X, dataset.y.isin(_POSITIVE[name]).to_numpy(int))


def reproduce(reproduction: Reproduction) -> dict[str, str | bytes]:
    """Run the experiment and return its files, by name."""
    page = Page("The logic dendritic neuron and its trees", "dendritic", reproduction)
    tasks = {name: binary_task(name) for name in paper.TASKS}
    stages: list[Stage] = [
        _neuron_stage(MDTClassifier(training="published"), suffix="_published"),
        _neuron_stage(MDTClassifier(), suffix=""),
    ]
    for name, model in _BASELINES.items():
        stages.append(_Baseline(Entry(name, make_pipeline(MinMaxScaler(), model))))
    comparison = reproduction.run(tasks, stages, _REPEATS)
    page.say(
        "Scores are percentages on test folds, with scaling fitted on training rows. *Paper* is "
        'the published mean, *rerun* is `training="published"`, and *default* is evoxai\'s own '
        "training."
    )
    _overview(page, comparison)
    _single_class_folds(page, comparison)
    _baselines(page, comparison)
    for table in _TABLES:
        _beside_paper(page, comparison, table)
    _figures(page, tasks, reproduction.seed)
    return page.finish(comparison)


def _neuron_stage(model: MDTClassifier, suffix: str) -> DendriticStage:
    return DendriticStage({view: Entry(view + suffix, model) for view in NEURON_PIPELINES})


def _beside_paper(page: Page, comparison: Comparison, table: _PaperTable) -> None:
    """Set the rerun and the default beside each column of a published table."""
    parts = []
    for name, published in table.published.items():
        title = _TITLES[name]
        ours = {f"{name}_published": f"{title} rerun", name: f"{title} default"}
        parts.append(published.astype(float).rename(f"{title} paper"))
        parts.append(by_task(comparison, table.metric, ours, table.scale))
    page.say(f"## Table {table.number}: {table.title}")
    file_name = f"table{table.number}_{table.metric.removeprefix('n_')}"
    page.table(file_name, with_mean(pd.concat(parts, axis="columns")))


def _overview(page: Page, comparison: Comparison) -> None:
    rows = {
        "paper": {
            "LDNM accuracy": paper.ACCURACY["ldnm"].mean(),
            "MDT accuracy": paper.ACCURACY["mdt"].mean(),
            "fidelity": paper.FIDELITY["mdt"].mean(),
            "pruned branches": paper.BRANCHES["pruned_ldnm"].mean(),
            "conditions": np.nan,
        }
    }
    means = comparison.summary.groupby("pipeline").mean(numeric_only=True)
    for title, suffix in [("rerun", "_published"), ("default", "")]:
        rows[title] = {
            "LDNM accuracy": 100 * means.loc[f"ldnm{suffix}", "accuracy"],
            "MDT accuracy": 100 * means.loc[f"mdt{suffix}", "accuracy"],
            "fidelity": 100 * means.loc[f"mdt{suffix}", "fidelity"],
            "pruned branches": means.loc[f"pruned_ldnm{suffix}", "n_branches"],
            "conditions": means.loc[f"mdt{suffix}", "n_conditions"],
        }
    page.say("## Means over the six tasks")
    page.table("overview", pd.DataFrame.from_dict(rows, orient="index").reset_index(names=""))


def _single_class_folds(page: Page, comparison: Comparison) -> None:
    folds = comparison.folds[comparison.folds["pipeline"].str.contains("ldnm|mdt")]
    # One answer for every row is right on one whole class and wrong on the other.
    is_single_class = (folds["balanced_accuracy"] == 0.5) & folds["recall"].isin([0, 1])
    counts = folds[is_single_class].groupby(["dataset", "pipeline"]).size()
    cases = "; ".join(f"{task}, {name}: {count}" for (task, name), count in counts.items())
    page.say(f"Folds on which a model predicted a single class: {cases or 'none'}.")


def _baselines(page: Page, comparison: Comparison) -> None:
    names = {name: name for name in _BASELINES} | {"ldnm_published": "LDNM"}
    ours = by_task(comparison, "accuracy", names, 100)
    both = ours.map("{:.1f}".format) + paper.BASELINE_ACCURACY.map(" ({:.1f})".format)
    page.say("## Table 3: accuracy beside seven baselines", "Rerun, with the paper's in brackets.")
    page.table("table3_baselines", both.reset_index())

    ranking = friedman_holm(ours, "LDNM")
    recomputed = friedman_holm(paper.BASELINE_ACCURACY, "LDNM").table
    parts = [ranking.table.add_suffix(" rerun"), paper.RANKS.add_suffix(" paper")]
    table = pd.concat(parts, axis="columns")
    table["rank from the paper's Table 3"] = recomputed["rank"]
    page.say(
        "## Table 4: Friedman ranks, tested against the LDNM",
        f"Friedman's p for the rerun is {ranking.p_value:.3f}. The last column differs from the "
        "paper's ranks because ties share their mean rank here; the paper gave its tie on iris to "
        "the LDNM.",
    )
    page.table("table4_ranks", table.rename_axis("classifier").reset_index(), digits=3)


def _figures(page: Page, tasks: dict[str, LabelledTable], seed: int) -> None:
    positives = "; ".join(f"{', '.join(classes)} ({name})" for name, classes in _POSITIVE.items())
    page.say(
        "## Figures 8 and 9: pruned neurons and their trees",
        f"One fit on all rows of each task. Class 1 is: {positives}.",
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
