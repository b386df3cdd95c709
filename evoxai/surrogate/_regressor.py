"""A model of a number and the scorecard that imitates it, as one estimator."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator

from evoxai._core.types import Seed
from evoxai._learning import Monotone, TableRegressor
from evoxai.network import EvolvedNetworkRegressor
from evoxai.surrogate._base import Surrogate
from evoxai.surrogate._black_box import BlackBox, Oracle
from evoxai.surrogate._outputs import declared_kind


class SurrogateRegressor(Surrogate, TableRegressor):
    """Fit a black box of a number, then a scorecard that imitates it, and predict with the card.

    Parameters
    ----------
    black_box : estimator or function, optional
        By default an :class:`EvolvedNetworkRegressor`. An estimator is cloned and fitted; a
        function or a ``sklearn.frozen.FrozenEstimator`` is used as it is.
    surrogate : estimator, optional
        The learner: a :class:`ScorecardRegressor` (the default), or any scikit-learn regressor. A
        decision tree becomes a scorecard. Any other gets the raw rows, and has no ``rules_``.
    monotone : dict, optional
        1 or -1 by column name. With 1, a higher value never lowers the number; with -1, it never
        raises it.
    n_queries, exclude, random_state, n_jobs, max_time, verbose
        As in :class:`SurrogateClassifier`.

    Attributes
    ----------
    rules_ : Scorecard
        The model.
    front_, black_box_, surrogate_, n_queries_, stop_reason_
        As in :class:`SurrogateClassifier`. Fidelity is R².

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SurrogateRegressor(Ridge(), n_queries=1000, random_state=0).fit(X, y).fidelity(X) > 0.9
    True
    """

    default_black_box = EvolvedNetworkRegressor

    def __init__(
        self,
        black_box: BaseEstimator | BlackBox | None = None,
        surrogate: BaseEstimator | None = None,
        *,
        n_queries: int | None = None,
        exclude: Sequence[Any] | None = None,
        monotone: Monotone = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.black_box = black_box
        self.surrogate = surrogate
        self.n_queries = n_queries
        self.exclude = exclude
        self.monotone = monotone
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def _check_oracle(self, oracle: Oracle) -> None:
        if declared_kind(oracle.model) == "classifier":
            raise ValueError(
                f"The black box ({oracle.name}) is a classifier; use a SurrogateClassifier."
            )
