"""``evoxai explain --method all``: every method on equal terms, and the best for its size."""

import time
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from evoxai._core.types import Labels
from evoxai._methods import METHODS, suitable_methods
from evoxai._model import closeness
from evoxai.cli._learner import fit_to_target, make_learner, make_surrogate, within_size
from evoxai.cli._problem import Problem
from evoxai.cli._settings import learner_settings, run_settings
from evoxai.surrogate import Answers, measure_skill

# What a condition must add to the skill. Between even classes, that is half a point of fidelity.
_CONDITION_PENALTY = 0.01
_LEAST_SECONDS = 0.3  # what a method gets when the time is already up


@dataclass(frozen=True)
class Contest:
    """The fitted models by method, and the merit of each on the training rows."""

    models: dict[str, Any]
    merits: dict[str, float]

    @property
    def winner(self) -> str:
        """The method to keep; on a tie, the first."""
        return max(self.merits, key=self.merits.__getitem__)

    def describe(self, X: pd.DataFrame, truth: pd.Series | None) -> str:
        """Set the methods side by side on held-out rows, and say which is kept."""
        kept = self.models[self.winner]
        wanted = truth
        if hasattr(kept, "black_box_answers"):
            wanted = kept.black_box_answers(X)
        rows = {}
        for method, model in self.models.items():
            figures = _figures(model.rules_, X, wanted, truth)
            rows[method] = figures | {"Merit": f"{self.merits[method]:.3f}"}
        table = pd.DataFrame.from_dict(rows, orient="index").to_string()
        return (
            f"The methods side by side, on {len(X):,} held-out rows:\n{table}\n"
            "Merit is measured on the training rows: how far the rules are ahead of a guess, from "
            f"0 to 1,\nless {_CONDITION_PENALTY} for each condition unless --conditions is given. "
            f"Kept: {self.winner}.\n"
        )


def fit_all_methods(train: Problem, arguments: Namespace) -> Contest:
    """Fit every method that the target and the flags allow, to the same answers."""
    started = time.monotonic()
    learners = {name: make_learner(name, train, arguments) for name in _methods(train, arguments)}
    if arguments.direct:
        X = train.X
        answers = Answers(np.asarray(train.y))
    else:
        template = make_surrogate(next(iter(learners.values())), train, arguments)
        transfer = template.make_transfer_set(train.X, train.y)
        X = transfer.oracle.form.X
        answers = transfer.real_answers()

    models: dict[str, Any] = {}
    for method, learner in learners.items():
        seconds = _share_of_time(arguments, started, len(learners) - len(models))
        if arguments.direct:
            learner.set_params(**run_settings(arguments) | {"max_time": seconds})
            model = fit_to_target(learner, train, arguments)
        else:
            model = clone(template).set_params(surrogate=learner, max_time=seconds)
            model.fit_transfer_set(transfer)
        # A refit for --stability trains the network too, and so needs the whole time.
        models[method] = within_size(model.set_params(max_time=arguments.max_time), arguments)
        if model.stop_reason_ == "interrupted":
            break

    merits = {}
    for method, model in models.items():
        merits[method] = measure_skill(model.rules_, X, answers)
        if arguments.conditions is None:
            merits[method] -= _CONDITION_PENALTY * model.rules_.n_conditions
    return Contest(models, merits)


def _methods(train: Problem, arguments: Namespace) -> list[str]:
    """Name the methods that have every setting that the flags ask for."""
    needed = {name for name, _ in learner_settings(arguments).values()}
    if arguments.monotone:
        needed.add("monotone")
    methods = []
    for method in suitable_methods(is_numeric=train.is_numeric):
        if needed <= set(METHODS[method].learner(is_numeric=train.is_numeric).get_params()):
            methods.append(method)
    return methods


def _share_of_time(arguments: Namespace, started: float, n_waiting: int) -> float | None:
    if arguments.max_time is None:
        return None
    seconds_left = arguments.max_time - (time.monotonic() - started)
    return max(seconds_left / n_waiting, _LEAST_SECONDS)


def _figures(rules: Any, X: pd.DataFrame, wanted: Any, truth: pd.Series | None) -> dict[str, Any]:
    own = rules.predict(X)
    is_numeric = rules.task.is_regression

    def agreement(answers: Labels, targets: Any) -> str:
        share = closeness(answers, targets, is_numeric=is_numeric)
        if is_numeric:
            return f"R² {share:.3f}"
        return f"{share:.1%}"

    figures = {
        "Rules": rules.n_rules,
        "Conditions": rules.n_conditions,
        "Fidelity": agreement(own, wanted),
        "Read plainly": "",
    }
    if rules.has_plain_reading:
        figures["Read plainly"] = agreement(rules.plain().predict(X), wanted)
    if truth is None:
        return figures
    figures["Accuracy"] = agreement(own, truth)
    if truth.nunique() == 2 and not is_numeric:
        figures["AUC"] = f"{_auc(rules, X, truth):.3f}"
    return figures


def _auc(rules: Any, X: pd.DataFrame, truth: pd.Series) -> float:
    """Return the area under the ROC curve, which is the same for either of two classes."""
    return roc_auc_score(truth == rules.classes[-1], rules.predict_proba(X)[:, -1])
