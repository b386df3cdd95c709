"""Fitting a black box, and then rules to its answers: the part that classes and numbers share."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils.validation import check_is_fitted

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, draw_seed, make_generator
from evoxai._core.types import Floats, Labels, Table
from evoxai._learning import Monotone
from evoxai._methods import METHODS, default_method, suitable_methods
from evoxai._model import closeness
from evoxai._tables import TrainingSet, as_frame, check_size, has_names
from evoxai.surrogate._black_box import BlackBox, Oracle, check_black_box
from evoxai.surrogate._checks import CheckedRules
from evoxai.surrogate._parts import configure_part, fit_black_box
from evoxai.surrogate._transfer_set import ask_oracle, rows_to_ask

_GRACE_SECONDS = 0.3  # what the rules get when the time is already up


class Surrogate(CheckedRules):
    """A black box and the rules that imitate it, as one estimator."""

    stored_attributes = ("rules_", "front_", "surrogate_", "black_box_", "n_queries_")
    optional_attributes = ("unconstrained_rules_",)
    default_black_box: ClassVar[type]
    black_box: Any
    surrogate: Any
    n_queries: int | None
    exclude: Sequence[Any] | None
    monotone: Monotone

    def fit(
        self, X: Table, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the black box to ``y``, then the rules to its answers.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The raw table.
        y : array-like of shape (n_rows,), optional
            The true targets. A black box that is already fitted needs none.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        self.check_settings()
        check_size(*as_frame(X).shape)
        self.__dict__.pop("stop_reason_", None)
        box_rng, rules_rng = self._generators()
        template = self.black_box
        if template is None:
            template = self.default_black_box()
        with self._overall_control() as control:
            model = fit_black_box(template, self, X, y, sample_weight, box_rng, control)
            oracle = self._oracle(model, rows_to_ask(X, sample_weight))
            return self._imitate(oracle, sample_weight, rules_rng, control)

    def fit_oracle(self, oracle: Oracle, sample_weight: ArrayLike | None) -> Self:
        """Imitate a fitted black box that may already have been asked about its table."""
        self.check_settings()
        _, rules_rng = self._generators()
        with self._overall_control() as control:
            return self._imitate(oracle, sample_weight, rules_rng, control)

    def black_box_answers(self, X: Table) -> Labels:
        """Return the answers that the rules imitate."""
        return self._fitted_oracle(X).answers().targets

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
        answers, probabilities = oracle.answers(None, _uses_probabilities(self.surrogate_))
        if probabilities is None:
            evidence = self.rules_.evidence(X, answers)
        else:
            probabilities = probabilities.reindex(columns=self.rules_.classes)
            evidence = self.rules_.evidence(X, answers, probabilities)
        if not hasattr(self, "unconstrained_rules_"):
            return evidence

        unconstrained = self.unconstrained_rules_
        cost = unconstrained.score(X, answers) - evidence.fidelity
        plain_fidelity = None
        if getattr(unconstrained, "is_fuzzy", False):
            plain_fidelity = unconstrained.plain().score(X, answers)
        return replace(evidence, constraint_cost=cost, unconstrained_plain_fidelity=plain_fidelity)

    def select(self, *, n_conditions: int | None = None, min_fidelity: float | None = None) -> Self:
        """Return a copy that predicts with another member of ``front_``, without refitting.

        Parameters
        ----------
        n_conditions : int, optional
            Take the most faithful one with at most this many conditions in all.
        min_fidelity : float, optional
            Take the smallest one that is at least this faithful on the real training rows.

        Returns
        -------
        estimator
        """
        other = super().select(n_conditions=n_conditions, min_fidelity=min_fidelity)
        other.surrogate_ = copy.copy(self.surrogate_)
        other.surrogate_.rules_ = other.rules_
        return other

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        if self.n_queries is not None:
            check_count("n_queries", self.n_queries, least=0, most=1_000_000)
        if self.black_box is not None:
            check_black_box(self.black_box)
        learner = self.learner()
        _check_learner(learner, is_numeric=is_regressor(self))
        check_monotone(learner, self.monotone)
        learner.check_settings()

    def learner(self) -> Any:
        """Return the unfitted estimator of the rules."""
        if self.surrogate is not None:
            return self.surrogate
        is_numeric = is_regressor(self)
        return METHODS[default_method(is_numeric=is_numeric)].learner(is_numeric=is_numeric)

    def _oracle(self, model: BlackBox, X: Table) -> Oracle:
        return Oracle(model, X)

    def _fitted_oracle(self, X: Table) -> Oracle:
        check_is_fitted(self)
        if self.black_box_ is None:
            raise ValueError(
                "The black box was not stored with these rules. Assign yours to black_box_ first."
            )
        return self._oracle(self.black_box_, X)

    def _overall_control(self) -> SearchControl:
        """Start the clock of the whole fit. Each part shows its own progress bar."""
        return SearchControl(self.title, self.n_jobs, self.max_time, verbose=False)

    def _generators(self) -> list[np.random.Generator]:
        """Draw apart for both parts, so that explaining the fitted black box gives these rules."""
        seed = draw_seed(make_generator(self.random_state))
        return np.random.default_rng(seed).spawn(2)

    def _imitate(
        self,
        oracle: Oracle,
        sample_weight: ArrayLike | None,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> Self:
        self._check_oracle(oracle)
        self._record_columns(_header(oracle))
        self.black_box_ = oracle.model
        template = self.learner()
        transfer = ask_oracle(
            oracle,
            self.n_queries,
            sample_weight,
            is_numeric=is_regressor(self),
            with_probabilities=_uses_probabilities(template),
            rng=rng,
            control=control,
        )
        data = transfer.training_set(getattr(self, "class_weight", None))
        self.n_queries_ = int(np.count_nonzero(~data.is_real))
        data, template = self._adapt(data.merged(), template, oracle)

        excluded = [data.schema.find(name, "exclude") for name in self._excluded_names()]
        constrained = clone(template)
        if self.monotone and hasattr(template, "monotone"):
            constrained.set_params(monotone=self.monotone)
        self.surrogate_ = self._fit_rules(constrained, data.without(excluded), oracle, rng, control)
        self.rules_ = self.surrogate_.rules_
        self.front_ = self.surrogate_.front_

        # A second fit, without the constraints, shows what they cost.
        self.__dict__.pop("unconstrained_rules_", None)
        if (excluded or self.monotone) and not control.should_stop():
            self.unconstrained_rules_ = self._fit_rules(template, data, oracle, rng, control).rules_
        self.stop_reason_ = control.reason
        return self

    def _excluded_names(self) -> Sequence[Any]:
        if self.exclude is None:
            return []
        if isinstance(self.exclude, str):
            return [self.exclude]
        return self.exclude

    def _check_oracle(self, oracle: Oracle) -> None:
        """Refuse a black box whose answers are of the other kind."""

    def _adapt(self, data: TrainingSet, learner: Any, oracle: Oracle) -> tuple[TrainingSet, Any]:
        """Return the rows and the learner to use, now that the answers are known."""
        return data, learner

    def _fit_rules(
        self,
        template: BaseEstimator,
        data: TrainingSet,
        oracle: Oracle,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> Any:
        learner = configure_part(template, self, rng, control.seconds_left(least=_GRACE_SECONDS))
        header = _header(oracle, data.schema.left_out)
        with control.delegating(), learner.search_control() as own_control:
            learner.fit_encoded(data, header, own_control)
        control.record(learner.stop_reason_)
        return learner

    def _encode(self, X: Table) -> Floats:
        names = getattr(self, "feature_names_in_", ())
        if not has_names(X) and len(names) == as_frame(X).shape[1]:
            X = as_frame(X).set_axis(names, axis=1)  # An array has the names that its box knows.
        return super()._encode(X)


def check_monotone(learner: Any, monotone: Monotone) -> None:
    """Refuse a constraint that a learner cannot keep on every row."""
    if monotone and not hasattr(learner, "monotone"):
        able = [name for name, method in METHODS.items() if hasattr(method.learner(), "monotone")]
        raise ValueError(
            f"monotone cannot be made to hold with {type(learner).__name__}. Use the method "
            f"{' or '.join(map(repr, able))}."
        )


def _check_learner(learner: Any, *, is_numeric: bool) -> None:
    kinds = []
    for name in suitable_methods(is_numeric=is_numeric):
        kinds.append(type(METHODS[name].learner(is_numeric=is_numeric)))
    if not isinstance(learner, tuple(kinds)):
        names = ", ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"surrogate must be one of these: {names}.")


def _uses_probabilities(learner: Any) -> bool:
    return getattr(learner, "uses_probabilities", False)


def _header(oracle: Oracle, left_out: Sequence[int] = ()) -> Table:
    """Return one row, from which an estimator records the columns."""
    row = oracle.frame.iloc[:1].drop(columns=oracle.frame.columns[list(left_out)])
    if oracle.is_named:
        return row
    return row.to_numpy()
