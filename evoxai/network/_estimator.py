"""What the two network estimators share: checking their settings, fitting, and ``select``."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from sklearn.metrics import get_scorer_names
from sklearn.utils.validation import check_is_fitted

from evoxai._core.control import SearchControl
from evoxai._core.markup import html_text
from evoxai._core.settings import check_choice, check_count, check_number
from evoxai._learning import TableEstimator
from evoxai._tables import TrainingSet
from evoxai.evolution import SearchState, SelfConfiguringGP
from evoxai.network._activations import ACTIVATIONS
from evoxai.network._network import Network
from evoxai.network._search import SEARCHES, SearchSettings

Training: TypeAlias = Literal["gradient", "published"]
Scoring: TypeAlias = str | Callable[..., float] | None
Start: TypeAlias = "str | Network | NetworkEstimator"
Callback: TypeAlias = Callable[[SearchState[Network]], object] | None

# The paper's four. Another entry in the table changes no search that does not ask for it.
_USUAL_ACTIVATIONS = ("relu", "gaussian", "logistic", "tanh")
_LEAST_COUNTS = {
    "max_weights": 1,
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
    optional_attributes = ("front_", "population_")
    transient_settings = ("callback", "search", "scoring", "start")

    training: Training
    max_weights: int | None
    activations: Sequence[str] | None
    scoring: Scoring
    start: "Start | Sequence[Start] | None"
    callback: Callback
    search: SelfConfiguringGP | None
    population_size: int | None
    generations: int | None
    weight_population_size: int | None
    weight_generations: int | None
    size_penalty: float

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
        self._search_settings()

    def _loss_name(self) -> str:
        raise NotImplementedError

    def _search_settings(self) -> SearchSettings:
        check_choice("training", self.training, SEARCHES)
        check_number("size_penalty", self.size_penalty, allow_zero=True)
        counts = {name: getattr(self, name) for name in _LEAST_COUNTS}
        for name, count in counts.items():
            if count is not None:
                check_count(name, count, _LEAST_COUNTS[name])
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function or None, not {self.callback!r}.")
        if not isinstance(self.search, SelfConfiguringGP | None):
            raise ValueError(f"search must be a SelfConfiguringGP or None, not {self.search!r}.")
        program = self.search or SelfConfiguringGP()
        for name in ("population_size", "generations"):
            is_set = getattr(program, name) != getattr(SelfConfiguringGP(), name)
            if is_set and counts[name] is None:
                counts[name] = getattr(program, name)
        return SearchSettings(
            loss=self._loss_name(),
            activations=_activation_codes(self.activations),
            size_penalty=self.size_penalty,
            scorer=_checked_scorer(self.scoring),
            starts=tuple(_plain_start(start) for start in _listed(self.start)),
            callback=self.callback,
            program=program,
            **counts,
        )

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        outcome = SEARCHES[self.training](data, self._search_settings(), rng, control).run()
        self.network_ = outcome.chosen.network
        self.tree_ = outcome.chosen.tree
        self.front_ = outcome.front
        self.population_ = tuple(outcome.population)
        self.history_ = outcome.history
        self.n_evaluations_ = outcome.n_evaluations

    def _summary_html(self) -> str:
        return html_text(f"{self.network_!r}, from the tree {self.tree_}")


def _listed(setting: Any) -> list[Any]:
    """Return the items of a setting that may also be one item, or none."""
    if setting is None:
        return []
    if isinstance(setting, str) or not np.iterable(setting):
        return [setting]
    return list(setting)


def _activation_codes(activations: Sequence[str] | None) -> tuple[str, ...]:
    names = _listed(_USUAL_ACTIVATIONS if activations is None else activations)
    codes = {activation.name: activation.code for activation in ACTIVATIONS.values()}
    if not names:
        raise ValueError(f"activations must name at least one of {', '.join(codes)}.")
    for name in names:
        check_choice("Each of activations", name, codes)
    return tuple(dict.fromkeys(codes[name] for name in names))


def _checked_scorer(scoring: Scoring) -> Scoring:
    is_name = isinstance(scoring, str) and scoring in get_scorer_names()
    if scoring is None or is_name or callable(scoring):
        return scoring
    raise ValueError(
        "scoring must be one of sklearn.metrics.get_scorer_names(), or a function of "
        f"(estimator, X, y), not {scoring!r}."
    )


def _plain_start(start: object) -> str | Network:
    if isinstance(start, str | Network):
        return start
    if not isinstance(start, NetworkEstimator):
        raise ValueError(f"start takes trees as text and fitted networks, not {start!r}.")
    if not hasattr(start, "network_"):
        raise ValueError(
            "An estimator in start is not fitted. Cloning, as in cross-validation, forgets a fit, "
            "so pass its network_."
        )
    return start.network_
