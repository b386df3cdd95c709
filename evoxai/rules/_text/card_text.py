"""A scorecard in words: as text, as a DataFrame, as HTML and as LaTeX."""

import itertools

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table
from evoxai._tables import format_number
from evoxai.rules._model import MEDIUM, AddingRules, Condition, ScoringRule, Term, format_label

THE_TOTAL_ANSWERS = "The total is the answer."
THE_MOST_POINTS_ANSWER = "The class with the most points is the answer, the earlier on a tie."
HOW_TO_READ_RAMPS = (
    "In brackets: no points at the first number, all at the second, and a fair share between."
)
HOW_TO_READ_AND = "With AND, the smallest share counts."
RISK_HEADINGS = ("Total", "Chance")
_PRINTED_TOTALS = 14  # as many as fit on a line


def format_condition(card: AddingRules, condition: Condition) -> str:
    """Spell a condition. A ramp shows both its knots, since its points depend on them."""
    if not isinstance(condition, Term) or condition.shape == MEDIUM:
        return condition.describe(card.schema)
    zero_at, one_at = map(format_number, condition.ramps[0])
    return f"{condition.title(card.schema)} (from {zero_at} to {one_at})"


def format_points(card: AddingRules, rule: ScoringRule) -> str:
    """Spell what a rule gives, such as ``up to +40``."""
    is_ramp = any(isinstance(condition, Term) for condition in rule.conditions)
    points = f"{'up to ' * is_ramp}{'+' * (rule.points >= 0)}{format_number(rule.points + 0.0)}"
    if len(card.scored) == 1:
        return points
    return f"{points} for {format_label(card.classes[rule.label])}"


def opening(card: AddingRules) -> list[str]:
    """Say where each total starts."""
    if card.task.is_regression:
        return [f"Start with {format_number(card.base[0])}."]
    return [
        f"Start with {_points(base)} for {format_label(card.classes[label])}."
        for base, label in zip(card.base, card.scored, strict=True)
    ]


def closing(card: AddingRules) -> list[str]:
    """Say how the totals give the answer and the probabilities."""
    if card.task.is_regression:
        return [THE_TOTAL_ANSWERS]
    doubling = f"{_points(card.points_to_double)} double{'s' * (card.points_to_double == 1)}"
    if not card.task.is_binary:
        return [THE_MOST_POINTS_ANSWER, f"Every {doubling} a class's odds against another."]
    first, second = map(format_label, card.classes)
    return [
        f"Above {format_number(card.cut)} the answer is {second}, else {first}.",
        f"At 0 the odds are even. Every {doubling} the odds.",
    ]


def how_to_read(card: AddingRules) -> list[str]:
    """Explain ramps, if the card has any."""
    has_and = any(len(rule.conditions) > 1 for rule in card.rules)
    return [HOW_TO_READ_RAMPS, *[HOW_TO_READ_AND] * has_and] if card.is_fuzzy else []


def risk_table(card: AddingRules, max_rows: int) -> pd.DataFrame:
    """Tabulate the second class's probability at round totals, across those that can occur."""
    points = np.array([rule.points for rule in card.rules])
    low, high = (card.base[0] + part.sum() for part in (points[points < 0], points[points > 0]))
    steps = (factor * 10.0**power for power in itertools.count() for factor in (1, 2, 5))
    step = next(s for s in steps if np.ceil(high / s) - np.floor(low / s) < max_rows)
    totals = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step + 0.0
    return pd.DataFrame({"total": totals, "probability": card.probabilities_of(totals[None])[:, 1]})


def as_frame(card: AddingRules) -> pd.DataFrame:
    """Tabulate the rules, and then each total's start as rule 0."""
    labels = [*(rule.label for rule in card.rules), *card.scored]
    frame = pd.DataFrame(
        {
            "conditions": [*map(" AND ".join, _premises(card)), *["START"] * len(card.base)],
            "points": [*(rule.points for rule in card.rules), *card.base],
            "n_conditions": [*(len(r.conditions) for r in card.rules), *[0] * len(card.base)],
        },
        index=pd.Index([*range(1, card.n_rules + 1), *[0] * len(card.base)], name="rule"),
    )
    if card.task.is_classification:
        frame.insert(2, "class", card.classes[np.array(labels)])
    return frame


def as_text(card: AddingRules) -> str:
    """Print the whole model."""
    indent = len(f"{card.n_rules}. ")
    blocks = [
        [f"{number}.".ljust(indent) + first, *(f"{' ' * indent}AND {text}" for text in rest)]
        for number, (first, *rest) in enumerate(_premises(card), start=1)
    ]
    width = max((len(block[-1]) for block in blocks), default=0)
    lines = opening(card)
    for (*above, last), rule in zip(blocks, card.rules, strict=True):
        points = format_points(card, rule)
        gap = len("up to ") * (card.is_fuzzy and not points.startswith("up to"))
        lines += [*above, f"{last.ljust(width + gap)}   {points}"]
    lines += closing(card)
    if notes := how_to_read(card) or _risk_lines(card):
        lines += ["", *notes]
    if bands := [term for term in card.fuzzy_terms if term.shape == MEDIUM]:
        lines += [f"{term.title(card.schema)}: {term.meaning()}" for term in bands]
    return "\n".join(lines)


def as_html(card: AddingRules) -> str:
    """Show the whole model in a notebook."""
    tables = (html_table(table, max_rows=None) for table in _tables(card))
    return "".join(tables) + html_text(" ".join(closing(card) + how_to_read(card)))


def as_latex(card: AddingRules) -> str:
    """Return the card, how to read it, and any table of risks, as LaTeX tables."""
    rules, *risks = _tables(card)
    notes = pd.DataFrame({"How to read it": closing(card) + how_to_read(card)})
    tables = [
        latex_table(rules, layout=r"rp{0.6\linewidth}l"),
        latex_table(notes, layout=r"p{0.9\linewidth}"),
    ]
    return "\n".join(tables + [latex_table(table, layout="rr") for table in risks])


def _points(points: float) -> str:
    return f"{format_number(points)} point{'s' * (abs(points) != 1)}"


def _premises(card: AddingRules) -> list[list[str]]:
    return [[format_condition(card, c) for c in rule.conditions] for rule in card.rules]


def _risks(card: AddingRules) -> list[tuple[str, str]]:
    """Spell totals and their risks, for a card of two classes that can be ticked by hand."""
    if not card.task.is_binary or card.is_fuzzy or not card.rules:
        return []
    return [
        (format_number(total), "<1%" if risk < 0.005 else ">99%" if risk > 0.995 else f"{risk:.0%}")
        for total, risk in risk_table(card, _PRINTED_TOTALS).itertuples(index=False)
    ]


def _risk_lines(card: AddingRules) -> list[str]:
    columns = _risks(card)
    width = max((len(cell) for column in columns for cell in column), default=0)
    return [
        f"{heading + ':':7}{''.join(cell.rjust(width + 2) for cell in cells)}"
        for heading, cells in zip(RISK_HEADINGS, zip(*columns, strict=True), strict=False)
    ]


def _tables(card: AddingRules) -> list[pd.DataFrame]:
    """Tabulate the card, and any risks, as text under readable headings."""
    rows = [("", "Start with", line[len("Start with ") : -1]) for line in opening(card)]
    for number, (rule, premise) in enumerate(zip(card.rules, _premises(card), strict=True), 1):
        rows.append((str(number), " AND ".join(premise), format_points(card, rule)))
    table = pd.DataFrame(rows, columns=["Rule", "If", "Points"])
    return (
        [table, pd.DataFrame(risks, columns=RISK_HEADINGS)] if (risks := _risks(card)) else [table]
    )
