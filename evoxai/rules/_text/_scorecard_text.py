"""A scorecard in words: as text, as a DataFrame, as HTML and as LaTeX."""

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table
from evoxai._tables import format_number
from evoxai.rules._model import MEDIUM, AddingRules, HasConditions, ScoringRule, format_label
from evoxai.rules._text._by_column import curve_notes, effects_by_column
from evoxai.rules._text._printed import (
    HOW_TO_READ_AND,
    HOW_TO_READ_RAMPS,
    THE_MOST_POINTS_ANSWER,
    THE_TOTAL_ANSWERS,
    PrintedRule,
    event_lines,
)
from evoxai.rules._text._risks import printed_risks, risk_lines, risks_at_round_totals

_MOST_TOTALS = 500
_UP_TO = "up to "


class ScorecardText(AddingRules):
    """The printed forms of a :class:`Scorecard`."""

    def format_conditions(self, rule: HasConditions) -> list[str]:
        """Format each condition of a rule."""
        return [condition.describe_for_points(self.schema) for condition in rule.conditions]

    @property
    def rule_numbers(self) -> list[int]:
        """The number under which each member of ``rules`` is printed."""
        numbers = []
        for number, group in enumerate(self.groups, start=1):
            numbers += [number] * len(group)
        return numbers

    def format_points(self, *group: ScoringRule) -> str:
        """Format what a rule gives, such as ``up to +40`` or ``+3 for a, -2 for b``."""
        gifts = []
        for rule in group:
            gift = format_number(rule.points + 0.0)  # Adding zero turns -0.0 into 0.0.
            if rule.points >= 0:
                gift = f"+{gift}"
            if len(self.scored) > 1:
                gift += f" for {format_label(self.classes[rule.label])}"
            gifts.append(gift)
        if group[0].is_fuzzy:
            return _UP_TO + ", ".join(gifts)
        return ", ".join(gifts)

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
        return [self._cut_line(), f"At 0 the odds are even. {doubling} the odds."]

    def how_to_read(self) -> list[str]:
        """Say how the totals give the answer, what the event is, and how ramps give points."""
        return self.closing() + event_lines(self) + self._notes_on_ramps()

    def risks(self, max_rows: int) -> pd.DataFrame:
        """Return ``risk_table`` at round totals, in at most so many rows."""
        return risks_at_round_totals(self, max_rows)

    def risk_table(self) -> pd.DataFrame:
        """Return the event's ``probability`` at each whole ``total`` in the card's range.

        Raises
        ------
        ValueError
            Unless the card has two classes.
        """
        if not self.has_risk_table:
            raise ValueError("Only a card of two classes has a table from total to risk.")
        return self.risks(_MOST_TOTALS)

    def by_column(self) -> pd.DataFrame:
        """Return each column's whole effect: the sum of the rules that name it alone.

        A row of a table gets the card's start, and the points of the one line of each column
        that its cell falls in. Rules on several columns come last, a line each.

        Returns
        -------
        DataFrame
            The ``column``, its ``values`` in words, for classes the ``class`` that gets the
            points, and the ``points``. A stretch of numbers runs from ``low`` to ``high``, and its
            points go in a straight line from ``points`` to ``points_at_high``. A rule on several
            columns has ``is_joint`` set, and gives up to its ``points``.
        """
        return effects_by_column(self)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per rule, indexed by its number; each total's start comes last, as 0.

        A rule that gives points to several classes has a row for each. The first counts its
        conditions.
        """
        rows = []
        for printed, group in zip(self._numbered_rules(), self.groups, strict=True):
            rows.append((printed.premise, group[0].points, len(printed.conditions)))
            rows += [(printed.premise, rule.points, 0) for rule in group[1:]]
        rows += [("START", base, 0) for base in self.base]
        numbers = pd.Index(self.rule_numbers + [0] * len(self.base), name="rule")
        frame = pd.DataFrame(rows, index=numbers, columns=["conditions", "points", "n_conditions"])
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
        lines = [*self.opening(), *self._rule_lines(), *self.closing(), *event_lines(self)]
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

    def _cut_line(self) -> str:
        """Say where the event starts. A total on the cut gives the first class."""
        first, second = map(format_label, self.classes)
        cut = format_number(self.cut)
        if self.scored == [0]:
            return f"At {cut} or above the answer is {first}, else {second}."
        return f"Above {cut} the answer is {second}, else {first}."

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
            PrintedRule(number, "IF", self.format_conditions(group[0]), self.format_points(*group))
            for number, group in enumerate(self.groups, start=1)
        ]

    def _notes_on_ramps(self) -> list[str]:
        if not self.is_fuzzy:
            return []
        if any(len(rule.conditions) > 1 for rule in self.rules):
            return [HOW_TO_READ_RAMPS, HOW_TO_READ_AND, *curve_notes(self)]
        return [HOW_TO_READ_RAMPS, *curve_notes(self)]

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
