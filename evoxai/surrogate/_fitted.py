"""Using a fitted surrogate: its answers, those of its black box, and how close the two are."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from evoxai._core.markup import html_text
from evoxai._core.types import Floats, Labels, Table
from evoxai._model import closeness
from evoxai._tables import as_frame, has_names, like, name_of
from evoxai.surrogate._black_box import Oracle
from evoxai.surrogate._checks import CheckedRules
from evoxai.surrogate._event import Event
from evoxai.surrogate._learners import uses_probabilities, without_columns


class NoRulesError(AttributeError, ValueError):
    """Rules were asked of a surrogate whose learner has none."""


class FittedSurrogate(CheckedRules):
    """A learner, with or without rules, beside the black box that it imitates."""

    black_box_: Any
    surrogate_: Any
    exclude: Sequence[Any] | None

    def __getattr__(self, name: str) -> Any:
        # Python comes here only for an attribute that is not set.
        if name in ("rules_", "front_") and "surrogate_" in vars(self):
            raise NoRulesError(
                f"This needs rules, and the surrogate ({type(self.surrogate_).__name__}) has none. "
                "Use one of evoxai's rule learners or a scikit-learn tree; the fitted learner "
                "itself is in surrogate_."
            )
        return super().__getattribute__(name)

    def event(self) -> Event:
        """Return the positive class and the threshold, as they were set."""
        return Event()

    def predict(self, X: Table) -> Labels:
        if hasattr(self, "rules_"):
            return super().predict(X)
        table = self._learner_table(X)
        return np.ravel(self.surrogate_.predict(table))

    def black_box_answers(self, X: Table) -> Labels:
        """Return the answers that the rules imitate."""
        return self._fitted_oracle(X).answers().targets

    def black_box_probabilities(self, X: Table) -> pd.DataFrame | None:
        """Return the black box's probabilities, with a column for each of its classes, if any."""
        return self._fitted_oracle(X).answers(with_probabilities=True).probabilities

    def fidelity(self, X: Table) -> float:
        """Return the share of rows on which rules and black box agree or, for numbers, R².

        Parameters
        ----------
        X : DataFrame or array-like
            Rows that ``fit`` did not see give an honest figure.

        Returns
        -------
        float
        """
        own = self.predict(X)
        return closeness(own, self.black_box_answers(X), is_numeric=is_regressor(self))

    def evidence(self, X: Table) -> Any:
        """Measure the rules against the black box: per rule, per class and per row.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        Evidence
        """
        self._encode(X)
        oracle = self._fitted_oracle(X)
        answers, probabilities = oracle.answers(None, uses_probabilities(self.surrogate_))
        if probabilities is None:
            evidence = self.rules_.evidence(X, answers)
        else:
            probabilities = probabilities.reindex(columns=self.rules_.classes)
            evidence = self.rules_.evidence(X, answers, probabilities)
        evidence = replace(evidence, against=f"the {self.oracle_name}")
        if not hasattr(self, "unconstrained_rules_"):
            return evidence

        unconstrained = self.unconstrained_rules_
        cost = unconstrained.score(X, answers) - evidence.fidelity
        plain_fidelity = None
        if unconstrained.has_plain_reading:
            plain_fidelity = unconstrained.plain().score(X, answers)
        return replace(evidence, constraint_cost=cost, unconstrained_plain_fidelity=plain_fidelity)

    def select(self, *, n_conditions: int | None = None, min_fidelity: float | None = None) -> Self:
        other = super().select(n_conditions=n_conditions, min_fidelity=min_fidelity)
        if hasattr(self.surrogate_, "rules_"):
            other.surrogate_ = copy.copy(self.surrogate_)
            other.surrogate_.rules_ = other.rules_
        return other

    def _fitted_oracle(self, X: Table) -> Oracle:
        check_is_fitted(self)
        if self.black_box_ is None:
            raise ValueError(
                "The black box was not stored with these rules. Assign yours to black_box_ first."
            )
        return Oracle(self.black_box_, self._in_fitted_order(X), self.event())

    def _in_fitted_order(self, X: Table) -> Table:
        """Put named columns in their order in ``fit``, which a function may rely on."""
        names = list(getattr(self, "feature_names_in_", ()))
        if not has_names(X):
            return self._with_fitted_names(X)
        frame = as_frame(X)
        if list(frame.columns) != names and set(frame.columns) == set(names):
            return like(X, frame[names])
        return X

    def _with_fitted_names(self, X: Table) -> Table:
        names = getattr(self, "feature_names_in_", ())
        if not has_names(X) and len(names) == as_frame(X).shape[1]:
            return as_frame(X).infer_objects().set_axis(names, axis=1)
        return X

    def _encode(self, X: Table) -> Floats:
        return super()._encode(self._with_fitted_names(X))

    def _excluded_names(self) -> Sequence[Any]:
        if self.exclude is None:
            return []
        if isinstance(self.exclude, str):
            return [self.exclude]
        return self.exclude

    def _excluded_positions(self, frame: pd.DataFrame) -> list[int]:
        excluded = {name_of(name) for name in self._excluded_names()}
        return [at for at, name in enumerate(frame.columns) if name_of(name) in excluded]

    def _learner_table(self, X: Table) -> Table:
        """Return rows as a learner without rules was fitted on them."""
        check_is_fitted(self)
        if not self._excluded_names():
            return X
        frame = as_frame(self._with_fitted_names(X))
        return like(X, without_columns(frame, self._excluded_positions(frame)))

    def _summary_html(self) -> str:
        if hasattr(self, "rules_"):
            return super()._summary_html()
        return html_text(repr(self.surrogate_), tag="code")
