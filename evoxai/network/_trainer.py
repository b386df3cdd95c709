"""Training the networks of one search, and estimating their loss on new rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.settings import draw_seed
from evoxai._core.types import Floats
from evoxai.network._grammar import Layout
from evoxai.network._methods import SearchSettings
from evoxai.network._problem import Problem
from evoxai.network._training import WeightSearch

_PILOT = "> many 16rl"  # A wide network suffers most from the wrong decay.
_CLEAR_GAIN = 0.01  # in held-out loss. A decay that wins by less has often won by chance.


@dataclass(frozen=True, eq=False)
class Trained:
    """A layout with a weight vector for each set of rows that it was trained on."""

    layout: Layout
    weights: Floats
    objective: float  # on those rows, with weight decay
    optimism: float  # what held-out rows add to that
    n_scored: int

    @property
    def loss(self) -> float:
        """The estimate for new rows."""
        return self.objective + self.optimism


class Trainer:
    """Runs the weight GA. All networks share the weight decay that suits a pilot network best."""

    def __init__(
        self,
        problem: Problem,
        settings: SearchSettings,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        self._problem = problem
        self._settings = settings
        self._should_stop = control.should_stop
        decays = problem.decays
        self._decay = decays[0]
        self.n_pilot_scored = 0
        if len(decays) > 1 and not control.should_stop():
            seed = draw_seed(rng)  # Each decay gets the same starts.
            trials = control.map(lambda decay: self._try_decay(decay, seed), decays)
            losses, counts = zip(*trials, strict=True)
            if min(losses) < losses[0] - _CLEAR_GAIN:
                self._decay = decays[np.argmin(losses)]
            self.n_pilot_scored = sum(counts)

    def train(
        self,
        layout: Layout,
        parent: Trained | None,
        is_promising: Callable[[Trained], bool],
        rng: np.random.Generator,
    ) -> Trained:
        """Train on each split from the parent's weights, perhaps only a third of the way."""
        searches = self._start(layout, parent, self._decay, rng)
        generations = self._settings.weights.generations
        for n_steps in (generations // 3, generations - 1 - generations // 3):
            held_out = self._advance(searches, n_steps)
            objective = float(np.mean([search.objective for search in searches]))
            trained = Trained(
                layout,
                np.array([search.weights for search in searches]),
                objective,
                optimism=self._settings.held_out_part * (held_out - objective),
                n_scored=sum(search.n_scored for search in searches),
            )
            if not is_promising(trained) or self._should_stop():
                break
        return trained

    def finish(self, trained: Trained, effort: int, rng: np.random.Generator) -> Trained:
        """Train further on the final rows, for ``effort`` times a tree's generations."""
        if self._should_stop():
            return replace(trained, n_scored=0)
        rows, layout, settings = self._problem.final, trained.layout, self._settings.weights
        settings = replace(settings, generations=effort * settings.generations)
        search = WeightSearch(layout, rows, self._decay, trained.weights[0], settings, rng)
        search.advance(settings.generations - 1, self._should_stop)
        # More rows leave less to fit by chance.
        optimism = trained.optimism * self._problem.splits[0].training.size / rows.size
        return Trained(layout, search.weights[None], search.objective, optimism, search.n_scored)

    def _try_decay(self, decay: float, seed: int) -> tuple[float, int]:
        grammar = self._problem.grammar
        pilot = grammar.decode(grammar.parse(_PILOT))
        searches = self._start(pilot, None, decay, np.random.default_rng(seed))
        held_out = self._advance(searches, self._settings.weights.generations - 1)
        return held_out, sum(search.n_scored for search in searches)

    def _start(
        self, layout: Layout, parent: Trained | None, decay: float, rng: np.random.Generator
    ) -> list[WeightSearch]:
        splits = self._problem.splits
        starts = np.full((len(splits), layout.n_weights), np.nan)
        if parent is not None:
            places = {name: at for at, name in enumerate(parent.layout.connections())}
            origins = np.array([places.get(name, -1) for name in layout.connections()])
            starts[:, origins >= 0] = parent.weights[:, origins[origins >= 0]]
        return [
            WeightSearch(layout, split.training, decay, start, self._settings.weights, rng)
            for split, start in zip(splits, starts, strict=True)
        ]

    def _advance(self, searches: list[WeightSearch], n_steps: int) -> float:
        """Advance the search of each split, and return the mean loss on held-out rows."""
        losses, gains = [], (1.0,) if self._problem.final.is_numeric else self._settings.gains
        for search, split in zip(searches, self._problem.splits, strict=True):
            search.advance(n_steps, self._should_stop)
            losses.append(search.loss_on(split.held_out, gains))
        return float(np.mean(losses))
