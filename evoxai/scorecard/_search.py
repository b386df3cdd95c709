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
from evoxai.scorecard._draft import Draft, Line
from evoxai.scorecard._moves import Moves
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._proposals import Proposer

_FRONT_SIZE = 13  # The front reaches this size, and three conditions beyond the best value.
_NEGLIGIBLE = 0.01  # in prices; growth ends when three conditions together gain less
_LEAST_MERIT = 1e-3  # A column that is useless alone may still serve beside another.
_PATIENCE = 3  # generations, without a gain of a tenth of the price
_N_SWEEPS = 2  # The second passes on to its neighbours what a size gained in the first.
_FIRST_OPENINGS = 8  # Greedy growth scans this many classes, and this many rules, at each size.


@dataclass(frozen=True)
class CardSearchSettings:
    """The size caps, the price of a condition in units of the loss, and the budget."""

    max_rules: int
    max_conditions: int
    price: float
    population_size: int
    generations: int


class _Candidate(NamedTuple):
    draft: Draft
    n_mutations: int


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
        self._rng = rng
        self._control = control
        self._stream = new_stream(rng)
        self._best_by_size: dict[int, Draft] = {}
        self._moves = Moves(
            problem,
            Proposer(problem),
            settings.max_rules,
            settings.max_conditions,
            settings.price,
            np.full(len(problem.variables), _LEAST_MERIT),
            control,
        )

    def run(self, empty: Draft) -> tuple[list[Draft], pd.DataFrame]:
        """Return the best card at each size, starting from a tuned empty one, and the history."""
        settings = self._settings
        self._control.expect(settings.generations)
        self._grow_greedily(empty)
        result = evolve(
            self,
            settings.population_size,
            settings.generations,
            self._rng,
            self._control,
            patience=_PATIENCE,
            least_gain=settings.price / 10,
        )
        for _ in range(_N_SWEEPS):
            self._sweep()
        return [draft for _, draft in sorted(self._best_by_size.items())], result.history

    def create(self) -> _Candidate:
        """Take the best card so far, to be rebuilt in part or in whole."""
        best = self._best()
        return _Candidate(best, int(self._rng.integers(best.size + 1)))

    def breed(self, generation: Generation[_Candidate], chosen: Integers) -> Child[_Candidate]:
        """Take the rules about each class and column from one parent, so that none is doubled."""
        selection, crossover, mutation = chosen
        drafts = [member.draft for member in generation.members]
        genes = sorted({_gene(line) for draft in drafts for line in draft.lines})
        donors = np.empty(len(genes) + 1, np.int64)
        cross(selection, crossover, generation.fitness, generation.wheels, self._stream, donors)
        lines = [
            line
            for gene, donor in zip(genes, donors.tolist(), strict=False)
            for line in drafts[donor].lines
            if _gene(line) == gene
        ]
        child = Draft(drafts[donors[-1]].base, tuple(lines[: self._settings.max_rules]))
        is_copy = any(draft.structure == child.structure for draft in drafts)
        n_mutations = int(self._rng.poisson(EXPECTED_CHANGES[mutation]))
        return Child(_Candidate(child, max(n_mutations, is_copy)))

    def score(self, children: list[Child[_Candidate]]) -> list[tuple[_Candidate, float]]:
        """Mutate and improve each child."""
        seeds = self._rng.integers(2**63, size=len(children))
        tasks = zip(children, map(np.random.default_rng, seeds), strict=True)
        paths = self._control.map(lambda task: self._improve(task[0].genome, task[1]), tasks)
        for path in paths:  # Merged in order, so that threads cannot change a tie.
            self._keep(*path)
        ends = [max(path, key=self._fitness) for path in paths]
        return [(_Candidate(draft, 0), self._fitness(draft)) for draft in ends]

    def _fitness(self, draft: Draft) -> float:
        return -draft.loss - self._settings.price * draft.size

    def _best(self) -> Draft:
        return max(self._best_by_size.values(), key=self._fitness)

    def _keep(self, *drafts: Draft | None) -> None:
        for draft in drafts:
            if draft and draft.loss <= self._best_by_size.get(draft.size, draft).loss:
                self._best_by_size[draft.size] = draft

    def _grow_greedily(self, draft: Draft | None) -> None:
        """Add one condition at a time, and learn from the full scans which variables matter."""
        moves, losses = self._moves, [np.inf] * 3
        while draft:
            self._keep(draft)
            losses.append(draft.loss)
            is_large = draft.size >= max(_FRONT_SIZE, self._best().size + 3)
            if is_large or losses[-4] - draft.loss < _NEGLIGIBLE * moves.price:
                return
            proposals, openings = [], moves.new_rules(draft)
            for at in self._rng.permutation(len(openings))[:_FIRST_OPENINGS]:
                if not self._control.should_stop():
                    proposals += moves.proposer.propose(
                        draft, openings[at], np.arange(len(moves.merit))
                    )
            gains = np.reshape([p.gain for p in proposals], (-1, len(moves.merit)))
            gains = gains.max(axis=0, initial=0)
            np.maximum(moves.merit, (gains / max(gains.max(), 1e-12)) ** 2, out=moves.merit)
            proposals += moves.extend(draft, self._rng, _FIRST_OPENINGS)
            draft = moves.best_of(proposals, n_tries=3, to_beat=np.inf)

    def _improve(self, candidate: _Candidate, rng: np.random.Generator) -> list[Draft]:
        """Drop random conditions, add and remove some while that pays, and return all cards met."""
        if self._control.should_stop():
            return [self._best()]
        moves, price = self._moves, self._settings.price
        # Points that suited other rules are a worse start than none.
        lines = [line._replace(points=0.0) for line in candidate.draft.lines]
        for _ in range(min(candidate.n_mutations, candidate.draft.size)):
            output, _, clauses = lines.pop(rng.integers(len(lines)))
            if kept := tuple(clauses[at] for at in rng.permutation(len(clauses))[1:]):
                lines.append(Line(output, 0.0, kept))
        draft = moves.tune(Draft(self._best_by_size[0].base, tuple(lines)), effort=2)
        path = [draft]
        for is_growing in (True, False):
            while changed := (
                moves.grow(draft, rng, n_openings=3, to_beat=draft.loss - price)
                if is_growing
                else moves.shrink(draft, n_tries=1, to_beat=draft.loss + price)
            ):
                path.append(changed)
                if self._fitness(changed) <= self._fitness(draft):
                    break
                draft = changed
        return [*path, moves.swap(draft, rng, n_openings=2, n_tries=1) or draft]

    def _sweep(self) -> None:
        """Let each size's best card try a swap, and compete with its neighbours' nearest cards."""
        best, moves = self._best_by_size, self._moves
        sizes = [size for size in sorted(best) if size - 1 in best]
        for size in sizes:
            if self._control.should_stop():
                return
            self._keep(moves.grow(best[size - 1], self._rng, n_openings=4, to_beat=best[size].loss))
            self._keep(moves.swap(best[size], self._rng, n_openings=4, n_tries=2))
        for size in reversed(sizes):
            self._keep(moves.shrink(best[size], n_tries=2, to_beat=best[size - 1].loss))


def _gene(line: Line) -> tuple[int, int]:
    return line.output, min(clause.variable for clause in line.clauses)
