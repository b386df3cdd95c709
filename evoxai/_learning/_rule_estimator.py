"""What the estimators whose model is a few rules have in common."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from evoxai._core.control import SearchControl
from evoxai._core.types import Labels, Table
from evoxai._learning._estimator import TableEstimator
from evoxai._learning._summaries import summarize, with_target_name, with_truth
from evoxai._tables import TrainingSet
from evoxai.rules import Evidence, Front, Reasons
from evoxai.rules._model import Source


class RuleEstimator(TableEstimator):
    """An estimator that predicts with ``rules_``, one member of ``front_``."""

    title = "Rules"
    model_attribute = "rules_"
    stored_attributes: ClassVar[tuple[str, ...]] = ("rules_", "front_", "history_")
    rules_: Any  # a RuleBase or a Scorecard
    front_: Front

    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        super().fit(X, y, sample_weight)
        self._replace_rules(lambda models: with_target_name(models, y))
        return self

    def fit_encoded(self, data: TrainingSet, X: Table, control: SearchControl) -> Self:
        """Learn from encoded rows, and keep summaries of them with the rules."""
        super().fit_encoded(data, X, control)
        self._replace_rules(lambda models: summarize(models, data, self._source(data)))
        return self

    def record_truth(self, X: Table, y: ArrayLike) -> Self:
        """Measure rules that imitate a model against their training rows' true targets.

        ``check`` can then set each rule's precision in training beside that on new rows.

        Parameters
        ----------
        X : DataFrame or array-like
            The training rows.
        y : array-like of shape (n_rows,)

        Returns
        -------
        self
        """
        if self.plain_model().training is None:
            raise ValueError("These rules hold no summary of their training rows. Fit them again.")
        self._replace_rules(lambda models: with_target_name(with_truth(models, X, y), y))
        return self

    def name_event(self, positive: Any, threshold: float | None = None) -> None:
        """Let the rules, at every size, say which class is the event."""
        self._replace_rules(lambda models: [own.with_event(positive, threshold) for own in models])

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

    def oracle_probabilities(self, X: Table) -> pd.DataFrame | None:
        """Return the probabilities of what the rules imitate, by class, if it has any."""
        return None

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

    def what_if(
        self, X: Any, *, to: Any, fixed: Any = None, directions: Any = None, bounds: Any = None
    ) -> pd.DataFrame:
        """Change each row as little as gives an answer.

        Parameters
        ----------
        X : table, Series or dict
        to, fixed, directions, bounds
            As in ``rules_.what_if``.

        Returns
        -------
        DataFrame
        """
        rules = self.plain_model()
        return rules.what_if(X, to=to, fixed=fixed, directions=directions, bounds=bounds)

    def _replace_rules(self, change: Callable[[list[Any]], list[Any]]) -> None:
        """Change ``rules_`` and the front's members together. One that is both stays both."""
        old = list(dict.fromkeys([self.rules_, *self.front_]))
        new = dict(zip(old, change(old), strict=True))
        self.rules_ = new[self.rules_]
        self.front_ = replace(self.front_, members=tuple(new[member] for member in self.front_))

    def _source(self, data: TrainingSet) -> Source:
        if data.probabilities is not None and self.rules_.adds_points:
            return Source.PROBABILITIES
        if data.is_imitation:
            return Source.ANSWERS
        return Source.LABELS

    def _summary_html(self) -> str:
        return self.rules_._repr_html_()
