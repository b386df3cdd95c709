"""The logic dendritic neuron as a scikit-learn estimator."""

from typing import Literal

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.markup import html_table, html_text
from evoxai._core.settings import check_choice, check_count, check_number
from evoxai._core.types import ClassWeight, Seed
from evoxai._learning import TableClassifier
from evoxai._tables import TrainingSet
from evoxai.dendritic._search import NeuronSettings, train_neurons


class DendriticClassifier(TableClassifier):
    """The settings that the neuron and its trees share."""

    title = "Neuron"

    def __init__(
        self,
        *,
        training: Literal["sparse", "published"] = "sparse",
        n_branches: int | None = None,
        epochs: int | None = None,
        learning_rate: float | None = None,
        n_starts: int = 8,
        size_penalty: float = 0.0035,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.training = training
        self.n_branches = n_branches
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.n_starts = n_starts
        self.size_penalty = size_penalty
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def check_settings(self) -> None:
        """Refuse impossible settings, before any work is done."""
        check_choice("training", self.training, ("sparse", "published"))
        if self.n_branches is not None:
            check_count("n_branches", self.n_branches, most=10_000)
        if self.epochs is not None:
            check_count("epochs", self.epochs)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate)
        check_count("n_starts", self.n_starts)
        check_number("size_penalty", self.size_penalty, allow_zero=True)

    def _neuron_settings(self) -> NeuronSettings:
        return NeuronSettings(
            is_published=self.training == "published",
            n_branches=self.n_branches,
            epochs=self.epochs,
            learning_rate=self.learning_rate,
            n_starts=self.n_starts,
            size_penalty=self.size_penalty,
        )


class LDNMClassifier(DendriticClassifier):
    """A logic dendritic neuron: a sum over branches of products of sigmoid synapses.

    Parameters
    ----------
    training : {"sparse", "published"}, default="sparse"
        Train so that pruning and hardening lose almost nothing, or by the paper's settings:
        ``k = c = 5``, ``gamma = 0.5`` and full-batch gradient descent.
    n_branches : int, optional
        Branches per neuron: by default 8, or twice the inputs as published.
    epochs : int, optional
        Gradient steps: by default 600, or 2,000 as published.
    learning_rate : float, optional
        By default 0.02, or 0.01 as published.
    n_starts : int, default=8
        Random starts per class, of which the best is kept. Published training takes one.
    size_penalty : float, default=0.0035
        About how much loss a synapse must save to be kept. Published training has no penalty.
    class_weight : "balanced" or dict, optional
        Weights by class label.
    random_state : int, optional
        The seed.
    n_jobs : int, optional
        Threads; -1 for all cores. It does not change the model.
    max_time : float, optional
        Seconds after which training keeps its best so far, as it does on Ctrl-C.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    neuron_ : DendriticModel
        The model.
    pruned_ : DendriticModel
        The same after synaptic and dendritic pruning. It predicts too.
    history_ : DataFrame
        The training loss by epoch.
    stop_reason_ : {"completed", "max_time", "interrupted"}
        Why training ended.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = LDNMClassifier(random_state=0).fit(X, y)
    >>> model.pruned_.n_synapses < 20, model.pruned_.score(X, y) > 0.9
    (True, True)
    """

    model_attribute = "neuron_"
    stored_attributes = ("neuron_", "pruned_", "history_")

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        self.neuron_, self.history_ = train_neurons(data, self._neuron_settings(), rng, control)
        self.pruned_ = self.neuron_.prune()

    def _summary_html(self) -> str:
        return html_text(f"After pruning: {self.pruned_!r}") + html_table(self.pruned_.to_frame())
