"""The evolved network as a scikit-learn estimator."""

from html import escape

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.settings import check_count, check_number
from evoxai._core.types import ClassWeight, Seed
from evoxai._estimator import TableClassifier
from evoxai.network._search import NetworkSearch, NetworkSearchSettings
from evoxai.tables._training import TrainingSet


class EvolvedNetworkClassifier(TableClassifier):
    """A small neural network, designed by a genetic program and trained by a GA.

    Parameters
    ----------
    population_size, generations : int, default=24 and 16
        The budget of the genetic program.
    weight_population_size, weight_generations : int, default=40 and 250
        The budget of the GA that trains each tree's network.
    size_penalty : float, default=0.0002
        What each weight adds to a network's loss; less where one class dominates.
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
        Its design, such as ``(in1 + in2) > 2tg``.
    history_ : DataFrame
        Fitness and operator probabilities by generation.
    n_evaluations_ : int
        How many weight vectors were really scored on the training rows.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why the search ended.
    """

    title = "Network"
    model_attribute = "network_"

    def __init__(
        self,
        *,
        population_size: int = 24,
        generations: int = 16,
        weight_population_size: int = 40,
        weight_generations: int = 250,
        size_penalty: float = 0.0002,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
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

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        self._checked_settings()

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        design = NetworkSearch(data, self._checked_settings(), rng, control).run()
        self.network_, self.tree_, self.history_, self.n_evaluations_ = design

    def _checked_settings(self) -> NetworkSearchSettings:
        check_count("population_size", self.population_size, least=2)
        check_count("generations", self.generations)
        check_count("weight_population_size", self.weight_population_size, least=2)
        check_count("weight_generations", self.weight_generations)
        check_number("size_penalty", self.size_penalty, allow_zero=True)
        return NetworkSearchSettings(
            self.population_size,
            self.generations,
            self.weight_population_size,
            self.weight_generations,
            self.size_penalty,
        )

    def _summary_html(self) -> str:
        return f"<p>{self.network_!r}, from the tree <code>{escape(self.tree_)}</code></p>"
