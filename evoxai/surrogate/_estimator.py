"""A classifier and the rules that imitate it, as one estimator."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from evoxai._core.types import ClassWeight, Floats, Seed, Table
from evoxai._learning import Monotone, TableClassifier
from evoxai._tables import TrainingSet
from evoxai.network import EvolvedNetworkClassifier
from evoxai.rule_list import RuleListClassifier
from evoxai.surrogate._base import Surrogate
from evoxai.surrogate._black_box import BlackBox, Oracle


class SurrogateClassifier(Surrogate, TableClassifier):
    """Fit a black box, then rules that imitate it, and predict with the rules.

    Parameters
    ----------
    black_box : estimator or function, optional
        By default an :class:`EvolvedNetworkClassifier`. An estimator is cloned and fitted; a
        function or a ``sklearn.frozen.FrozenEstimator`` is used as it is.
    surrogate : estimator, optional
        The rule learner: a :class:`FuzzyRuleClassifier` (the default), :class:`RuleListClassifier`,
        :class:`ScorecardClassifier` or :class:`MDTClassifier`.
    n_queries : int, optional
        How many extra rows near the data the black box is asked about; 0 for none. By default,
        as many as bring the table to 12,000 rows.
    threshold : float, optional
        Imitate the decision "the second class, from this probability on". For a function that
        returns one number per row, the classes are 0 and 1.
    exclude : list of str, optional
        Columns that the rules may not name. The black box still gets them, so this hides its use
        of them; ``evidence`` shows what it costs.
    monotone : dict, optional
        For a list or a scorecard, 1 or -1 by column name. With 1, a higher value never moves the
        answer away from the second class; with -1, never toward it.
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
        self.threshold = threshold
        self.exclude = exclude
        self.monotone = monotone
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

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
        known = super().predict_proba(X)
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, np.searchsorted(self.classes_, self.rules_.classes)] = known
        return probabilities

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        super().check_settings()
        is_number = isinstance(self.threshold, Real) and np.isfinite(self.threshold)
        if self.threshold is not None and not is_number:
            raise ValueError(f"threshold must be a number, not {self.threshold!r}.")

    def _oracle(self, model: BlackBox, X: Table) -> Oracle:
        return Oracle(model, X, self.threshold)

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

        answered = data.classes[data.class_totals > 0].tolist()
        has_risk_to_follow = data.probabilities is not None and len(data.classes) > 1
        if len(answered) == 1 and not has_risk_to_follow:
            warnings.warn(
                f"The black box answers {answered[0]!r} on every row; only a default rule is left.",
                stacklevel=5,
            )
            learner = RuleListClassifier()
        if self.threshold is not None and data.probabilities is not None:
            data = replace(data, cutoff=float(self.threshold))
        return data, learner
