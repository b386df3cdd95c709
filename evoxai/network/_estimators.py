"""The evolved network as a classifier and as a regressor."""

from collections.abc import Sequence

from evoxai._core.settings import check_choice
from evoxai._core.types import ClassWeight, Seed
from evoxai._learning import TableClassifier, TableRegressor
from evoxai.evolution import SelfConfiguringGP
from evoxai.network._estimator import Callback, NetworkEstimator, Scoring, Start, Training
from evoxai.network._losses import LINKS


class EvolvedNetworkClassifier(TableClassifier, NetworkEstimator):
    """A small neural network, whose blocks and connections are evolved.

    Parameters
    ----------
    training : {"gradient", "published"}, default="gradient"
        Evolve sparse networks, with gradient steps after each mutation. Or follow the paper: every
        connection of a tree, blocks of two neurons, and a GA without gradients.
    max_weights : int, optional
        Spend the whole search on networks of this size. None in ``front_`` is larger.
    activations : list of {"relu", "gaussian", "logistic", "tanh"}, optional
        Those that hidden neurons may have; by default all four.
    scoring : str or callable, optional
        A scikit-learn scorer, which then judges networks on the search's held-out rows. Weights are
        still trained on the loss.
    start : str, Network or fitted estimator, or a list of them, optional
        Trees, as ``tree_`` prints them, and networks for the first generation.
    callback : callable, optional
        Gets a ``SearchState`` of networks after each generation. Returning True ends the search.
    search : SelfConfiguringGP, optional
        Its operators and ``self_configure`` are used, and its ``population_size`` and
        ``generations`` if they were changed. Its other settings are not.
    population_size : int, optional
        Networks in a generation: by default 20, or 8 with ``max_weights``, or 24 as published.
    generations : int, optional
        How many to run. By default 6 to 20, more with more classes; with ``max_weights`` up to
        120, ending after 25 without a gain; as published 16.
    weight_population_size, weight_generations : int, optional
        The budget of the GA that trains a new tree's network: by default 4 and 4, or 40 and 250 as
        published.
    size_penalty : float, default=0.0002
        What each weight adds to a network's loss when ``network_`` is chosen; less with many
        classes or where one dominates, and more on small tables.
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
        The model. It prints as equations.
    tree_ : str
        A tree that holds its neurons and connections, such as ``top5 > (4tg + 2gs)``.
    front_ : NetworkFront
        The best networks of every size, for ``select``.
    population_ : tuple of Network
        The last generation, as trained without the held-out rows.
    history_ : DataFrame
        Fitness and operator probabilities by generation.
    n_evaluations_ : int
        How many weight vectors were really scored on the training rows.
    stop_reason_ : {"completed", "callback", "max_time", "interrupted"}
        Why the search ended.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> model = EvolvedNetworkClassifier(random_state=0).fit(X, y)
    >>> model.score(X, y) > 0.95
    True
    >>> model.select(n_weights=2).network_.n_hidden
    0
    """

    def __init__(
        self,
        *,
        training: Training = "gradient",
        max_weights: int | None = None,
        activations: Sequence[str] | None = None,
        scoring: Scoring = None,
        start: "Start | Sequence[Start] | None" = None,
        callback: Callback = None,
        search: SelfConfiguringGP | None = None,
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
        self.training = training
        self.max_weights = max_weights
        self.activations = activations
        self.scoring = scoring
        self.start = start
        self.callback = callback
        self.search = search
        self.population_size = population_size
        self.generations = generations
        self.weight_population_size = weight_population_size
        self.weight_generations = weight_generations
        self.size_penalty = size_penalty
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def _loss_name(self) -> str:
        return "cross_entropy"


class EvolvedNetworkRegressor(TableRegressor, NetworkEstimator):
    """A small neural network that predicts a number, evolved as the classifier's is.

    It has the parameters of :class:`EvolvedNetworkClassifier` but for ``class_weight``, and the
    same attributes. Predictions stay within the range of the training targets.

    Parameters
    ----------
    loss : {"squared", "huber", "poisson"}, default="squared"
        ``"squared"`` predicts the mean. So does ``"poisson"``, for targets of at least 0 such as
        counts and costs, on which effects multiply. ``"huber"`` shortens the target's tails, so
        that outliers do little harm; under skewed noise it gives a typical value, not the mean.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(-3, 3, 200).reshape(-1, 1)
    >>> model = EvolvedNetworkRegressor(random_state=0).fit(X, X[:, 0] ** 2)
    >>> model.predict([[-2.0], [1.0]]).round()
    array([4., 1.])
    """

    def __init__(
        self,
        *,
        training: Training = "gradient",
        max_weights: int | None = None,
        activations: Sequence[str] | None = None,
        scoring: Scoring = None,
        start: "Start | Sequence[Start] | None" = None,
        callback: Callback = None,
        search: SelfConfiguringGP | None = None,
        population_size: int | None = None,
        generations: int | None = None,
        weight_population_size: int | None = None,
        weight_generations: int | None = None,
        size_penalty: float = 0.0002,
        loss: str = "squared",
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.training = training
        self.max_weights = max_weights
        self.activations = activations
        self.scoring = scoring
        self.start = start
        self.callback = callback
        self.search = search
        self.population_size = population_size
        self.generations = generations
        self.weight_population_size = weight_population_size
        self.weight_generations = weight_generations
        self.size_penalty = size_penalty
        self.loss = loss
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def _loss_name(self) -> str:
        check_choice("loss", self.loss, LINKS)
        return self.loss
