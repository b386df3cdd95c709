"""Each rule's share of the rows, and its precision on them, for every kind of rules."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.rules._model import AddingRules, CompetingRules


class Claim(NamedTuple):
    """The ``rows`` on which a rule speaks, and the class that it speaks for or against there.

    ``label`` is a position in the classes, or ``None`` for a number.
    """

    rows: Booleans
    label: int | None
    is_for: bool = True


def rule_claims(rules: CompetingRules, values: Floats) -> Iterator[Claim]:
    """Yield the encoded rows that each rule decides, and last those of the default rule."""
    winners = rules.winners(values)
    for position, label in enumerate(rules.labels.tolist()):
        yield Claim(winners == position, label)


def card_claims(card: AddingRules, values: Floats) -> Iterator[Claim]:
    """Yield the encoded rows to which each rule gives at least half its points."""
    for rule, strengths in zip(card.rules, card.strengths(values), strict=True):
        yield Claim(strengths >= 0.5, rule.label, is_for=rule.points >= 0)


def rule_figures(claims: Iterable[Claim], targets: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return each rule's share of the rows, and its precision or, for a number, the mean target.

    ``targets`` are positions in the classes, or numbers, and NaN where unknown. Each row stands
    for ``counts`` rows.
    """
    is_known = ~np.isnan(targets)
    known_counts = counts * is_known
    n_rows = counts.sum()
    totals = {}  # For each kind of claim, what each row adds to the numerator.
    shares = []
    precisions = []
    for claim in claims:
        kind = (claim.label, claim.is_for)
        if kind not in totals:
            totals[kind] = known_counts * _outcomes(claim, targets)
        rows = claim.rows.astype(float)
        shares.append(rows @ counts / n_rows)
        with np.errstate(invalid="ignore"):  # Without a known target, the precision is NaN.
            precisions.append((rows @ totals[kind]) / (rows @ known_counts))
    return np.array(shares), np.array(precisions)


def _outcomes(claim: Claim, targets: Floats) -> Floats:
    """Return 1 where a claim would be right or, for a number, the target."""
    if claim.label is None:
        return np.nan_to_num(targets)
    return ((targets == claim.label) == claim.is_for).astype(float)
