"""What the estimators whose model is a few rules have in common."""

import copy
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evoxai._core.types import Labels, Table
from evoxai._learning._estimator import TableEstimator
from evoxai.rules import Evidence, Front, Reasons


class RuleEstimator(TableEstimator):
    """An estimator that predicts with ``rules_``, one member of ``front_``."""

    title = "Rules"
    model_attribute = "rules_"
    stored_attributes: ClassVar[tuple[str, ...]] = ("rules_", "front_", "history_")
    rules_: Any  # a RuleBase or a Scorecard
    front_: Front

    @property
    def oracle_name(self) -> str | None:
        """What the rules imitate, such as ``black box``; ``None`` if they learn the target."""
        return None

    def oracle_answers(self, X: Table) -> Labels:
        """Return the answers of what the rules imitate."""
        raise ValueError("These rules imitate no model.")

    def oracle_evidence(self, X: Table) -> Evidence:
        """Measure the rules against what they imitate."""
        return self.plain_model().evidence(X, self.oracle_answers(X))

    def select(self, *, n_conditions: int | None = None, min_fidelity: float | None = None) -> Self:
        """Return a copy that predicts with another member of ``front_``, without refitting.

        Parameters
        ----------
        n_conditions : int, optional
            Take the most faithful one with at most this many conditions in all.
        min_fidelity : float, optional
            Take the smallest one that is at least this faithful on the training rows.

        Returns
        -------
        estimator
        """
        check_is_fitted(self)
        other = copy.copy(self)
        other.rules_ = self.front_.select(n_conditions=n_conditions, min_fidelity=min_fidelity)
        return other

    def why(self, row: Any) -> Reasons:
        """Give the reasons for the rules' answer, ranked and in words.

        Parameters
        ----------
        row : Series, dict or table

        Returns
        -------
        Reasons
        """
        return self.plain_model().why(row)

    def what_if(self, X: Any, *, to: Any, fixed: Any = None) -> pd.DataFrame:
        """Change each row as little as gives an answer. See ``rules_.what_if``.

        Parameters
        ----------
        X : table, Series or dict
        to : class label, number or pair of numbers
        fixed : list of str, optional
            Columns that may not change.

        Returns
        -------
        DataFrame
        """
        return self.plain_model().what_if(X, to=to, fixed=fixed)

    def _summary_html(self) -> str:
        return self.rules_._repr_html_()
