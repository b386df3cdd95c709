"""A row's ranked reasons, as steps of the model's formula.

``_reasons/_grounds.py`` defines them, and ``_reasons/_weighing.py`` has the same weights in NumPy.
"""

from collections.abc import Sequence

from evoxai.rules._model import DECIMALS, AddingRules, CompetingRules, Formula
from evoxai.rules._model.expression import (
    All,
    Compare,
    Difference,
    Expression,
    First,
    Highest,
    Indicator,
    Number,
    Product,
    Reference,
    Rounded,
    Sum,
    Text,
)
from evoxai.rules._reasons import DECIDING_WEIGHT, TIE, Ground, LetterReason

_ZERO = Number(0.0)
_ONE = Number(1.0)
_BELOW_ANY_TOTAL = Number(-1e300)


def weigh_competing_rules(rules: CompetingRules, formula: Formula) -> None:
    """Add the steps ``held`` and ``missed``: for the deciding rule, and for each missed rival."""
    strengths = formula.add_step("rule", rules.add_strengths(formula))
    positions = [Number(position) for position in range(rules.n_rules + 1)]
    labels = [Number(label) for label in rules.labels]
    (winner,) = formula.add_step("winner", [rules.of_winner(formula, positions)])
    (answer,) = formula.add_step("answer", [rules.of_winner(formula, labels)])
    # A rule after the winner could have won too, unless some rule holds fully.
    none_holds_fully = All(tuple(Compare(strength, "<", _ONE) for strength in strengths))
    (n_contenders,) = formula.add_step(
        "contenders", [First((none_holds_fully,), (Number(rules.n_rules),), winner)]
    )

    held = []
    missed = []
    for at, rule in enumerate(rules.rules):
        held.append(_only_if(Compare(winner, "=", positions[at]), Number(DECIDING_WEIGHT)))
        is_a_missed_rival = (
            Compare(strengths[at], "=", _ZERO),
            Compare(answer, "!=", labels[at]),
            Compare(positions[at], "<", n_contenders),
        )
        missed.append(_only_if(All(is_a_missed_rival), Number(1 / len(rule.conditions))))
    formula.add_step("held", held)
    formula.add_step("missed", missed)


def weigh_card_rules(card: AddingRules, formula: Formula) -> None:
    """Add the steps ``held`` and ``missed``: points for the answer, or kept from a rival."""
    held = []
    missed = []
    for stake, strength in zip(_stakes(card, formula), card.add_strengths(formula), strict=True):
        held.append(Product((stake, strength)))
        missed.append(Product((stake, Difference(strength, _ONE))))
    formula.add_step("held", held)
    if card.task.is_classification:
        formula.add_step("missed", missed)


def add_ranked_reasons(formula: Formula, reasons: Sequence[LetterReason], n_reasons: int) -> None:
    """Add the outputs ``reason 1``, ``reason 2`` ... to a formula whose rules are weighed."""
    weights = formula.add_step("weight", map(_weight, reasons))
    wordings = formula.add_step("wording", map(_wording, reasons, weights))
    ranks = formula.add_step("rank", [_rank(at, weights) for at in range(len(weights))])
    for rank in range(1, min(n_reasons, len(reasons)) + 1):
        has_rank = tuple(Compare(own, "=", Number(rank)) for own in ranks)
        formula.outputs[f"reason {rank}"] = First(has_rank, wordings, Text(""))


def _stakes(card: AddingRules, formula: Formula) -> list[Expression]:
    """Return what each rule, if it held fully, would add to the lead over the runner-up."""
    if card.task.is_regression:
        return [Number(abs(rule.points)) for rule in card.rules]
    totals = card.class_totals_in(formula, card.cut)
    labels = tuple(map(Number, range(len(totals))))
    (answer,) = formula.add_step("answer", [Highest(totals, labels)])
    other_totals = tuple(
        First((Compare(answer, "=", label),), (_BELOW_ANY_TOTAL,), total)
        for label, total in zip(labels, totals, strict=True)
    )
    (runner_up,) = formula.add_step("runner_up", [Highest(other_totals, labels)])

    stakes: list[Expression] = []
    for rule in card.rules:
        label = Number(rule.label or 0)
        is_for = (Compare(answer, "=", label), Compare(runner_up, "=", label))
        stakes.append(First(is_for, (Number(rule.points), Number(-rule.points)), _ZERO))
    return stakes


def _weight(grounds: LetterReason) -> Expression:
    parts = []
    for ground in grounds:
        counts = ground.when.expression() if ground.may_oppose else _supports(ground)
        parts.append(_only_if(counts, _rule_weight(ground)))
    return Rounded(Sum(tuple(parts)), DECIMALS)


def _wording(grounds: LetterReason, weight: Expression) -> Expression:
    """Return the words of the first ground that supports the reason, or none if it is no reason."""
    is_no_reason = Compare(weight, "<=", Number(TIE))
    texts = [Text(ground.text) for ground in grounds]
    return First((is_no_reason, *map(_supports, grounds)), (Text(""), *texts), Text(""))


def _rank(at: int, weights: Sequence[Expression]) -> Expression:
    """Count the reasons that come before one: the heavier, and of equal ones the earlier."""
    comes_before = [Compare(earlier, ">=", weights[at]) for earlier in weights[:at]]
    comes_before += [Compare(later, ">", weights[at]) for later in weights[at + 1 :]]
    return Sum((_ONE, *map(Indicator, comes_before)))


def _supports(ground: Ground) -> Expression:
    return All((Compare(_rule_weight(ground), ">", _ZERO), ground.when.expression()))


def _rule_weight(ground: Ground) -> Expression:
    return Reference("held" if ground.is_held else "missed", ground.rule)


def _only_if(test: Expression, value: Expression) -> Expression:
    return First((test,), (value,), _ZERO)
