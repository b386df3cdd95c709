"""The mutations of a card: adding, replacing and removing conditions."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats, Integers
from evoxai.scorecard import _openings
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._openings import Opening
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._proposals import Proposal, Proposer
from evoxai.scorecard._regrouping import regroup

_N_STEPS = 6  # Most changes settle sooner, and later mutations go on with the rest.
_LEAST_GAIN = 0.02  # of a tuning step, in penalties
_VARIABLES_AT_ONCE = 10  # A scan then costs about as much as a step of tuning.
_NOISE = 0.3  # on the log of each estimated gain, so that children differ
_GREEDY_OPENINGS = 8  # Greedy growth tries to lengthen this many rules at each size.
_PAIR_OPENINGS = 50  # Of more variables, a random few get to open a pair.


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
    losses: list[float] = field(default_factory=list)  # of every card that was tuned

    def tune(self, draft: Draft, to_beat: float = np.inf, effort: int = 1) -> Draft:
        """Tune the points and knots."""
        least_gain = _LEAST_GAIN * self.penalty
        tuned = self.problem.tune(draft, effort * _N_STEPS, least_gain, to_beat=to_beat)
        self.losses.append(tuned.loss)
        return tuned

    def add_condition(
        self, draft: Draft, rng: np.random.Generator, n_openings: int, to_beat: float
    ) -> Draft | None:
        """Add a condition, as a rule of its own or to a present one."""
        proposals = self._fill(draft, self._new_rules(draft, rng), rng, n_openings=1)
        proposals += self._lengthen_rules(draft, rng, n_openings - 1)
        return self._best_of(proposals, rng, n_tries=2, to_beat=to_beat)

    def add_best_condition(self, draft: Draft, rng: np.random.Generator) -> Draft | None:
        """Add a condition after scanning every variable, and raise the merits of the good ones."""
        proposals = []
        for opening in self._new_rules(draft, rng):
            proposals += self.proposer.propose(draft, opening, self._all_variables)
            gains = np.maximum([proposal.gain for proposal in proposals], 0)
            np.maximum(self.merits, (gains / max(gains.max(), 1e-12)) ** 2, out=self.merits)
        proposals += self._lengthen_rules(draft, rng, _GREEDY_OPENINGS)
        return self._best_of(proposals, rng, n_tries=3, to_beat=np.inf)

    def add_pair(self, draft: Draft, rng: np.random.Generator, to_beat: float) -> Draft | None:
        """Add a rule of two conditions, which may tell nothing apart, as in an exclusive or."""
        if self.max_conditions < 2 or not self._new_rules(draft, rng):
            return None
        proposals = []
        for first in rng.permutation(len(self.merits))[:_PAIR_OPENINGS].tolist():
            if self.control.should_stop():
                break
            output = int(rng.integers(len(draft.base)))
            opening = Opening((output,), (self.proposer.candidates.halving(first),))
            proposals += self.proposer.propose(draft, opening, self._all_variables)
        return self._best_of(proposals, rng, n_tries=2, to_beat=to_beat)

    def replace_condition(
        self, draft: Draft, rng: np.random.Generator, n_openings: int, n_tries: int
    ) -> Draft | None:
        """Put another condition in the place of one."""
        proposals = self._fill(draft, _openings.of_present_conditions(draft), rng, n_openings)
        return self._best_of(proposals, rng, n_tries, draft.loss, known=draft.structure)

    def remove_condition(
        self, draft: Draft, rng: np.random.Generator, n_tries: int, to_beat: float
    ) -> Draft | None:
        """Remove a condition. One of several is guessed to be worth its share of its rule."""
        proposals = []
        for at, rule in enumerate(draft.rules):
            saliency = draft.saliency(at)
            for position in range(len(rule.conditions)):
                make = partial(_without, draft, at, position)
                proposals.append(Proposal(-saliency / len(rule.conditions), make))
        return self._best_of(proposals, rng, n_tries, to_beat)

    def change_classes(self, draft: Draft, rng: np.random.Generator) -> Draft:
        """Choose anew the classes of the newest rule and of a random one, if that pays."""
        free = range(len(self.problem.rows.kept), len(draft.rules))
        if len(draft.base) == 1 or not free:
            return draft
        regrouped = regroup(draft, {free[-1], free[rng.integers(len(free))]}, self.problem)
        if regrouped is None:
            return draft
        return min(draft, self.tune(regrouped, draft.loss), key=lambda tuned: tuned.loss)

    def drop_random_conditions(self, draft: Draft, count: int, rng: np.random.Generator) -> Draft:
        """Drop some conditions. Points that suited other rules are a worse start than none."""
        rules = [rule._replace(points=(0.0,) * len(rule.points)) for rule in draft.rules]
        for _ in range(min(count, draft.size)):
            rule = rules.pop(rng.integers(len(self.problem.rows.kept), len(rules)))
            if len(rule.conditions) > 1:
                position = int(rng.integers(len(rule.conditions)))
                rules.append(rule._replace(conditions=rule.without(position)))
        return self.tune(Draft(draft.base, tuple(rules)), effort=2)

    @property
    def _all_variables(self) -> Integers:
        return np.arange(len(self.merits))

    def _new_rules(self, draft: Draft, rng: np.random.Generator) -> list[Opening]:
        if len(draft.rules) >= self.max_rules or self.control.should_stop():
            return []
        return [_openings.in_new_rule(draft, rng)]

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
        self,
        proposals: list[Proposal],
        rng: np.random.Generator,
        n_tries: int,
        to_beat: float,
        known: object = None,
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
        if best is not None and best_loss < to_beat + self.problem.class_penalty:
            return self.change_classes(best, rng)
        return best


def _without(draft: Draft, at: int, position: int) -> Draft:
    """Return a tuned card without the condition at a position of one rule."""
    rule = draft.rules[at]
    if len(rule.conditions) == 1:
        return draft.with_linear(draft.parameters[: draft.n_linear], dropped=at)
    rules = list(draft.rules)
    rules[at] = rule._replace(conditions=rule.without(position))
    return Draft(draft.base, tuple(rules))
