"""The evolved network as scikit-learn estimators."""

import copy
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evoxai._core.control import SearchControl
from evoxai._core.markup import html_text
from evoxai._core.settings import check_choice, check_count, check_number
from evoxai._core.types import ClassWeight, Seed
from evoxai._learning import TableClassifier, TableEstimator, TableRegressor
from evoxai._tables import TrainingSet
from evoxai.network._methods import METHODS, SearchSettings
from evoxai.network._search import NetworkSearch

_LEAST_BUDGETS = {
    "population_size": 2,
    "generations": 1,
    "weight_population_size": 2,
    "weight_generations": 1,
}


class NetworkEstimator(TableEstimator):
    """An estimator that predicts with ``network_``, one member of ``front_``."""

    title = "Network"
    model_attribute = "network_"
    stored_attributes = ("network_", "tree_", "n_evaluations_", "history_")
    optional_attributes = ("front_",)

    def __init__(
        self,
        *,
        training: Literal["gradient", "published"] = "gradient",
        population_size: int | None = None,
        generations: int | None = None,
        weight_population_size: int | None = None,
        weight_generations: int | None = None,
        size_penalty: float = 0.0002,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.training = training
        self.population_size = population_size
        self.generations = generations
        self.weight_population_size = weight_population_size
        self.weight_generations = weight_generations
        self.size_penalty = size_penalty
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def select(self, *, n_weights: int) -> Self:
        """Return a copy that predicts with another member of ``front_``, without refitting.

        Parameters
        ----------
        n_weights : int
            Take the network of least loss with at most this many weights.

        Returns
        -------
        estimator
        """
        check_is_fitted(self)
        if not hasattr(self, "front_"):
            raise ValueError("This network was saved by evoxai 0.1, without a front; fit it again.")
        other = copy.copy(self)
        other.network_, other.tree_, _ = self.front_.design_within(n_weights)
        return other

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        check_choice("training", self.training, METHODS)
        for name, least in _LEAST_BUDGETS.items():
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        check_number("size_penalty", self.size_penalty, allow_zero=True)

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        search = NetworkSearch(data, self._search_settings(), self.size_penalty, rng, control)
        chosen, self.front_, self.history_, self.n_evaluations_ = search.run()
        self.network_, self.tree_, _ = chosen

    def _search_settings(self) -> SearchSettings:
        usual = METHODS[self.training]
        return replace(
            usual,
            population_size=self.population_size or usual.population_size,
            generations=self.generations or usual.generations,
            patience=None if self.generations else usual.patience,
            weights=replace(
                usual.weights,
                population_size=self.weight_population_size or usual.weights.population_size,
                generations=self.weight_generations or usual.weights.generations,
            ),
        )

    def _summary_html(self) -> str:
        return html_text(f"{self.network_!r}, from the tree {self.tree_}")


class EvolvedNetworkClassifier(TableClassifier, NetworkEstimator):
    """A small neural network, designed by a genetic program and trained by a GA.

    Parameters
    ----------
    training : {"gradient", "published"}, default="gradient"
        Give the GA gradient steps, and the trees hidden blocks of up to 16 neurons. Or follow the
        paper: no gradients, and blocks of two.
    population_size : int, optional
        Trees in a generation: by default 20, or 24 as published.
    generations : int, optional
        Generations of trees, all of which are run. By default 16, but ``"gradient"`` ends after
        four without a gain.
    weight_population_size, weight_generations : int, optional
        The budget of the GA that trains each tree's network: by default 4 and 6, or 40 and 250 as
        published.
    size_penalty : float, default=0.0002
        What each weight adds to a network's loss; less with many classes or where one dominates,
        and more on small tables.
    class_weight : "balanced" or dict, optional
        Weights by class label.
    random_state : int, optional
        The seed.
    n_jobs : int, optional
        Threads; -1 for all cores. It does not change the model.
    max_time : float, optional
        Seconds after which the search keeps its best so far, as it does on Ctrl-C.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    network_ : Network
        The model.
    tree_ : str
        Its design, such as ``(in1 + in2) > 4tg``.
    front_ : NetworkFront
        The best networks of several sizes, for ``select``.
    history_ : DataFrame
        Fitness and operator probabilities by generation.
    n_evaluations_ : int
        How many weight vectors were really scored on the training rows.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why the search ended.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> model = EvolvedNetworkClassifier(random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.95
    True
    >>> model.select(n_weights=3).network_.n_hidden
    0
    """

    def __init__(
        self,
        *,
        training: Literal["gradient", "published"] = "gradient",
        population_size: int | None = None,
        generations: int | None = None,
        weight_population_size: int | None = None,
        weight_generations: int | None = None,
        size_penalty: float = 0.0002,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            training=training,
            population_size=population_size,
            generations=generations,
            weight_population_size=weight_population_size,
            weight_generations=weight_generations,
            size_penalty=size_penalty,
            random_state=random_state,
            n_jobs=n_jobs,
            max_time=max_time,
            verbose=verbose,
        )
        self.class_weight = class_weight


class EvolvedNetworkRegressor(TableRegressor, NetworkEstimator):
    """A small neural network that predicts a number, evolved as the classifier's is.

    It has the parameters of :class:`EvolvedNetworkClassifier` but for ``class_weight``, and the
    same attributes. Long tails of the target are shortened for training, so outliers do little
    harm; where the noise is very skewed, it predicts a typical value rather than the mean.
    Predictions stay within the range of the training targets.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 200).reshape(-1, 1)
    >>> model = EvolvedNetworkRegressor(random_state=0).fit(X, X[:, 0] ** 2)
    >>> model.predict([[-2.0], [1.0]]).round()
    array([4., 1.])
    """
