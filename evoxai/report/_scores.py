"""A model's scores on held-out rows, for the page and for the command."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from evoxai._core.types import Table
from evoxai.dendritic import MDTClassifier
from evoxai.network import EvolvedNetworkClassifier
from evoxai.rules import Evidence
from evoxai.rules._estimator import RuleEstimator
from evoxai.surrogate import SurrogateClassifier


@dataclass(frozen=True, eq=False)
class Scores:
    """Evidence against the ``teacher`` that the rules imitate, and labelled figures."""

    teacher: str
    evidence: Evidence
    figures: dict[str, str]

    @classmethod
    def measure(cls, model: RuleEstimator, X: Table, y: ArrayLike | None) -> Self:
        """Score a model. Without a black box or a neuron, its teacher is the labels."""
        teacher, answers, figures = "labels", y, {}
        if isinstance(model, SurrogateClassifier):
            is_network = isinstance(model.black_box_, EvolvedNetworkClassifier)
            teacher, answers = "network" if is_network else "black box", model.black_box_answers(X)
        elif isinstance(model, MDTClassifier):
            teacher, answers = "neuron", model.ldnm_.predict(X)
        if answers is None:
            raise ValueError("These rules imitate no model, so the report needs the labels y.")
        evidence = model.rules_.evidence(X, answers)
        if y is not None:
            if teacher != "labels":
                figures[f"{teacher.capitalize()} accuracy"] = (
                    f"{np.mean(answers == np.ravel(y)):.1%}"
                )
            figures["Rules accuracy"] = f"{model.score(X, y):.1%}"
        if teacher != "labels":
            low, high = evidence.interval
            figures["Fidelity"] = f"{evidence.fidelity:.1%} (95% interval {low:.1%} to {high:.1%})"
        if model.rules_.is_fuzzy:
            name = "Accuracy" if teacher == "labels" else "Fidelity"
            figures[f"{name}, read plainly"] = f"{evidence.plain_fidelity:.1%}"
        figures["Size"] = model.rules_.describe_size()
        figures["Left to the default rule"] = f"{evidence.default_share:.1%}"
        return cls(teacher, evidence, figures)
