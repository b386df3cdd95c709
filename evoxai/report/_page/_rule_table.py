"""The rules as the page sets them out: each beside what it does on the held-out rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.report._verdict import Scores
from evoxai.rules._model import briefly, count_noun, format_label, percent
from evoxai.rules._text import PrintedRule


class Figure(NamedTuple):
    """A figure in words, with a remark in small print."""

    text: str
    remark: str = ""


class RuleRow(NamedTuple):
    """A printed rule, with a figure for each heading of the table."""

    rule: PrintedRule
    figures: list[Figure]


class RuleTable(NamedTuple):
    """The rows, the ``headings`` of their outcome and figures, and a ``key`` to the figures."""

    headings: list[str]
    rows: list[RuleRow]
    key: str


_NOTHING = Figure("\N{EN DASH}")


def rule_table(scores: Scores, values: Floats) -> RuleTable:
    """Set out a rule base or a scorecard, with its evidence on the encoded rows."""
    oracle = scores.oracle
    if scores.rules.adds_points:
        summary = "mean" if scores.is_numeric else "answer"
        return RuleTable(
            ["Points", "Holds on", "Mean points", "Read alone"],
            list(_card_rows(scores, values)),
            f"A rule holds where it gives at least half its points. “Read alone” is the "
            f"{oracle}'s {summary} on those rows. They differ from the rest in other ways too, so "
            "it need not follow the points.",
        )
    return RuleTable(
        ["Answer", "Decides", f"{oracle.capitalize()} agrees", "Read alone"],
        list(_competing_rows(scores)),
        f"“{oracle.capitalize()} agrees” is a rule's precision on the rows that it decides. “Read "
        "alone” is the same on all rows that meet its printed numbers and categories, whatever the "
        "other rules say; for ELSE, on those that meet no rule's.",
    )


def _competing_rows(scores: Scores) -> Iterator[RuleRow]:
    n_rows = len(scores.own)
    measured = scores.evidence.rules.itertuples()
    for printed, shares in zip(scores.rules.printed_rules(), measured, strict=True):
        n_decided = round(shares.decides * n_rows)
        n_held = round(shares.holds * n_rows)
        figures = [
            _share_of_rows(n_decided, n_rows),
            _agreement(shares.precision, n_decided),
            _agreement(shares.precision_alone, n_held),
        ]
        yield RuleRow(printed, figures)


def _card_rows(scores: Scores, values: Floats) -> Iterator[RuleRow]:
    card = scores.rules
    for start in card.printed_rules()[: len(card.base)]:
        yield RuleRow(start, [])
    strengths = card.strengths(values)
    for position, rule in enumerate(card.rules):
        holds = strengths[position] >= 0.5
        figures = [
            _share_of_rows(int(holds.sum()), len(holds)),
            _mean_points(rule.points * strengths[position].mean()),
            _oracle_where(scores, holds, rule.label),
        ]
        number = card.rule_numbers[position]
        printed = PrintedRule(number, "IF", card.format_conditions(rule), card.format_points(rule))
        yield RuleRow(printed, figures)


def _mean_points(points: float) -> Figure:
    text = briefly(float(f"{points:.2g}"))
    if points > 0:
        return Figure(f"+{text}")
    return Figure(text)


def _oracle_where(scores: Scores, holds: Booleans, label: int | None) -> Figure:
    """Set the oracle's answers where a rule holds against those on all rows."""
    if not holds.any():
        return _NOTHING
    if label is None:
        own = scores.format_answer(scores.wanted[holds].mean())
        overall = scores.format_answer(scores.wanted.mean())
    else:
        name = scores.rules.classes[label]
        is_class = scores.wanted == name
        own = f"{percent(is_class[holds].mean())} {format_label(name)}"
        overall = percent(np.mean(is_class))
    return Figure(own, f"all rows: {overall}")


def _share_of_rows(count: int, n_rows: int) -> Figure:
    return Figure(percent(count / n_rows), count_noun(count, "row"))


def _agreement(share: float, n_rows: int) -> Figure:
    if n_rows == 0:
        return _NOTHING
    return Figure(percent(share), f"{round(share * n_rows):,} of {n_rows:,}")
