"""Growing, shrinking and changing a card by one condition."""

from dataclasses import dataclass

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._proposals import Opening, Proposal, Proposer, extensions, removals, swaps

_N_STEPS = 6  # Most changes settle sooner, and later moves go on with the rest.
_LEAST_GAIN = 0.02  # of a step, in prices
_VARIABLES_AT_ONCE = 10  # A scan then costs about as much as a step of tuning.
_NOISE = 0.3  # on the log of each estimated gain, so that children differ


@dataclass(frozen=True, eq=False)
class Moves:
    """Each move tunes the most promising changes, and returns the best, or ``None`` if none.

    A change may be left half tuned once it cannot get below the loss ``to_beat``. Variables are
    drawn in proportion to their ``merit``.
    """

    problem: Problem
    proposer: Proposer
    max_rules: int
    max_conditions: int
    price: float
    merit: Floats
    control: SearchControl

    def tune(self, draft: Draft, to_beat: float = np.inf, effort: int = 1) -> Draft:
        """Tune the points and knots."""
        return self.problem.tune(draft, effort * _N_STEPS, _LEAST_GAIN * self.price, None, to_beat)

    def new_rules(self, draft: Draft) -> list[Opening]:
        """Return the places for a new rule."""
        has_room = len(draft.lines) < self.max_rules
        return [Opening(output) for output in range(len(draft.base) * has_room)]

    def grow(
        self, draft: Draft, rng: np.random.Generator, n_openings: int, to_beat: float
    ) -> Draft | None:
        """Add a condition."""
        proposals = self.fill(draft, self.new_rules(draft), rng, n_openings)
        return self.best_of(proposals + self.extend(draft, rng, n_openings - 1), 2, to_beat)

    def swap(
        self, draft: Draft, rng: np.random.Generator, n_openings: int, n_tries: int
    ) -> Draft | None:
        """Replace a condition."""
        proposals = self.fill(draft, swaps(draft), rng, n_openings)
        return self.best_of(proposals, n_tries, draft.loss, known=draft.structure)

    def shrink(self, draft: Draft, n_tries: int, to_beat: float) -> Draft | None:
        """Remove a condition."""
        return self.best_of(removals(draft), n_tries, to_beat)

    def extend(self, draft: Draft, rng: np.random.Generator, n_openings: int) -> list[Proposal]:
        """Propose one more condition for some of the rules."""
        return self.fill(
            draft, extensions(draft, self.problem, self.max_conditions), rng, n_openings
        )

    def fill(
        self, draft: Draft, openings: list[Opening], rng: np.random.Generator, n_openings: int
    ) -> list[Proposal]:
        """Propose conditions for some of the openings."""
        proposals = []
        for at in rng.permutation(len(openings))[:n_openings]:
            chosen = np.argsort(rng.exponential(size=len(self.merit)) / self.merit)
            proposals += self.proposer.propose(draft, openings[at], chosen[:_VARIABLES_AT_ONCE])
        noise = rng.lognormal(0, _NOISE, len(proposals)).tolist()
        return [
            Proposal(p.gain * factor, p.make) for p, factor in zip(proposals, noise, strict=True)
        ]

    def best_of(
        self, proposals: list[Proposal], n_tries: int, to_beat: float, known: object = None
    ) -> Draft | None:
        """Tune the most promising proposals, skipping a ``known`` structure."""
        best, seen = None, {known}
        for gain, make in sorted(proposals, key=lambda proposal: -proposal.gain):
            if len(seen) > n_tries or not gain > -np.inf or self.control.should_stop():
                break
            draft = make()
            if (structure := draft.structure) not in seen:
                seen.add(structure)
                tuned = self.tune(draft, to_beat)
                if tuned.loss < (np.inf if best is None else best.loss):
                    best, to_beat = tuned, min(to_beat, tuned.loss)
        return best
