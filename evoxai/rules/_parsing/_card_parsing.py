"""From the text of a scorecard back to the model."""

import re
from typing import NamedTuple

import numpy as np

from evoxai.rules._model import NUMBER, ScoringRule, read_text
from evoxai.rules._parsing._clauses import (
    Clause,
    Definitions,
    bind,
    match_parts,
    mistake,
    read_number,
)
from evoxai.rules._parsing._premises import read_labels, read_premise
from evoxai.rules._scorecard import Scorecard
from evoxai.rules._text.card_text import (
    HOW_TO_READ_AND,
    HOW_TO_READ_RAMPS,
    RISK_HEADINGS,
    THE_MOST_POINTS_ANSWER,
    THE_TOTAL_ANSWERS,
)

Lines = list[tuple[int, str]]

_START = rf"start (?:with|at) ({NUMBER})(?: points?)?(?: for (.+?))?\.?"
_CUT = rf"above ({NUMBER})(?: points?)?,? the answer is (.+?)(?:,? (?:else|otherwise) (.+?))?\.?"
_STRICT_CUT = rf"above ({NUMBER}) the answer is (.+), else (.+)\."
_DOUBLING = (
    rf"(?:at 0 the odds are even\. )?every ({NUMBER}) points? doubles? "
    r"(?:the odds|a class's odds against another)\.?"
)
_POINTS = rf"(?:up to )?((?=[-+]){NUMBER})(?: points?)?(?: for (.+))?"
_NOTES = {HOW_TO_READ_AND, HOW_TO_READ_RAMPS, THE_MOST_POINTS_ANSWER, THE_TOTAL_ANSWERS}
_RISKS = rf"(?:{'|'.join(RISK_HEADINGS)}):[-+<>%\d\s.e]+"


class _Entry(NamedTuple):
    """A rule as written. ``label`` is empty if it names no class."""

    line: int
    clauses: list[Clause]
    points: float
    label: str


def is_card(lines: Lines) -> bool:
    """Tell a scorecard from other rules, by its first words."""
    return bool(lines) and bool(re.match(r"(?i)start\s+(with|at)\b", lines[0][1]))


def read_card(lines: Lines, definitions: Definitions) -> Scorecard:
    """Read the numbered lines of a card."""
    starts: dict[str, tuple[str, float]] = {}  # by the class's text: its spelling, and its base
    blocks: list[Lines] = []
    verdict: tuple[int, list[str]] | None = None
    points_to_double = 10.0
    for number, line in lines:
        if parts := match_parts(_START, line):
            if read_text(parts[1]) in starts or (starts and "" in (parts[1], *starts)):
                raise mistake(number, "each Start line must name another class.")
            starts[read_text(parts[1])] = parts[1], read_number(parts[0], number)
        elif not starts:
            raise mistake(number, "a card opens as in: Start with -3 points for sick.")
        elif parts := match_parts(_STRICT_CUT, line) or match_parts(_CUT, line):
            verdict = number, parts
        elif parts := match_parts(_DOUBLING, line):
            if (points_to_double := read_number(parts[0], number)) <= 0:
                raise mistake(number, "the points that double the odds must be above 0.")
        elif blocks and (
            match_parts("(and) .*", line) or match_parts(".* (and)", blocks[-1][-1][1])
        ):
            blocks[-1].append((number, line))
        elif line not in _NOTES and not re.fullmatch(_RISKS, line):
            blocks.append([(number, re.sub(r"(?i)^(\d+[.)]\s+)?(if\s+)?", "", line))])

    entries = [_entry(block, definitions) for block in blocks]
    spellings, cut = _classes([spelling for spelling, _ in starts.values()], verdict, lines[-1][0])
    names = list(map(read_text, spellings))
    schema, conditions = bind(clause for entry in entries for clause in entry.clauses)
    rules = []
    for entry in entries:
        name = (
            next(iter(starts)) if len(starts) == 1 and not entry.label else read_text(entry.label)
        )
        if name not in starts:
            raise mistake(
                entry.line, f"points can go only to a class with a Start line: {[*starts]}."
            )
        premise = tuple(conditions[clause] for clause in entry.clauses)
        rules.append(ScoringRule(premise, entry.points, names.index(name) if names else None))
    base = tuple(points for _, points in starts.values())
    classes = read_labels(spellings) if spellings else np.empty(0)
    return Scorecard(classes, schema, tuple(rules), base, points_to_double, cut)


def _classes(
    started: list[str], verdict: tuple[int, list[str]] | None, last_line: int
) -> tuple[list[str], float]:
    """Return the classes as they are spelled, and the cut between two."""
    if verdict is None:
        if len(started) == 2:
            raise mistake(last_line, "of two classes, give a Start line and points to one only.")
        return [] if started == [""] else started, 0.0
    line, (cut, second, first) = verdict
    if len(started) > 1 or read_text(second) != read_text(started[0]):
        raise mistake(line, "this line must name the one class that the Start line gives points.")
    if not first or read_text(first) == read_text(second):
        raise mistake(line, "name the other class, as in: Above 0 the answer is sick, else well.")
    return [first, second], read_number(cut, line)


def _entry(block: Lines, definitions: Definitions) -> _Entry:
    *above, (number, last) = block
    # Printed names hold no double space, so one ends the conditions even before "+5 for".
    parts = match_parts(rf"(.+?)\s\s+{_POINTS}", last) or match_parts(rf"(.+?):? {_POINTS}", last)
    if not parts:
        raise mistake(number, "a rule ends with its points and their sign, as in: age > 65  +3.")
    premise, *others = read_premise([*above, (number, parts[0].removesuffix(":"))], definitions)
    if others:
        raise mistake(number, "a card's rule cannot hold OR; write a rule for each case.")
    return _Entry(number, premise, read_number(parts[1], number), parts[2])
