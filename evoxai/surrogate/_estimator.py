"""A classifier and the rules that imitate it, as one estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from evoxai._core.types import ClassWeight, Floats, Seed, Table
from evoxai._learning import Monotone, RuleEstimator, TableClassifier
from evoxai._tables import TrainingSet
from evoxai.network import EvolvedNetworkClassifier
from evoxai.rule_list import RuleListClassifier
from evoxai.surrogate._base import Surrogate
from evoxai.surrogate._black_box import BlackBox, Oracle
from evoxai.surrogate._event import Event, reversed_signs
from evoxai.surrogate._learners import gives_rules


def _has_probabilities(surrogate: "SurrogateClassifier") -> bool:
    return surrogate.surrogate is None or hasattr(surrogate.surrogate, "predict_proba")


class SurrogateClassifier(Surrogate, TableClassifier):
    """Fit a black box, then rules that imitate it, and predict with the rules.

    Parameters
    ----------
    black_box : estimator or function, optional
        By default an :class:`EvolvedNetworkClassifier`. An estimator is cloned and fitted; a
        function or a ``sklearn.frozen.FrozenEstimator`` is used as it is.
    surrogate : estimator, optional
        The learner: a :class:`FuzzyRuleClassifier` (the default), :class:`RuleListClassifier`,
        :class:`ScorecardClassifier`, :class:`MDTClassifier`, or any scikit-learn classifier. A
        decision tree becomes a rule base. Any other gets the raw rows, and has no ``rules_``.
    n_queries : int, optional
        How many extra rows near the data the black box is asked about; 0 for none. By default,
        as many as bring the table to 12,000 rows.
    positive : class label, optional
        The event, of two classes. By default it is the one that sorts last.
    threshold : float, optional
        Imitate the decision "the positive class, from this probability on". For a function that
        returns one number per row, the classes are 0 and 1.
    exclude : list of str, optional
        Columns that the rules may not name. The black box still gets them, so this hides its use
        of them; ``evidence`` shows what it costs.
    monotone : dict, optional
        For a list or a scorecard, 1 or -1 by column name. With 1, a higher value never moves the
        answer away from the positive class; with -1, never toward it.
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
    rules_ : RuleBase or Scorecard
        The model.
    front_ : Front
        The best rule base at each size, scored on the real rows alone.
    n_queries_ : int
        How many extra rows were asked about.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why the searches ended.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> SurrogateClassifier(SVC(), random_state=0).fit(X, y).fidelity(X) > 0.9
    True
    """

    default_black_box = EvolvedNetworkClassifier

    def __init__(
        self,
        black_box: BaseEstimator | BlackBox | None = None,
        surrogate: BaseEstimator | None = None,
        *,
        n_queries: int | None = None,
        positive: Any = None,
        threshold: float | None = None,
        exclude: Sequence[Any] | None = None,
        monotone: Monotone = None,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.black_box = black_box
        self.surrogate = surrogate
        self.n_queries = n_queries
        self.positive = positive
        self.threshold = threshold
        self.exclude = exclude
        self.monotone = monotone
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def event(self) -> Event:
        """Return the positive class and the threshold, as they were set."""
        return Event(self.positive, self.threshold)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Table) -> Floats:
        """Return each row's probability for each of ``classes_``.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is 0 for a class that the black box never answered.
        """
        if hasattr(self, "rules_"):
            known = super().predict_proba(X)
            classes = self.rules_.classes
        else:
            table = self._learner_table(X)
            known = self.surrogate_.predict_proba(table)
            classes = self.surrogate_.classes_
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, classes)] = known
        return probabilities

    def _check_oracle(self, oracle: Oracle) -> None:
        if oracle.gives_numbers:
            raise ValueError(
                f"The black box ({oracle.name}) is a regressor, or gives continuous numbers. Give "
                "a threshold to cut them at, or imitate them with a SurrogateRegressor."
            )

    def _adapt(self, data: TrainingSet, learner: Any, oracle: Oracle) -> tuple[TrainingSet, Any]:
        self.classes_ = data.classes
        if oracle.classes is not None and np.isin(data.classes, oracle.classes).all():
            self.classes_ = np.sort(oracle.classes)
        if self.event().is_given:
            data = self._with_event(data, oracle)

        answered = data.classes[data.class_totals > 0].tolist()
        if len(answered) == 1 and data.probabilities is None and gives_rules(learner):
            warnings.warn(
                f"The black box answers {answered[0]!r} on every row; only a default rule is left.",
                stacklevel=6,
            )
            learner = RuleListClassifier()
        return data, learner

    def _with_event(self, data: TrainingSet, oracle: Oracle) -> TrainingSet:
        """Keep both classes, even if one is never the answer, and carry the cut to the learner."""
        is_second = self._positive_label(oracle) == self.classes_[1]
        labels = np.searchsorted(self.classes_, data.targets)
        data = replace(data, classes=self.classes_, labels=labels)
        if self.threshold is None or data.probabilities is None:
            return data
        if is_second:
            return replace(data, cutoff=float(self.threshold))
        return replace(data, cutoff=1 - float(self.threshold))

    def _positive_label(self, oracle: Oracle) -> Any:
        if self.positive is None and oracle.classes is not None:
            return self.event().label_in(oracle.classes)  # They need not be sorted.
        return self.event().label_in(self.classes_)

    def _signs(self, oracle: Oracle) -> Monotone:
        """Turn the constraint round if need be, since a learner's is about its second class."""
        if self.event().is_given and self._positive_label(oracle) == self.classes_[0]:
            return reversed_signs(self.monotone)
        return self.monotone

    def _finish(self, holder: RuleEstimator, oracle: Oracle) -> None:
        if not self.event().is_given:
            return
        threshold = self.threshold if oracle.cuts_probability else None
        holder.name_event(self._positive_label(oracle), threshold)
