"""The learners that a surrogate takes: evoxai's own, a scikit-learn tree, or any other."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.tree import BaseDecisionTree

from evoxai._core.control import SearchControl
from evoxai._core.types import ClassWeight, Table
from evoxai._learning import Monotone, RuleEstimator
from evoxai._methods import METHODS
from evoxai._tables import TrainingSet, like
from evoxai.surrogate._checks import CheckedRules
from evoxai.surrogate._outputs import declared_kind
from evoxai.surrogate._parts import PRECOMPUTED, weight_keyword
from evoxai.surrogate._transfer_set import TransferSet
from evoxai.surrogate._tree import TreeRuleClassifier, TreeRuleRegressor


def check_learner(learner: Any, *, is_numeric: bool) -> None:
    """Refuse what cannot be fitted to a black box's answers."""
    is_estimator = all(hasattr(learner, name) for name in ("get_params", "fit", "predict"))
    if isinstance(learner, type) or not is_estimator:
        raise TypeError(f"surrogate must be a scikit-learn estimator, not {learner!r}.")
    wanted = "regressor" if is_numeric else "classifier"
    if declared_kind(learner) not in (wanted, None):
        raise TypeError(f"surrogate must be a {wanted}, which {type(learner).__name__} is not.")
    if _is_own(learner):
        learner.check_settings()


def check_monotone(learner: Any, monotone: Monotone) -> None:
    """Refuse a constraint that a learner cannot keep on every row."""
    if monotone and not (_is_own(learner) and hasattr(learner, "monotone")):
        able = [name for name, method in METHODS.items() if hasattr(method.learner(), "monotone")]
        raise ValueError(
            f"monotone cannot be made to hold with {type(learner).__name__}. Use the method "
            f"{' or '.join(map(repr, able))}."
        )


def gives_rules(learner: Any) -> bool:
    """Tell whether a learner's model is, or can be written as, evoxai's rules."""
    return _is_own(learner) or isinstance(learner, BaseDecisionTree)


def uses_probabilities(learner: Any) -> bool:
    """Tell whether a learner follows the black box's probabilities too."""
    return getattr(learner, "uses_probabilities", False)


def fit_rules(
    learner: Any, data: TrainingSet, header: Table, control: SearchControl
) -> tuple[Any, RuleEstimator]:
    """Fit to encoded rows. Return the fitted learner, and the estimator that holds its rules."""
    if _is_own(learner):
        with control.delegating(), learner.search_control() as own_control:
            learner.fit_encoded(data.merged(), header, own_control)
        control.record(learner.stop_reason_)
        return learner, learner

    # Equal rows stay apart, because a tree's settings count rows.
    kind = TreeRuleRegressor if is_regressor(learner) else TreeRuleClassifier
    with control.delegating():
        holder = kind(learner).fit_encoded(data, header, control)
    return holder.tree_, holder


def fit_to_table(
    learner: Any,
    transfer: TransferSet,
    excluded: Sequence[int],
    class_weight: ClassWeight,
    control: SearchControl,
) -> Any:
    """Fit any learner to the answered rows, as the kind of table that the user gave."""
    _bind_nested_surrogates(learner)
    weights = transfer.weights(class_weight)
    keyword = weight_keyword(learner)
    weighting = {}
    if keyword is not None and (weights != 1).any():
        weighting[keyword] = weights
    elif keyword is None and (class_weight or np.ptp(transfer.questions.real_weights) > 0):
        warnings.warn(f"The surrogate ({type(learner).__name__}) takes no weights.", stacklevel=4)
    table = like(transfer.oracle.form.X, without_columns(transfer.frame(), excluded))
    with control.delegating():
        learner.fit(table, transfer.answers.targets, **weighting)
    return learner


def without_columns(frame: pd.DataFrame, positions: Sequence[int]) -> pd.DataFrame:
    """Drop columns by their positions."""
    return frame.drop(columns=frame.columns[list(positions)])


def _is_own(learner: Any) -> bool:
    return isinstance(learner, RuleEstimator) and not isinstance(learner, CheckedRules)


def _bind_nested_surrogates(learner: Any) -> None:
    """Let a surrogate in a pipeline or a search take its ``y`` as the black box's answers.

    It would otherwise train a network on them, and imitate that. It cannot ask the real black box,
    since earlier steps may have changed the rows.
    """
    for part in (learner, *learner.get_params().values()):
        if isinstance(part, CheckedRules):
            part.set_params(black_box=PRECOMPUTED)
