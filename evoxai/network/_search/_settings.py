"""What a user can ask of a search."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from evoxai._learning import Scorer
from evoxai.evolution import SearchState, SelfConfiguringGP
from evoxai.network._network import Network


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """An estimator's settings, checked. A budget that is ``None`` is left to the search."""

    loss: str
    activations: tuple[str, ...]  # their codes
    size_penalty: float
    max_weights: int | None = None
    population_size: int | None = None
    generations: int | None = None
    weight_population_size: int | None = None
    weight_generations: int | None = None
    scorer: Scorer | None = None
    starts: tuple[str | Network, ...] = ()
    callback: Callable[[SearchState[Any]], object] | None = None
    program: SelfConfiguringGP = field(default_factory=SelfConfiguringGP)
