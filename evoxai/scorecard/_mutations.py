"""The mutations of a card: adding, replacing and removing conditions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai.scorecard import _openings
from evoxai.scorecard._draft import Draft, DraftRule
from evoxai.scorecard._openings import Opening
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._proposals import Proposal, Proposer

_N_STEPS = 6  # Most changes settle sooner, and later mutations go on with the rest.
_LEAST_GAIN = 0.02  # of a tuning step, in penalties
_VARIABLES_AT_ONCE = 10  # A scan then costs about as much as a step of tuning.
_NOISE = 0.3  # on the log of each estimated gain, so that children differ
_GREEDY_OPENINGS = 8  # Greedy growth scans this many classes, and this many rules, at each size.


@dataclass(frozen=True, eq=False)
class Mutator:
    """Each mutation tunes the most promising changes, and returns the best, or ``None`` if none.

    A change may be left half tuned once it cannot get below the loss ``to_beat``. Variables are
    drawn in proportion to their ``merits``.
    """

    problem: Problem
    proposer: Proposer
    max_rules: int
    max_conditions: int
    penalty: float
    merits: Floats
    control: SearchControl

    def tune(self, draft: Draft, to_beat: float = np.inf, effort: int = 1) -> Draft:
        """Tune the points and knots."""
        least_gain = _LEAST_GAIN * self.penalty
        return self.problem.tune(draft, effort * _N_STEPS, least_gain, to_beat=to_beat)

    def add_condition(
        self, draft: Draft, rng: np.random.Generator, n_openings: int, to_beat: float
    ) -> Draft | None:
        """Add a condition, as a rule of its own or to a present one."""
        new_rules = _openings.in_new_rules(draft, self.max_rules)
        proposals = self._fill(draft, new_rules, rng, n_openings)
        proposals += self._lengthen_rules(draft, rng, n_openings - 1)
        return self._best_of(proposals, n_tries=2, to_beat=to_beat)

    def add_best_condition(self, draft: Draft, rng: np.random.Generator) -> Draft | None:
        """Add a condition after scanning every variable, and raise the merits of the good ones."""
        variables = np.arange(len(self.merits))
        new_rules = _openings.in_new_rules(draft, self.max_rules)
        proposals = []
        for at in rng.permutation(len(new_rules))[:_GREEDY_OPENINGS]:
            if not self.control.should_stop():
                proposals += self.proposer.propose(draft, new_rules[at], variables)
        gains = np.reshape([proposal.gain for proposal in proposals], (-1, len(variables)))
        gains = gains.max(axis=0, initial=0)
        np.maximum(self.merits, (gains / max(gains.max(), 1e-12)) ** 2, out=self.merits)
        proposals += self._lengthen_rules(draft, rng, _GREEDY_OPENINGS)
        return self._best_of(proposals, n_tries=3, to_beat=np.inf)

    def replace_condition(
        self, draft: Draft, rng: np.random.Generator, n_openings: int, n_tries: int
    ) -> Draft | None:
        """Put another condition in the place of one."""
        proposals = self._fill(draft, _openings.of_present_conditions(draft), rng, n_openings)
        return self._best_of(proposals, n_tries, draft.loss, known=draft.structure)

    def remove_condition(self, draft: Draft, n_tries: int, to_beat: float) -> Draft | None:
        """Remove a condition. One of several is guessed to be worth its share of its rule."""
        variances = (draft.whitener**2).sum(axis=0)[len(draft.base) :]
        proposals = []
        for at, rule in enumerate(draft.rules):
            worth = rule.points**2 / variances[at] / 2 / len(rule.conditions)
            for position in range(len(rule.conditions)):
                proposals.append(Proposal(-worth, partial(_without, draft, at, position)))
        return self._best_of(proposals, n_tries, to_beat)

    def _lengthen_rules(
        self, draft: Draft, rng: np.random.Generator, n_openings: int
    ) -> list[Proposal]:
        openings = _openings.in_present_rules(draft, self.problem, self.max_conditions)
        return self._fill(draft, openings, rng, n_openings)

    def _fill(
        self, draft: Draft, openings: list[Opening], rng: np.random.Generator, n_openings: int
    ) -> list[Proposal]:
        """Propose conditions for some of the openings."""
        proposals = []
        for at in rng.permutation(len(openings))[:n_openings]:
            # Weighted sampling without replacement (Efraimidis and Spirakis, 2006).
            variables = np.argsort(rng.exponential(size=len(self.merits)) / self.merits)
            proposals += self.proposer.propose(draft, openings[at], variables[:_VARIABLES_AT_ONCE])
        factors = rng.lognormal(0, _NOISE, len(proposals)).tolist()
        return [
            Proposal(proposal.gain * factor, proposal.make)
            for proposal, factor in zip(proposals, factors, strict=True)
        ]

    def _best_of(
        self, proposals: list[Proposal], n_tries: int, to_beat: float, known: object = None
    ) -> Draft | None:
        """Tune the most promising proposals, skipping a ``known`` structure."""
        possible = [proposal for proposal in proposals if proposal.gain > -np.inf]
        best = None
        best_loss = np.inf
        tried: set[object] = set()
        for proposal in sorted(possible, key=lambda proposal: -proposal.gain):
            if len(tried) == n_tries or self.control.should_stop():
                break
            draft = proposal.make()
            if draft.structure == known or draft.structure in tried:
                continue
            tried.add(draft.structure)
            tuned = self.tune(draft, min(to_beat, best_loss))
            if tuned.loss < best_loss:
                best = tuned
                best_loss = tuned.loss
        return best


def drop_random_conditions(
    draft: Draft, count: int, rng: np.random.Generator
) -> tuple[DraftRule, ...]:
    """Return the rules without some conditions, and with no points.

    Points that suited other rules are a worse start than none.
    """
    rules = [rule._replace(points=0.0) for rule in draft.rules]
    for _ in range(min(count, draft.size)):
        rule = rules.pop(rng.integers(len(rules)))
        _, *kept = rng.permutation(len(rule.conditions))
        if kept:
            rules.append(rule._replace(conditions=tuple(rule.conditions[at] for at in kept)))
    return tuple(rules)


def _without(draft: Draft, at: int, position: int) -> Draft:
    """Return a tuned card without the condition at a position of one rule."""
    rule = draft.rules[at]
    if len(rule.conditions) == 1:
        return draft.with_linear(draft.parameters[: draft.n_linear], dropped=at)
    rules = list(draft.rules)
    rules[at] = rule._replace(conditions=rule.without(position))
    return Draft(draft.base, tuple(rules))
