"""The neuro-fuzzy paper's experiment, and a test of whether the network halves the rules.

From "Self-Configuring Evolutionary Algorithms Based Design of Hybrid Interpretable Machine
Learning Models".
"""

from functools import partial

import pandas as pd
from sklearn.base import BaseEstimator, clone

from evoxai import datasets
from evoxai._reproductions._results import Page, Reproduction, by_task, with_mean
from evoxai.experiments import Comparison, EstimatorStage, Task
from evoxai.fuzzy import FuzzyRuleClassifier
from evoxai.network import EvolvedNetworkClassifier
from evoxai.report._page import Picture
from evoxai.report._plots import network_size, plot_comparison, plot_network
from evoxai.surrogate import SurrogateClassifier

_REPEATS = 4
# The rules and conditions of the paper's example rule bases.
_EXAMPLE_SIZES = {
    "transfusion": (2, 5),
    "breast_cancer": (2, 5),
    "credit_risk": (3, 5),
    "banknote": (3, 4),
    "user_knowledge": (4, 7),
}
_ABOUT_HALF = 0.6


def _learners(quick: bool) -> dict[str, FuzzyRuleClassifier]:
    """Return each configuration, with and without a size penalty."""
    budget = {"population_size": 4, "generations": 3} if quick else {}
    published = FuzzyRuleClassifier(
        partition="uniform", max_conditions=16, local_moves=0, population_size=100, generations=150
    ).set_params(size_penalty=0.003, **budget)
    default = FuzzyRuleClassifier().set_params(**budget)
    return {
        "published": published,
        "published_unpenalised": clone(published).set_params(size_penalty=0),
        "default": default,
        "default_unpenalised": clone(default).set_params(size_penalty=0),
    }


def reproduce(reproduction: Reproduction) -> dict[str, str | bytes]:
    """Run the experiment and return its files, by name."""
    page = Page("Evolved networks and their fuzzy rules", "fuzzy", reproduction)
    loaded = map(datasets.load, _EXAMPLE_SIZES)
    tasks = {data.name: Task(data.X, data.y.to_numpy()) for data in loaded}
    small_budget = {"population_size": 4, "generations": 2, "weight_generations": 10}
    budget = small_budget if reproduction.quick else {}
    learners = _learners(reproduction.quick)
    network = EvolvedNetworkClassifier().set_params(**budget)
    published_network = clone(network).set_params(training="published")

    # Both sides see the same rows with the same weights; only the targets differ.
    surrogates: dict[str, BaseEstimator] = {
        f"{name}_on_network": SurrogateClassifier(surrogate=learner, n_queries=0)
        for name, learner in learners.items()
    }
    surrogates["default_with_queries"] = SurrogateClassifier(surrogate=learners["default"])
    published = {name: surrogates.pop(name) for name in list(surrogates) if "published" in name}
    stages = [
        EstimatorStage("published_network", published_network, published),
        EstimatorStage("network", network, surrogates),
    ]
    stages += [EstimatorStage(f"{name}_on_labels", learner) for name, learner in learners.items()]
    comparison = reproduction.run(tasks, stages, _REPEATS)

    _test_halving(page, comparison, list(learners))
    _accuracies(page, comparison)
    shown = comparison.summary.filter(regex="^(?!.*unpenalised)", axis=0)
    chart = Picture("Accuracy against size", partial(plot_comparison, shown), (7, 3.8))
    page.say(page.picture("size_accuracy", chart))
    examples = {
        "Default": SurrogateClassifier(network, learners["default"]),
        "Published configuration": SurrogateClassifier(
            published_network, learners["published"], n_queries=0
        ),
    }
    _examples(page, tasks, examples)
    return page.finish(comparison)


def _test_halving(page: Page, comparison: Comparison, configurations: list[str]) -> None:
    rows = []
    for name in configurations:
        sides = {f"{name}_on_labels": "labels", f"{name}_on_network": "network"}
        for task, on_labels, on_network in by_task(comparison, "n_conditions", sides).itertuples():
            gap = comparison.paired_test(
                f"{name}_on_network", f"{name}_on_labels", "n_conditions", task
            )
            rows.append([name, task, on_labels, on_network, gap.mean, gap.low, gap.high])
    columns = ["configuration", "task", "on labels", "on network", "difference", "low", "high"]
    table = pd.DataFrame(rows, columns=columns)
    table["ratio"] = table["on network"] / table["on labels"]

    smaller = table["high"] < 0
    halved, own = smaller & (table["ratio"] <= _ABOUT_HALF), table["task"] == "breast_cancer"
    verdict = "reproduces only in part" if halved[own].any() else "does not reproduce"
    page.say(
        "## Are rules fitted to the network half the size?",
        "For breast_cancer the paper reports 15.98 conditions on labels and 8.15 on the network, "
        f"a ratio of 0.51. **That claim {'reproduces' if halved[own].all() else verdict} here.** "
        f"On breast_cancer, {halved[own].sum()} of {own.sum()} configurations give a significant "
        f"drop to {_ABOUT_HALF:.0%} or less. Over all tasks {halved.sum()} of {len(table)} do, "
        f"and {smaller.sum()} give a significant drop of any size.",
        "Both sides have the same learner, budget, seed and rows, without queries. *Published* is "
        "a network trained without gradients, and for the rules a plain GA on uniform three-term "
        "partitions; the paper gives no budgets, so that has 100 individuals for 150 generations. "
        "Sizes are mean conditions, and *low* to *high* is the difference's 95% interval from the "
        "corrected resampled t-test.",
    )
    page.table("claim", table, digits=2)


def _accuracies(page: Page, comparison: Comparison) -> None:
    for title, name, network, imitation in [
        ("The published configuration", "published", "published_network", "published_on_network"),
        ("evoxai's defaults, with queries", "default", "network", "default_with_queries"),
    ]:
        on_labels = f"{name}_on_labels"
        parts = [
            by_task(comparison, "accuracy", {network: "1 network"}, 100),
            by_task(comparison, "accuracy", {on_labels: "2 rules on labels"}, 100),
            by_task(comparison, "fidelity", {imitation: "3 rules against network"}, 100),
            by_task(comparison, "plain_fidelity", {imitation: "3 read plainly"}, 100),
            by_task(comparison, "accuracy", {imitation: "4 those against labels"}, 100),
            by_task(comparison, "n_weights", {network: "weights"}),
            by_task(comparison, "n_rules", {on_labels: "rules in 2", imitation: "rules in 3"}),
            by_task(
                comparison,
                "n_conditions",
                {on_labels: "conditions in 2", imitation: "conditions in 3"},
            ),
        ]
        page.say(f"## {title}", "The paper's four accuracies, in percent on test folds, and sizes.")
        page.table(name, with_mean(pd.concat(parts, axis=1)))


def _examples(
    page: Page, tasks: dict[str, Task], templates: dict[str, SurrogateClassifier]
) -> None:
    page.say("## Examples", "One fit on all rows of each task.")
    for name, task in tasks.items():
        models = {
            title: clone(template).set_params(random_state=page.reproduction.seed)
            for title, template in templates.items()
        }
        for model in models.values():
            model.fit(task.X, task.y)
        network = models["Default"].black_box_.network_
        picture = Picture(
            "The default network", partial(plot_network, network), network_size(network)
        )
        page.say(
            f"### {name}",
            "The paper's example has {} rules and {} conditions.".format(*_EXAMPLE_SIZES[name]),
            page.picture(f"{name}_network", picture),
        )
        for title, model in models.items():
            listing = "\n\n".join(str(model.rules_).split("\n\n")[:2])
            page.say(f"{title}:", f"```text\n{listing}\n```")
