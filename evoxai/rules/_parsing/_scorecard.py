"""From the text of a scorecard back to the model."""

import re
from typing import NamedTuple

from evoxai.rules._model import NUMBER, ScoringRule, hide_quoted, read_text
from evoxai.rules._parsing._binding import Premise, bind
from evoxai.rules._parsing._premises import read_labels, read_premises
from evoxai.rules._parsing._syntax import (
    A_NUMBER,
    NumberedText,
    fits,
    match_parts,
    mistake,
    read_number,
    split_at,
)
from evoxai.rules._parsing._terms import Definitions
from evoxai.rules._scorecard import Scorecard

_START = rf"start (?:with|at) {A_NUMBER}(?: points?)?(?: for (.+?))?\.?"
_FROM = f"(?:above {A_NUMBER}(?: points?)?|at {A_NUMBER}(?: points?)? or above)"
_PRINTED_CUT = rf"{_FROM} the answer is (.+), else (.+)\."
_TYPED_CUT = rf"{_FROM},? the answer is (.+?)(?:,? (?:else|otherwise) (.+?))?\.?"
_DOUBLING = (
    rf"(?:at 0 the odds are even\. )?every {A_NUMBER} points? doubles? "
    r"(?:the odds|a class's odds against another)\.?"
)
_SIGNED = f"(?=[-+]){NUMBER}"
_GIFT = f"(?:up to )?({_SIGNED})(?: points?)?(?: for (.+))?"
_GIFTS = f"((?:up to )?{_SIGNED}(?: points?)?(?: for .+)?)"
_BETWEEN_GIFTS = re.compile(rf"(?i),\s+(?=(?:up to )?{_SIGNED}(?: points?)? for )")
_RISKS = r"Total:[-+\d\s.e]+|Chance(?: of .+)?:(?:\s+[<>]?\d+%)+"
_CURVE = rf"Together, rules [\d, ]+ and \d+ give .+ at {NUMBER}\."
_RULE_OPENING = r"(?i)^(\d+[.)]\s+)?(if\s+)?"


class _Start(NamedTuple):
    """Where a total starts. ``label`` is its class as written, and empty for a number."""

    label: str
    points: float


class _Cut(NamedTuple):
    """The line that turns the total into one of two classes, in its own words."""

    line: int
    above: str  # the total, if the line says "above"
    at_or_above: str
    event: str
    other_class: str


class _Gift(NamedTuple):
    """Points as written. ``label`` is empty if they name no class."""

    line: int
    points: float
    label: str


class _WrittenRule(NamedTuple):
    premise: Premise
    gifts: list[_Gift]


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
    rules = []
    for rule, own_conditions in zip(written, conditions, strict=True):
        for gift in rule.gifts:
            label = card.class_position(gift, labels)
            rules.append(ScoringRule(own_conditions, gift.points, label))
    base = tuple(start.points for start in card.starts.values())
    classes = read_labels(labels)
    positive = None
    if card.cut and card.cut.at_or_above:
        positive = classes.tolist()[0]
    return Scorecard(
        classes, schema, tuple(rules), base, card.points_to_double, cut, positive=positive
    )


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
        elif not re.fullmatch(f"{_RISKS}|{_CURVE}", text):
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
        line, above, at_or_above, event, other_class = self.cut
        if list(self.starts) != [read_text(event)]:
            raise mistake(
                line, "this line must name the one class that the Start line gives points."
            )
        if not other_class or read_text(other_class) == read_text(event):
            raise mistake(
                line, "name the other class, as in: Above 0 the answer is sick, else well."
            )
        if at_or_above:  # A total on the cut gives the first class.
            return [event, other_class], read_number(at_or_above, line)
        return [other_class, event], read_number(above, line)

    def class_position(self, gift: _Gift, labels: list[str]) -> int | None:
        """Return the position of the class that gets some points, or None for a number."""
        name = read_text(gift.label)
        if len(self.starts) == 1 and not gift.label:
            (name,) = self.starts
        if name not in self.starts:
            raise mistake(
                gift.line, f"points can go only to a class with a Start line: {[*self.starts]}."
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
    parts = match_parts(rf"(.+?)\s\s+{_GIFTS}", last) or match_parts(rf"(.+?):? {_GIFTS}", last)
    if not parts:
        raise mistake(line, "a rule ends with its points and their sign, as in: age > 65  +3.")
    conditions, gifts = parts
    lines = [*block[:-1], NumberedText(line, conditions.removesuffix(":"))]
    premise, *alternatives = read_premises(lines, definitions)
    if alternatives:
        raise mistake(line, "a card's rule cannot hold OR; write a rule for each case.")
    return _WrittenRule(premise, _read_gifts(gifts, line))


def _read_gifts(text: str, line: int) -> list[_Gift]:
    gifts = []
    for _, gift in split_at(text, _BETWEEN_GIFTS.finditer(hide_quoted(text))):
        points, label = match_parts(_GIFT, gift)
        gifts.append(_Gift(line, read_number(points, line), label))
    return gifts
