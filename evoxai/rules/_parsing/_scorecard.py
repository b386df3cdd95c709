"""From the text of a scorecard back to the model."""

import re
from typing import NamedTuple

from evoxai.rules._model import NUMBER, ScoringRule, read_text
from evoxai.rules._parsing._binding import Premise, bind
from evoxai.rules._parsing._premises import read_labels, read_premises
from evoxai.rules._parsing._syntax import (
    A_NUMBER,
    NumberedText,
    fits,
    match_parts,
    mistake,
    read_number,
)
from evoxai.rules._parsing._terms import Definitions
from evoxai.rules._scorecard import Scorecard

_START = rf"start (?:with|at) {A_NUMBER}(?: points?)?(?: for (.+?))?\.?"
_PRINTED_CUT = rf"above {A_NUMBER} the answer is (.+), else (.+)\."
_TYPED_CUT = (
    rf"above {A_NUMBER}(?: points?)?,? the answer is (.+?)(?:,? (?:else|otherwise) (.+?))?\.?"
)
_DOUBLING = (
    rf"(?:at 0 the odds are even\. )?every {A_NUMBER} points? doubles? "
    r"(?:the odds|a class's odds against another)\.?"
)
_POINTS = rf"(?:up to )?((?=[-+]){NUMBER})(?: points?)?(?: for (.+))?"
_RISKS = r"(?:Total|Chance):[-+<>%\d\s.e]+"
_RULE_OPENING = r"(?i)^(\d+[.)]\s+)?(if\s+)?"


class _Start(NamedTuple):
    """Where a total starts. ``label`` is its class as written, and empty for a number."""

    label: str
    points: float


class _Cut(NamedTuple):
    """The line that turns the total into one of two classes, in its own words."""

    line: int
    total: str
    label_above: str
    label_below: str


class _WrittenRule(NamedTuple):
    """A rule as written. ``label`` is empty if it names no class."""

    line: int
    premise: Premise
    points: float
    label: str


def is_card(lines: list[NumberedText]) -> bool:
    """Tell a scorecard from other rules, by its first words."""
    return bool(lines) and bool(re.match(r"(?i)start\s+(with|at)\b", lines[0].text))


def read_card(lines: list[NumberedText], definitions: Definitions) -> Scorecard:
    """Read the lines of a card."""
    card = _WrittenCard()
    for line, text in lines:
        card.add_line(line, text)
    written = [_read_rule(block, definitions) for block in card.rule_blocks]
    labels, cut = card.labels_and_cut(lines[-1].line)
    schema, conditions = bind([rule.premise for rule in written])
    rules = tuple(
        ScoringRule(own_conditions, rule.points, card.class_position(rule, labels))
        for rule, own_conditions in zip(written, conditions, strict=True)
    )
    base = tuple(start.points for start in card.starts.values())
    return Scorecard(read_labels(labels), schema, rules, base, card.points_to_double, cut)


class _WrittenCard:
    """The lines of a card, sorted by what they say."""

    def __init__(self) -> None:
        self.starts: dict[str, _Start] = {}  # by the class's text, without quotes
        self.rule_blocks: list[list[NumberedText]] = []
        self.cut: _Cut | None = None
        self.points_to_double = 10.0

    def add_line(self, line: int, text: str) -> None:
        cut_parts = match_parts(_PRINTED_CUT, text) or match_parts(_TYPED_CUT, text)
        if fits(_START, text):
            self._add_start(line, text)
        elif not self.starts:
            raise mistake(line, "a card opens as in: Start with -3 points for sick.")
        elif cut_parts:
            self.cut = _Cut(line, *cut_parts)
        elif fits(_DOUBLING, text):
            self.points_to_double = read_number(match_parts(_DOUBLING, text)[0], line)
            if self.points_to_double <= 0:
                raise mistake(line, "the points that double the odds must be above 0.")
        elif self._continues_a_rule(text):
            self.rule_blocks[-1].append(NumberedText(line, text))
        elif not re.fullmatch(_RISKS, text):
            self.rule_blocks.append([NumberedText(line, re.sub(_RULE_OPENING, "", text))])

    def labels_and_cut(self, last_line: int) -> tuple[list[str], float]:
        """Return the classes as they are written, and the cut between two."""
        started = [start.label for start in self.starts.values() if start.label]
        if self.cut is None:
            if len(started) == 2:
                raise mistake(
                    last_line, "of two classes, give a Start line and points to one only."
                )
            return started, 0.0
        line, total, above, below = self.cut
        if list(self.starts) != [read_text(above)]:
            raise mistake(
                line, "this line must name the one class that the Start line gives points."
            )
        if not below or read_text(below) == read_text(above):
            raise mistake(
                line, "name the other class, as in: Above 0 the answer is sick, else well."
            )
        return [below, above], read_number(total, line)

    def class_position(self, rule: _WrittenRule, labels: list[str]) -> int | None:
        """Return the position of the class that gets a rule's points, or None for a number."""
        name = read_text(rule.label)
        if len(self.starts) == 1 and not rule.label:
            (name,) = self.starts
        if name not in self.starts:
            raise mistake(
                rule.line, f"points can go only to a class with a Start line: {[*self.starts]}."
            )
        if not labels:
            return None
        return [read_text(label) for label in labels].index(name)

    def _add_start(self, line: int, text: str) -> None:
        points, label = match_parts(_START, text)
        name = read_text(label)
        mixes_with_a_number = bool(self.starts) and (not label or "" in self.starts)
        if name in self.starts or mixes_with_a_number:
            raise mistake(line, "each Start line must name another class.")
        self.starts[name] = _Start(label, read_number(points, line))

    def _continues_a_rule(self, text: str) -> bool:
        if not self.rule_blocks:
            return False
        previous = self.rule_blocks[-1][-1]
        return fits("and .*", text) or fits(".* and", previous.text)


def _read_rule(block: list[NumberedText], definitions: Definitions) -> _WrittenRule:
    line, last = block[-1]
    # Printed names hold no double space, so one ends the conditions even before "+5 for".
    parts = match_parts(rf"(.+?)\s\s+{_POINTS}", last) or match_parts(rf"(.+?):? {_POINTS}", last)
    if not parts:
        raise mistake(line, "a rule ends with its points and their sign, as in: age > 65  +3.")
    conditions, points, label = parts
    lines = [*block[:-1], NumberedText(line, conditions.removesuffix(":"))]
    premise, *alternatives = read_premises(lines, definitions)
    if alternatives:
        raise mistake(line, "a card's rule cannot hold OR; write a rule for each case.")
    return _WrittenRule(line, premise, read_number(points, line), label)
