"""The rules as the page sets them out: each beside what it does on the held-out rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evoxai._core.types import Booleans, Floats
from evoxai.report._verdict import Scores
from evoxai.rules._model import count_noun, format_label
from evoxai.rules._text import briefly, percent

_NOTHING = ("\N{EN DASH}", "")


class Line(NamedTuple):
    """A rule, and for each heading of the table a figure with a remark."""

    number: int | None
    opening: str
    conditions: list[str]
    outcome: str
    figures: list[tuple[str, str]]
    remark: str = ""


class RuleTable(NamedTuple):
    """The lines, the ``headings`` of their outcome and figures, and how to read rules and table."""

    headings: list[str]
    lines: list[Line]
    how_to_read: list[str]
    key: str


def rule_table(scores: Scores, values: Floats) -> RuleTable:
    """Set out a rule base or a scorecard, with its evidence on the encoded rows."""
    rules, oracle = scores.rules, scores.oracle
    if rules.adds_points:
        summary = "mean" if scores.is_numeric else "answer"
        return RuleTable(
            ["Points", "Holds on", "Mean points", "Read alone"],
            list(_card_lines(scores, values)),
            rules.how_to_read(),
            f"A rule holds where it gives at least half its points. “Read alone” is the "
            f"{oracle}'s {summary} on those rows. They differ from the rest in other ways too, so "
            "it need not follow the points.",
        )
    return RuleTable(
        ["Answer", "Decides", f"{oracle.capitalize()} agrees", "Read alone"],
        list(_competing_lines(scores)),
        rules.how_to_read(),
        f"“{oracle.capitalize()} agrees” is a rule's precision on the rows that it decides. “Read "
        "alone” is the same on all rows that meet its printed numbers and categories, whatever the "
        "other rules say; for ELSE, on those that meet no rule's.",
    )


def _competing_lines(scores: Scores) -> Iterator[Line]:
    n_rows = len(scores.own)
    parts = zip(scores.evidence.rules.itertuples(), scores.rules.printed_rules(), strict=True)
    for row, printed in parts:
        n_decided, n_held = round(row.decides * n_rows), round(row.holds * n_rows)
        figures = [
            _rows(n_decided, n_rows),
            _agreement(row.precision, n_decided),
            _agreement(row.precision_alone, n_held),
        ]
        yield Line(*printed[:4], figures, printed.remark)


def _card_lines(scores: Scores, values: Floats) -> Iterator[Line]:
    card = scores.rules
    for printed in card.printed_rules()[: len(card.base)]:
        yield Line(*printed[:4], [])
    parts = zip(card.rule_numbers, card.rules, card.strengths(values), strict=True)
    for number, rule, strengths in parts:
        holds, mean = strengths >= 0.5, float(f"{rule.points * strengths.mean():.2g}")
        figures = [
            _rows(int(holds.sum()), len(holds)),
            ("+" * (mean > 0) + briefly(mean), ""),
            _oracle_where(scores, holds, rule.label),
        ]
        yield Line(number, "IF", card.format_conditions(rule), card.format_points(rule), figures)


def _oracle_where(scores: Scores, holds: Booleans, label: int | None) -> tuple[str, str]:
    """Set the oracle's answers where a rule holds against those on all rows."""
    if not holds.any():
        return _NOTHING
    if label is None:
        wanted = scores.wanted
        return briefly(wanted[holds].mean()), f"all rows: {briefly(wanted.mean())}"
    name = scores.rules.classes[label]
    is_class = scores.wanted == name
    own, overall = percent(is_class[holds].mean()), percent(np.mean(is_class))
    return f"{own} {format_label(name)}", f"all rows: {overall}"


def _rows(count: int, n_rows: int) -> tuple[str, str]:
    return percent(count / n_rows), count_noun(count, "row")


def _agreement(share: float, n_rows: int) -> tuple[str, str]:
    return (percent(share), f"{round(share * n_rows):,} of {n_rows:,}") if n_rows else _NOTHING
