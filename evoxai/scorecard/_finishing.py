"""From a search's draft to the printed card."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from evoxai._core.types import Floats
from evoxai.rules import Scorecard
from evoxai.rules._model import (
    MOST_AT_ONE_END,
    HasConditions,
    ScoringRule,
    memberships_on,
    strength,
)
from evoxai.scorecard._draft import Draft, DraftCondition, DraftRule
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._rounding import Points, Rounder
from evoxai.scorecard._settings import CardSettings
from evoxai.scorecard._variables import MISSING, is_among
from evoxai.scorecard._wording import word_bins, word_ramp

_LONG_TUNING = 20  # steps, for a loss that the search did not use
_IDLE_GAIN = 0.1  # in penalties
_FINE_SLACK = 0.001  # of a ramp, for knots that must stay almost where they are


@dataclass(frozen=True, eq=False)
class Finisher:
    """Finishes drafts on the rounder's rows."""

    rounder: Rounder
    settings: CardSettings

    def finish(self, draft: Draft) -> tuple[Scorecard, float]:
        """Return the card, and its loss before its points were rounded.

        Rounding, or the rows that the search did not see, can take a rule below ``min_support``.
        Its knots are then rounded less or, failing that, it goes. So does an idle rule.
        """
        draft = self.rounder.tune(_turn_to_the_few(draft, self.rounder.problem))
        for rounder in (self.rounder, replace(self.rounder, knot_slack=_FINE_SLACK)):
            rounded, knots = rounder.round_knots(draft)
            matters = [rule.is_kept or self._can_matter(rule) for rule in rounded.rules]
            if not all(matters):
                return self.finish(Draft(rounded.base, tuple(compress(rounded.rules, matters))))
            premises = self._word_premises(rounded, knots)
            is_supported = [self._is_supported(premise) for premise in premises]
            if all(is_supported):
                points = self.rounder.round_points(rounded, premises)
                return self._assemble(rounded, premises, points), rounded.loss
        return self.finish(Draft(draft.base, tuple(compress(draft.rules, is_supported))))

    def finish_for_answers(self, draft: Draft) -> Scorecard | None:
        """Return the card with its numbers tuned for equal answers, if the target allows that."""
        problem = self.rounder.problem
        target = self.rounder.target.for_answers()
        if target is None:
            return None
        problem = replace(problem, rows=target.aimed(problem.rows, self.rounder.data))
        rounder = replace(self.rounder, problem=problem, target=target)
        card, _ = Finisher(rounder, self.settings).finish(rounder.tune(draft, n_steps=_LONG_TUNING))
        return card

    def _can_matter(self, rule: DraftRule) -> bool:
        """No loss curves more than half a square does, which bounds what a tuned rule gains."""
        most_gain = np.square(rule.points).sum() / 2
        return most_gain >= _IDLE_GAIN * self.rounder.penalty

    def _word_premises(self, draft: Draft, knots: Floats) -> list[HasConditions]:
        """Return each rule's conditions as they are printed, given the ramps' round knots."""
        data = self.rounder.data
        knots_by_ramp = iter(knots)
        premises = self._kept_premises()
        for rule in draft.rules[len(premises) :]:
            worded = []
            for condition in rule.conditions:
                variable = self.rounder.problem.variables[condition.variable]
                if condition.is_ramp:
                    worded.append(word_ramp(variable, next(knots_by_ramp), data))
                else:
                    worded.append(word_bins(variable, condition, data))
            worded.sort(key=lambda condition: condition.column)
            premises.append(HasConditions(tuple(worded)))
        return premises

    def _kept_premises(self) -> list[HasConditions]:
        return [HasConditions(rule.conditions) for rule in self.settings.keep]

    def _is_supported(self, premise: HasConditions) -> bool:
        if self.settings.min_support is None or premise in self._kept_premises():
            return True
        data = self.rounder.data
        holds = strength(premise, memberships_on(data.values)) >= 0.5
        return data.real_counts[holds].sum() >= self.rounder.problem.least_support

    def _assemble(self, draft: Draft, premises: list[HasConditions], points: Points) -> Scorecard:
        """List the kept rules, then the others."""
        data = self.rounder.data
        base = tuple(points.base.tolist())
        card = Scorecard(data.classes, data.schema, (), base, points.points_to_double, points.cut)
        kept = self._kept_premises()
        first = []
        others = []
        for premise, by_output in _merge_alike(draft, premises, points).items():
            group = [
                ScoringRule(premise.conditions, amount, card.scored[output])
                for output, amount in by_output.items()
                if amount or premise in kept
            ]
            group.sort(key=lambda rule: -abs(rule.points))
            if premise in kept:
                first.append(group)
            elif group:
                others.append(group)
        return replace(card, rules=tuple(chain(*first, *_in_reading_order(others))))


def _in_reading_order(groups: list[list[ScoringRule]]) -> Iterator[list[ScoringRule]]:
    """Put the strongest first, but keep rules on the same columns together, since they add up."""
    by_columns: dict[frozenset[int], list[list[ScoringRule]]] = {}
    for group in sorted(groups, key=lambda group: -abs(group[0].points)):
        columns = frozenset(condition.column for condition in group[0].conditions)
        by_columns.setdefault(columns, []).append(group)
    return chain.from_iterable(by_columns.values())


def _merge_alike(
    draft: Draft, premises: list[HasConditions], points: Points
) -> dict[HasConditions, dict[int, float]]:
    """Return the points by premise and output. Rounding can make two premises the same."""
    amounts = iter(points.rules.tolist())
    merged: dict[HasConditions, dict[int, float]] = {}
    for rule, premise in zip(draft.rules, premises, strict=True):
        by_output = merged.setdefault(premise, {})
        for output in rule.outputs:
            total = by_output.get(output, 0.0) + next(amounts)
            by_output[output] = float(f"{total:.15g}")  # without the sum's rounding error
    return merged


def _turn_to_the_few(draft: Draft, problem: Problem) -> Draft:
    """Let a lone condition hold for the fewer rows, so that the base is the usual case."""
    base = draft.base.copy()
    rules = []
    for rule in draft.rules:
        if len(rule.conditions) == 1 and _reads_better_turned(rule.conditions[0], problem):
            base[list(rule.outputs)] += rule.points
            points = tuple(-amount for amount in rule.points)
            rule = DraftRule(rule.outputs, points, (problem.opposite(rule.conditions[0]),))
        rules.append(rule)
    return Draft(base, tuple(rules))


def _reads_better_turned(condition: DraftCondition, problem: Problem) -> bool:
    """Tell whether a condition holds for most rows, and its opposite for all the others."""
    weights = problem.rows.weights
    bins = problem.rows.bins[condition.variable]
    covered = condition.bins | problem.opposite(condition).bins
    if not covered & (1 << MISSING) and weights[bins == MISSING].any():
        return False
    if not condition.is_ramp:
        return weights[is_among(bins, condition.bins)].sum() > 0.5
    values = problem.rows.values[condition.variable]
    holds = (values - np.mean(condition.knots)) * condition.direction >= 0
    # Where either name is fair, a rising ramp is the easier to read.
    most = 0.5 + (MOST_AT_ONE_END - 0.5) * condition.direction
    return weights[holds].sum() > most
