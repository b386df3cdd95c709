"""A scorecard in words: as text, as a DataFrame, as HTML and as LaTeX."""

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table
from evoxai._tables import format_number
from evoxai.rules._model import MEDIUM, AddingRules, HasConditions, ScoringRule, format_label
from evoxai.rules._text._printed import (
    HOW_TO_READ_AND,
    HOW_TO_READ_RAMPS,
    THE_MOST_POINTS_ANSWER,
    THE_TOTAL_ANSWERS,
    PrintedRule,
)
from evoxai.rules._text._risks import printed_risks, risk_lines, risks_at_round_totals

_MOST_TOTALS = 500
_UP_TO = "up to "


class ScorecardText(AddingRules):
    """The printed forms of a :class:`Scorecard`."""

    def format_conditions(self, rule: HasConditions) -> list[str]:
        """Format each condition of a rule."""
        return [condition.describe_for_points(self.schema) for condition in rule.conditions]

    def format_points(self, rule: ScoringRule) -> str:
        """Format what a rule gives, such as ``up to +40``."""
        text = format_number(rule.points + 0.0)  # Adding zero turns -0.0 into 0.0.
        if rule.points >= 0:
            text = f"+{text}"
        if rule.is_fuzzy:
            text = _UP_TO + text
        if len(self.scored) > 1:
            text += f" for {format_label(self.classes[rule.label])}"
        return text

    def printed_rules(self) -> list[PrintedRule]:
        """Return in words where each total starts, and then each rule."""
        return self._printed_starts() + self._numbered_rules()

    def opening(self) -> list[str]:
        """Say where each total starts."""
        return [f"Start with {start.outcome}." for start in self._printed_starts()]

    def closing(self) -> list[str]:
        """Say how the totals give the answer and the probabilities."""
        if self.task.is_regression:
            return [THE_TOTAL_ANSWERS]
        verb = "doubles" if self.points_to_double == 1 else "double"
        doubling = f"Every {_count_points(self.points_to_double)} {verb}"
        if not self.task.is_binary:
            return [THE_MOST_POINTS_ANSWER, f"{doubling} a class's odds against another."]
        first, second = map(format_label, self.classes)
        return [
            f"Above {format_number(self.cut)} the answer is {second}, else {first}.",
            f"At 0 the odds are even. {doubling} the odds.",
        ]

    def how_to_read(self) -> list[str]:
        """Say how the totals give the answer, and how ramps give points."""
        return self.closing() + self._notes_on_ramps()

    def risks(self, max_rows: int) -> pd.DataFrame:
        """Return ``risk_table`` at round totals, in at most so many rows."""
        return risks_at_round_totals(self, max_rows)

    def risk_table(self) -> pd.DataFrame:
        """Return the second class's ``probability`` at each whole ``total`` in the card's range.

        Raises
        ------
        ValueError
            Unless the card has two classes.
        """
        if not self.has_risk_table:
            raise ValueError("Only a card of two classes has a table from total to risk.")
        return self.risks(_MOST_TOTALS)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per rule, indexed by its number; each total's start comes last, as 0."""
        printed = self._numbered_rules() + self._printed_starts()
        columns = {
            "conditions": [rule.premise for rule in printed],
            "points": [*(rule.points for rule in self.rules), *self.base],
            "n_conditions": [len(rule.conditions) for rule in printed],
        }
        numbers = pd.Index([rule.number or 0 for rule in printed], name="rule")
        frame = pd.DataFrame(columns, index=numbers)
        if self.task.is_classification:
            labels = [*(rule.label for rule in self.rules), *self.scored]
            frame.insert(2, "class", self.classes[np.array(labels)])
        return frame

    def to_latex(self) -> str:
        """Return the card, and how to read it, as LaTeX tables."""
        notes = pd.DataFrame({"How to read it": self.how_to_read()})
        tables = [
            latex_table(self._rules_table(), layout=r"rp{0.6\linewidth}l"),
            latex_table(notes, layout=r"p{0.9\linewidth}"),
        ]
        if self._prints_risks:
            tables.append(latex_table(printed_risks(self), layout="rr"))
        return "\n".join(tables)

    def __str__(self) -> str:
        lines = [*self.opening(), *self._rule_lines(), *self.closing()]
        if self.is_fuzzy:
            lines += ["", *self._notes_on_ramps()]
        if self._prints_risks:
            lines += ["", *risk_lines(self)]
        for term in self.fuzzy_terms:
            if term.shape == MEDIUM:  # Its brackets have no room for its three knots.
                lines.append(f"{term.title(self.schema)}: {term.meaning()}")
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        html = html_table(self._rules_table(), max_rows=None)
        if self._prints_risks:
            html += html_table(printed_risks(self), max_rows=None)
        return html + html_text(" ".join(self.how_to_read()))

    @property
    def _prints_risks(self) -> bool:
        """Only a card that can be ticked by hand prints its risks."""
        return self.has_risk_table and bool(self.rules) and not self.is_fuzzy

    def _printed_starts(self) -> list[PrintedRule]:
        if self.task.is_regression:
            return [PrintedRule(None, "START", [], format_number(self.base[0]))]
        starts = []
        for base, label in zip(self.base, self.scored, strict=True):
            outcome = f"{_count_points(base)} for {format_label(self.classes[label])}"
            starts.append(PrintedRule(None, "START", [], outcome))
        return starts

    def _numbered_rules(self) -> list[PrintedRule]:
        return [
            PrintedRule(number, "IF", self.format_conditions(rule), self.format_points(rule))
            for number, rule in enumerate(self.rules, start=1)
        ]

    def _notes_on_ramps(self) -> list[str]:
        if not self.is_fuzzy:
            return []
        if any(len(rule.conditions) > 1 for rule in self.rules):
            return [HOW_TO_READ_RAMPS, HOW_TO_READ_AND]
        return [HOW_TO_READ_RAMPS]

    def _rule_lines(self) -> list[str]:
        """Print a line per condition, with the rules' points below each other."""
        rules = self._numbered_rules()
        indent = len(f"{len(rules)}. ")
        blocks = [_condition_lines(rule, indent) for rule in rules]
        width = max((len(block[-1]) for block in blocks), default=0)
        lines = []
        for block, rule in zip(blocks, rules, strict=True):
            points = rule.outcome
            if self.is_fuzzy and not points.startswith(_UP_TO):
                points = " " * len(_UP_TO) + points
            lines += block[:-1]
            lines.append(f"{block[-1].ljust(width)}   {points}")
        return lines

    def _rules_table(self) -> pd.DataFrame:
        rows = [("", "Start with", start.outcome) for start in self._printed_starts()]
        rows += [(str(rule.number), rule.premise, rule.outcome) for rule in self._numbered_rules()]
        return pd.DataFrame(rows, columns=["Rule", "If", "Points"])


def _condition_lines(rule: PrintedRule, indent: int) -> list[str]:
    first, *others = rule.conditions
    lines = [f"{rule.number}.".ljust(indent) + first]
    lines += [" " * indent + f"AND {condition}" for condition in others]
    return lines


def _count_points(points: float) -> str:
    if abs(points) == 1:
        return f"{format_number(points)} point"
    return f"{format_number(points)} points"
