"""What the estimators whose model is a rule base have in common."""

import copy
from typing import Self

from sklearn.utils.validation import check_is_fitted

from evoxai._core.types import Floats
from evoxai._estimator import TableClassifier
from evoxai.rules._front import Front
from evoxai.rules._rule_base import RuleBase


class RuleClassifier(TableClassifier):
    """A classifier that predicts with ``rules_``, one member of ``front_``."""

    rules_: RuleBase
    front_: Front

    def select(self, *, n_conditions: int | None = None, min_fidelity: float | None = None) -> Self:
        """Return a copy that predicts with another rule base from ``front_``, without refitting.

        Parameters
        ----------
        n_conditions : int, optional
            Take the most faithful rule base with at most this many conditions in all.
        min_fidelity : float, optional
            Take the smallest one that is at least this faithful on the training rows.

        Returns
        -------
        estimator
        """
        check_is_fitted(self)
        rules = self.front_.select(n_conditions=n_conditions, min_fidelity=min_fidelity)
        return self._with_rules(rules)

    def _with_rules(self, rules: RuleBase) -> Self:
        other = copy.copy(self)
        other.rules_ = rules
        return other

    def _probabilities(self, values: Floats) -> Floats:
        return self.rules_._probabilities(values)

    def _summary_html(self) -> str:
        return self.rules_._repr_html_()
