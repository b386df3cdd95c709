"""From a search's draft to the printed card."""

from dataclasses import replace

import numpy as np

from evoxai._core.types import Floats
from evoxai._tables import TrainingSet
from evoxai.rules import Scorecard
from evoxai.rules._model import MOST_AT_ONE_END, Condition, ScoringRule
from evoxai.scorecard._draft import Draft, DraftCondition, DraftRule
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._rounding import Rounder
from evoxai.scorecard._variables import MISSING, is_among
from evoxai.scorecard._wording import word_bins, word_ramp

_Premise = tuple[Condition, ...]


def finish(draft: Draft, rounder: Rounder) -> tuple[Scorecard, float]:
    """Return the card, and its loss before its points were rounded."""
    data = rounder.data
    draft = rounder.tune(_turn_to_the_few(draft, rounder.problem))
    draft, knots = rounder.round_knots(draft)
    points = rounder.round_points(draft)
    premises = _word_premises(draft, knots, rounder.problem, data)

    sums: dict[tuple[_Premise, int], float] = {}  # Rounding can make rules alike.
    for rule, premise, amount in zip(draft.rules, premises, points.rules.tolist(), strict=True):
        total = sums.get((premise, rule.output), 0) + amount
        sums[premise, rule.output] = float(f"{total:.15g}")  # without the sum's rounding error

    base = tuple(points.base.tolist())
    card = Scorecard(data.classes, data.schema, (), base, points.points_to_double, points.cut)
    rules = [
        ScoringRule(premise, total, card.scored[output])
        for (premise, output), total in sums.items()
        if total
    ]
    rules.sort(key=lambda rule: (rule.label or 0, -abs(rule.points)))
    return replace(card, rules=tuple(rules)), draft.loss


def _word_premises(
    draft: Draft, knots: Floats, problem: Problem, data: TrainingSet
) -> list[_Premise]:
    """Return each rule's conditions as they are printed, given the ramps' round knots."""
    knots_by_ramp = iter(knots)
    premises = []
    for rule in draft.rules:
        worded = []
        for condition in rule.conditions:
            variable = problem.variables[condition.variable]
            if condition.is_ramp:
                worded.append(word_ramp(variable, next(knots_by_ramp), data))
            else:
                worded.append(word_bins(variable, condition, data))
        premises.append(tuple(sorted(worded, key=lambda condition: condition.column)))
    return premises


def _turn_to_the_few(draft: Draft, problem: Problem) -> Draft:
    """Let a lone condition hold for the fewer rows, so that the base is the usual case."""
    base = draft.base.copy()
    rules = []
    for rule in draft.rules:
        if len(rule.conditions) == 1 and _reads_better_turned(rule.conditions[0], problem):
            base[rule.output] += rule.points
            rule = DraftRule(rule.output, -rule.points, (problem.opposite(rule.conditions[0]),))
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
