"""Choosing the classes that each rule gives points to."""

from collections.abc import Collection

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.scorecard._draft import Draft, DraftRule, invert
from evoxai.scorecard._problem import Problem

_LONGEST_STEP = 3.0  # in log-odds; further on, the loss is far from its quadratic model


def regroup(draft: Draft, widened: Collection[int], problem: Problem) -> Draft | None:
    """Offer some rules to every class, then take from all rules the points that do not pay.

    Return an untuned card, or ``None`` if no rule changes its classes.
    """
    rules = list(draft.rules)
    for at in widened:
        rules[at] = _for_all_classes(rules[at], len(draft.base))
    wide = Draft(draft.base, tuple(rules))
    _, gradient, hessian = problem.measure(wide, wide.parameters, wide.n_linear)
    covariance = invert(hessian)
    linear = wide.parameters[: wide.n_linear]
    best, stays = _eliminate(
        linear - covariance @ gradient, covariance, _may_go(wide), problem.class_penalty
    )
    linear = linear + np.clip(best - linear, -_LONGEST_STEP, _LONGEST_STEP)

    regrouped = []
    for rule, span in zip(wide.rules, wide.spans, strict=True):
        outputs = np.array(rule.outputs)[stays[span]].tolist()
        points = linear[span][stays[span]].tolist()
        regrouped.append(DraftRule(tuple(outputs), tuple(points), rule.conditions))
    if all(new.outputs == old.outputs for new, old in zip(regrouped, draft.rules, strict=True)):
        return None
    return Draft(linear[: len(draft.base)], tuple(regrouped))


def _for_all_classes(rule: DraftRule, n_classes: int) -> DraftRule:
    points = [0.0] * n_classes
    for output, amount in zip(rule.outputs, rule.points, strict=True):
        points[output] = amount
    return DraftRule(tuple(range(n_classes)), tuple(points), rule.conditions)


def _may_go(draft: Draft) -> Booleans:
    """Mark all points but each rule's strongest, and those of kept rules."""
    may_go = np.zeros(draft.n_linear, bool)
    for rule, span in zip(draft.rules, draft.spans, strict=True):
        if not rule.is_kept:
            may_go[span] = True
            may_go[span.start + np.abs(rule.points).argmax()] = False
    return may_go


def _eliminate(
    best: Floats, covariance: Floats, may_go: Booleans, penalty: float
) -> tuple[Floats, Booleans]:
    """Set the least salient number to 0 while it gains less than ``penalty``.

    This is Optimal Brain Surgeon (Hassibi and Stork, 1993). Return the minimum of the quadratic
    model that is left, and which numbers stay.
    """
    stays = np.ones(len(best), bool)
    while (may_go & stays).any():
        choices = np.flatnonzero(may_go & stays)
        saliencies = best[choices] ** 2 / covariance.diagonal()[choices] / 2
        if saliencies.min() >= penalty:
            break
        gone = choices[saliencies.argmin()]
        influence = covariance[gone] / covariance[gone, gone]
        best = best - influence * best[gone]
        covariance = covariance - np.outer(influence, covariance[gone])
        stays[gone] = False
    return best, stays
