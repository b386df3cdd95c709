"""The genetic search for scorecards."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.draws import new_stream
from evoxai._core.types import Integers
from evoxai.evolution._engine import (
    EXPECTED_CHANGES,
    GENOME_OPERATORS,
    Child,
    Generation,
    cross,
    evolve,
)
from evoxai.scorecard._draft import Draft, DraftRule
from evoxai.scorecard._mutations import Mutator
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._proposals import Proposer

_FRONT_SIZE = 13  # The front reaches at least this size,
_LOOKAHEAD = 3  # and this many conditions beyond the best value,
_NEGLIGIBLE = 0.01  # unless so many together gain less than this share of the penalty.
_LEAST_MERIT = 1e-3  # A column that is useless alone may still serve beside another.
_PATIENCE = 3  # generations, without a gain of a tenth of the penalty
_N_SWEEPS = 2  # The second passes on to its neighbours what a size gained in the first.


@dataclass(frozen=True)
class CardSearchSettings:
    """The size caps, and the budget.

    In units of the loss, a condition costs ``penalty``, and surely tells something if it gains
    ``clear_gain``. Kept rules count towards ``max_rules``, but not towards ``max_size``.
    """

    max_rules: int
    max_conditions: int
    max_size: int | None
    penalty: float
    clear_gain: float
    population_size: int
    generations: int


class _Genome(NamedTuple):
    """A card, and how many of its conditions are to be dropped before it is improved."""

    draft: Draft
    n_mutations: int = 0


class CardSearch:
    """A self-configuring GA whose genes are rules, and whose children improve by Newton steps.

    A card grown greedily founds the population. Every card that is met competes with those of its
    size, and the best of each size are then tried against their neighbours.
    """

    operators = GENOME_OPERATORS

    def __init__(
        self,
        problem: Problem,
        settings: CardSearchSettings,
        rng: np.random.Generator,
        control: SearchControl,
    ) -> None:
        self._settings = settings
        self._max_size = np.inf if settings.max_size is None else settings.max_size
        self._rng = rng
        self._control = control
        self._stream = new_stream(rng)
        self._best_by_size: dict[int, Draft] = {}
        self._mutator = Mutator(
            problem,
            Proposer(problem),
            settings.max_rules,
            settings.max_conditions,
            settings.penalty,
            np.full(len(problem.variables), _LEAST_MERIT),
            control,
        )

    @property
    def n_evaluations(self) -> int:
        """The number of cards that were tuned and scored."""
        return len(self._mutator.losses)

    def run(self, empty: Draft, start: Draft) -> tuple[list[Draft], pd.DataFrame]:
        """Return the best card at each size, and the history.

        ``empty`` is tuned and has only the kept rules. ``start`` may have more.
        """
        settings = self._settings
        self._control.expect(settings.generations)
        self._keep(empty)
        self._grow_greedily(self._settle(start) if start.size else empty)
        result = evolve(
            self,
            settings.population_size,
            settings.generations,
            self._rng,
            self._control,
            patience=_PATIENCE,
            least_gain=settings.penalty / 10,
        )
        for _ in range(_N_SWEEPS):
            self._sweep()
        return [self._best_by_size[size] for size in sorted(self._best_by_size)], result.history

    def create(self) -> _Genome:
        """Take the best card so far, to be rebuilt in part or in whole."""
        best = self._best()
        untuned = Draft(self._best_by_size[0].base, best.rules)
        return _Genome(untuned, int(self._rng.integers(best.size + 1)))

    def breed(self, generation: Generation[_Genome], chosen: Integers) -> Child[_Genome]:
        """Take the rules about each column from one parent, so that none is doubled."""
        selection, crossover, mutation = chosen
        drafts = [member.draft for member in generation.members]
        by_gene = [_rules_by_gene(draft) for draft in drafts]
        genes = sorted(set().union(*by_gene))
        donors = np.empty(max(len(genes), 1), np.int64)
        cross(selection, crossover, generation.fitness, generation.wheels, self._stream, donors)
        rules = []
        for gene, donor in zip(genes, donors.tolist(), strict=False):
            rules += by_gene[donor].get(gene, [])
        child = Draft(self._best_by_size[0].base, tuple(rules[: self._settings.max_rules]))

        n_mutations = int(self._rng.poisson(EXPECTED_CHANGES[mutation]))
        if any(draft.structure == child.structure for draft in drafts):
            n_mutations = max(n_mutations, 1)
        return Child(_Genome(child, n_mutations))

    def score(self, children: list[Child[_Genome]]) -> list[tuple[_Genome, float]]:
        """Mutate and improve each child."""
        seeds = self._rng.integers(2**63, size=len(children))

        def improve(at: int) -> list[Draft]:
            return self._improve(children[at].genome, np.random.default_rng(seeds[at]))

        scored = []
        for path in self._control.map(improve, range(len(children))):
            for draft in path:  # in order, so that threads cannot change a tie
                self._keep(draft)
            best = max(path, key=self._fitness)
            scored.append((_Genome(best), self._fitness(best)))
        return scored

    def _fitness(self, draft: Draft) -> float:
        if draft.size > self._max_size:
            return -np.inf
        return -draft.loss - self._settings.penalty * draft.size

    def _best(self) -> Draft:
        return max(self._best_by_size.values(), key=self._fitness)

    def _keep(self, draft: Draft | None) -> None:
        """Record a card, if it is the best of its size."""
        if draft is None or draft.size > self._max_size:
            return
        rival = self._best_by_size.get(draft.size, draft)
        if draft.loss <= rival.loss:
            self._best_by_size[draft.size] = draft

    def _settle(self, start: Draft) -> Draft:
        """Tune a user's card, record its smaller versions, and return the largest that fits."""
        draft: Draft | None = self._mutator.tune(start, effort=5)
        while draft is not None:
            self._keep(draft)
            draft = self._mutator.remove_condition(draft, self._rng, n_tries=2, to_beat=np.inf)
        return self._best_by_size[max(self._best_by_size)]

    def _grow_greedily(self, draft: Draft) -> None:
        """Add one condition at a time or, where none gains clearly, a pair that does."""
        clear_gain = self._settings.clear_gain
        losses = [np.inf] * _LOOKAHEAD
        may_pair = True
        while draft.size < min(max(_FRONT_SIZE, self._best().size + _LOOKAHEAD), self._max_size):
            if losses[-_LOOKAHEAD] - draft.loss < _NEGLIGIBLE * self._settings.penalty:
                return
            losses.append(draft.loss)
            grown = self._mutator.add_best_condition(draft, self._rng)
            if grown is None:
                return
            self._keep(grown)
            if may_pair and grown.loss > draft.loss - clear_gain:
                to_beat = draft.loss - 2 * clear_gain
                paired = self._mutator.add_pair(draft, self._rng, to_beat)
                if paired is not None and paired.loss < to_beat:
                    grown = paired
                    self._keep(grown)
                else:
                    may_pair = False
            draft = grown

    def _improve(self, genome: _Genome, rng: np.random.Generator) -> list[Draft]:
        """Drop random conditions, add and remove some while that pays, and return all cards met.

        A card may grow one condition beyond the stated size, which lets it trade its weakest.
        """
        if self._control.should_stop():
            return [self._best()]
        mutator = self._mutator
        penalty = self._settings.penalty
        draft = mutator.drop_random_conditions(genome.draft, genome.n_mutations, rng)
        path = [draft]
        while draft.size <= self._max_size:
            to_beat = draft.loss - penalty
            grown = mutator.add_condition(draft, rng, n_openings=3, to_beat=to_beat)
            if grown is None:
                break
            path.append(grown)
            if grown.loss >= to_beat:
                break
            draft = grown
        while True:
            to_beat = draft.loss + penalty if draft.size <= self._max_size else np.inf
            shrunk = mutator.remove_condition(draft, rng, n_tries=1, to_beat=to_beat)
            if shrunk is None:
                break
            path.append(shrunk)
            if shrunk.loss >= to_beat:
                break
            draft = shrunk
        path.append(mutator.replace_condition(draft, rng, n_openings=2, n_tries=1) or draft)
        return path

    def _sweep(self) -> None:
        """Let each size's best card try a swap, and compete with its neighbours' nearest cards."""
        best = self._best_by_size
        mutator = self._mutator
        rng = self._rng
        sizes = [size for size in sorted(best) if size - 1 in best]
        for size in sizes:
            if self._control.should_stop():
                return
            smaller = best[size - 1]
            self._keep(mutator.add_condition(smaller, rng, n_openings=4, to_beat=best[size].loss))
            self._keep(mutator.replace_condition(best[size], rng, n_openings=4, n_tries=2))
        for size in reversed(sizes):
            to_beat = best[size - 1].loss
            self._keep(mutator.remove_condition(best[size], rng, n_tries=2, to_beat=to_beat))


def _rules_by_gene(draft: Draft) -> dict[int, list[DraftRule]]:
    """Group the rules by their first variable. The kept ones form a gene that comes before all."""
    by_gene: dict[int, list[DraftRule]] = {}
    for rule in draft.rules:
        gene = min((condition.variable for condition in rule.conditions), default=-1)
        by_gene.setdefault(gene, []).append(rule)
    return by_gene
