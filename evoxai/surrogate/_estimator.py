"""A black box and the rules that imitate it, as one estimator."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, draw_seed, make_generator
from evoxai._core.types import ClassWeight, Floats, Labels, Seed, Table
from evoxai._estimator import TableClassifier
from evoxai.dendritic import MDTClassifier
from evoxai.fuzzy import FuzzyRuleClassifier
from evoxai.network import EvolvedNetworkClassifier
from evoxai.rules import Evidence, Front, RuleBase
from evoxai.rules._estimator import RuleClassifier
from evoxai.surrogate._black_box import BlackBox, ask, check_black_box
from evoxai.surrogate._lesson import Lesson, prepare_lesson
from evoxai.tables._limits import check_size
from evoxai.tables._schema import as_frame, unusable_reason
from evoxai.tables._training import check_targets, combine_weights

_LEARNERS = (FuzzyRuleClassifier, MDTClassifier)
_BLACK_BOX_TIME_SHARE = 0.7
_GRACE_SECONDS = 0.3  # what the rules get when the time is already up


class SurrogateClassifier(RuleClassifier):
    """Fit a black box, then rules that imitate it, and predict with the rules.

    Parameters
    ----------
    black_box : estimator or function, optional
        By default an :class:`EvolvedNetworkClassifier`. An estimator is cloned and fitted; a
        function or a ``sklearn.frozen.FrozenEstimator`` is used as it is.
    surrogate : FuzzyRuleClassifier or MDTClassifier, optional
        The rule learner, by default a :class:`FuzzyRuleClassifier`.
    n_queries : int, optional
        How many extra rows near the data the black box is asked about; 0 for none. By default,
        as many as bring the table to 12,000 rows.
    class_weight : "balanced" or dict, optional
        Weights by class label, for both parts.
    random_state : int, optional
        The seed. It also seeds any part that has none of its own.
    n_jobs : int, optional
        Threads for evoxai's own parts; -1 for all cores. It does not change the model.
    max_time : float, optional
        Seconds for evoxai's own parts together. They then keep their best so far, as they do on
        Ctrl-C.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    black_box_, surrogate_ : estimator
        The fitted parts.
    rules_ : RuleBase
        The model.
    front_ : Front
        The best rule base at each size, scored on the real rows alone.
    n_queries_ : int
        How many extra rows were asked about.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why the searches ended.
    """

    def __init__(
        self,
        black_box: BaseEstimator | BlackBox | None = None,
        surrogate: BaseEstimator | None = None,
        *,
        n_queries: int | None = None,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.black_box = black_box
        self.surrogate = surrogate
        self.n_queries = n_queries
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(
        self, X: Table, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the black box to ``y``, then the rules to its answers.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The raw table.
        y : array-like of shape (n_rows,), optional
            Class labels. A black box that is already fitted needs none.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        self._check_settings()
        check_size(*as_frame(X).shape)
        self._check_columns(X, reset=True)
        # Drawn apart, so that explaining the same black box with the same seed gives these rules.
        box_rng, rng = np.random.default_rng(draw_seed(make_generator(self.random_state))).spawn(2)
        with SearchControl("Surrogate", self.n_jobs, self.max_time, verbose=False) as control:
            self.black_box_ = self._fit_black_box(X, y, sample_weight, box_rng, control)
            self._choose_columns(X)
            lesson = prepare_lesson(
                self.black_box_, X, self.n_queries, sample_weight, self.class_weight, rng, control
            )
            self._fit_rules(lesson, rng, control)
            self._score_front(X, lesson)
        self.n_queries_ = len(lesson.answers) - len(lesson.real_weights)
        self.stop_reason_ = control.reason
        return self

    def fidelity(self, X: Table) -> float:
        """Return the share of rows on which the rules and the black box agree.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows that ``fit`` did not see give an honest figure.

        Returns
        -------
        float
        """
        return float(np.mean(self.predict(X) == self._answers(X)))

    def evidence(self, X: Table) -> Evidence:
        """Measure the rules against the black box: per rule, per class and per row.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        Evidence
        """
        self._check_columns(X, reset=False)
        return self.rules_.evidence(self._readable(X), self._answers(X))

    def _check_settings(self) -> None:
        if self.n_queries is not None:
            check_count("n_queries", self.n_queries, least=0, most=1_000_000)
        if self.black_box is not None:
            check_black_box(self.black_box)
        is_frozen = isinstance(self.black_box, FrozenEstimator)
        model = getattr(self.black_box, "estimator", None) if is_frozen else self.black_box
        if isinstance(model, BaseEstimator) and is_regressor(model):
            raise ValueError("The black box is a regressor; evoxai explains only classifiers.")
        if self.surrogate is not None and not isinstance(self.surrogate, _LEARNERS):
            raise TypeError("surrogate must be a FuzzyRuleClassifier or an MDTClassifier.")
        if self.surrogate is not None:
            self.surrogate._check_settings()

    def _part(
        self, template: BaseEstimator, rng: np.random.Generator, seconds: float | None
    ) -> BaseEstimator:
        """Clone a part, and fill in the settings that it leaves open."""
        part = clone(template)
        for name, value in part.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                part.set_params(**{name: draw_seed(rng)})
        if isinstance(part, TableClassifier):
            limits = [limit for limit in (seconds, part.max_time) if limit is not None]
            part.set_params(
                n_jobs=part.n_jobs or self.n_jobs,
                verbose=part.verbose or self.verbose,
                max_time=min(limits, default=None),
            )
        return part

    def _fit_black_box(
        self,
        X: Table,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> BlackBox:
        template = EvolvedNetworkClassifier() if self.black_box is None else self.black_box
        if isinstance(template, FrozenEstimator):
            return template.estimator
        if not hasattr(template, "fit"):
            return template
        targets = check_targets(y, len(as_frame(X)))
        model = self._part(template, rng, self.max_time and self.max_time * _BLACK_BOX_TIME_SHARE)
        weighting = {}
        if sample_weight is not None or self.class_weight is not None:
            if has_fit_parameter(model, "sample_weight"):
                weighting["sample_weight"] = combine_weights(
                    targets, sample_weight, self.class_weight
                )
            else:
                warnings.warn("The black box takes no weights; only the rules do.", stacklevel=3)
        with control.delegating():
            model.fit(X, targets, **weighting)
        control.record(getattr(model, "stop_reason_", "completed"))
        return model

    def _choose_columns(self, X: Table) -> None:
        """Leave out columns that a pipeline can read and rules cannot, such as dates."""
        self._kept = []
        for position, (name, cells) in enumerate(as_frame(X).items()):
            if reason := unusable_reason(cells):
                warnings.warn(f"The rules leave out {name!r}, which {reason}.", stacklevel=3)
            else:
                self._kept.append(position)

    def _readable(self, X: Table) -> Table:
        frame = as_frame(X)
        return X if len(self._kept) == frame.shape[1] else frame.iloc[:, self._kept]

    def _fit_rules(self, lesson: Lesson, rng: np.random.Generator, control: SearchControl) -> None:
        template = FuzzyRuleClassifier() if self.surrogate is None else self.surrogate
        self.surrogate_ = self._part(template, rng, control.seconds_left(least=_GRACE_SECONDS))
        table = self._readable(lesson.table)
        given = pd.unique(lesson.answers[lesson.weights > 0]).tolist()
        if len(given) > 1:
            with control.delegating():
                self.surrogate_.fit(table, lesson.answers, sample_weight=lesson.weights)
            control.record(self.surrogate_.stop_reason_)
        else:
            message = (
                f"The black box answers {given[0]!r} on every row; only a default rule is left."
            )
            warnings.warn(message, stacklevel=3)
            self.surrogate_ = FuzzyRuleClassifier()
            self.surrogate_._fit_default_rule(table, lesson.answers, lesson.weights)
        self.rules_, self._schema = self.surrogate_.rules_, self.surrogate_._schema
        known = np.asarray(getattr(self.black_box_, "classes_", self.rules_.classes))
        is_complete = known.ndim == 1 and np.isin(self.rules_.classes, known).all()
        self.classes_ = np.sort(known) if is_complete else self.rules_.classes

    def _score_front(self, X: Table, lesson: Lesson) -> None:
        answers, table = lesson.answers[: len(lesson.real_weights)], self._readable(X)
        self.front_ = Front._of(
            (rules, float(np.average(rules.predict(table) == answers, weights=lesson.real_weights)))
            for rules in dict.fromkeys([self.rules_, *self.surrogate_.front_])
        )

    def _answers(self, X: Table) -> Labels:
        if self.black_box_ is None:
            raise ValueError(
                "The black box was not stored with these rules. Assign yours to black_box_ first."
            )
        return ask(self.black_box_, X)

    def _with_rules(self, rules: RuleBase) -> Self:
        other = super()._with_rules(rules)
        other.surrogate_ = self.surrogate_._with_rules(rules)
        return other

    def _encode(self, X: Table) -> Floats:
        self._check_columns(X, reset=False)
        return self._schema.encode(self._readable(X))

    def _probabilities(self, values: Floats) -> Floats:
        probabilities = np.zeros((values.shape[1], len(self.classes_)))
        positions = np.searchsorted(self.classes_, self.rules_.classes)
        probabilities[:, positions] = self.rules_._probabilities(values)
        return probabilities
