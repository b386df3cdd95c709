"""From the text of a rule base back to the model."""

import re
from typing import NamedTuple

import numpy as np

from evoxai.rules._model import Rule, hide_quoted
from evoxai.rules._parsing._binding import Premise, bind
from evoxai.rules._parsing._event import WrittenEvent
from evoxai.rules._parsing._premises import read_labels, read_premises
from evoxai.rules._parsing._syntax import NumberedText, mistake, split_at
from evoxai.rules._parsing._terms import Definitions
from evoxai.rules._rule_base import RuleBase

KEYWORD = re.compile(r"(?<!\S)(else\s+if|elif|if|then|else)(?!\S)", re.IGNORECASE)
_OPENINGS = ("IF", "ELSE IF")


class _Section(NamedTuple):
    """A keyword, and the text that follows it, line by line."""

    keyword: str
    lines: list[NumberedText]

    @property
    def first_line(self) -> int:
        return self.lines[0].line

    @property
    def last_line(self) -> int:
        return self.lines[-1].line


def read_rule_base(
    lines: list[NumberedText], definitions: Definitions, event: WrittenEvent | None
) -> RuleBase:
    """Read the lines of a rule base."""
    sections = _split_at_keywords(lines)
    if not sections:
        raise ValueError("There are no rules in this text.")
    premises, outcomes = _read_sections(sections, definitions)
    schema, conditions = bind(premises)
    named = list(outcomes)
    if event and len(set(outcomes)) == 1:  # Rules for a rare event may never give it.
        named.append(event.label)
    classes, positions = np.unique(read_labels(named), return_inverse=True)
    labels = positions[: len(outcomes)]
    *rule_labels, default = labels.tolist()
    rules = tuple(map(Rule, conditions, rule_labels))
    rule_base = RuleBase(classes, schema, rules, default, np.eye(len(classes))[labels])
    for section in sections:
        if section.keyword == "ELSE IF" and rule_base.is_fuzzy:
            raise mistake(section.first_line, "fuzzy rules compete, so each starts with IF.")
    return rule_base


def _split_at_keywords(lines: list[NumberedText]) -> list[_Section]:
    sections: list[_Section] = []
    for line, typed in lines:
        printed = _in_printed_form(typed)
        for keyword, text in split_at(printed, KEYWORD.finditer(hide_quoted(printed))):
            if keyword:
                sections.append(_Section(keyword.replace("ELIF", "ELSE IF"), []))
            if text and not sections:
                raise mistake(line, f"a rule starts with IF, not with {text!r}.")
            if keyword or text:
                sections[-1].lines.append(NumberedText(line, text))
    return sections


def _in_printed_form(text: str) -> str:
    """Drop a rule's number and a sentence's commas, and take OTHERWISE for ELSE."""
    text = re.sub(r"(?i)^\d+[.)]\s*(?=if|el|otherwise)", "", text)
    text = re.sub(r"(?i)^(?:otherwise|else),?(?!\S)", "ELSE", text)
    for comma in re.finditer(r"(?i),(?=\s+(?:then|else)(?!\S))", hide_quoted(text)):
        text = f"{text[: comma.start()]} {text[comma.end() :]}"
    return text


def _read_sections(
    sections: list[_Section], definitions: Definitions
) -> tuple[list[Premise], list[str]]:
    """Return the premises, and the text of each one's class and then of the default class."""
    premises: list[Premise] = []
    outcomes: list[str] = []
    previous = _Section("", [])
    for section in sections:
        _check_order(previous, section)
        if section.keyword in _OPENINGS:
            premises += read_premises(section.lines, definitions)
        elif section.keyword == "THEN":
            n_alternatives = len(premises) - len(outcomes)
            outcomes += [_outcome(section)] * n_alternatives
        else:
            outcomes.append(_outcome(section))
        previous = section
    if previous.keyword == "THEN":
        raise mistake(previous.last_line, "a last line, ELSE and a class, must follow.")
    if previous.keyword != "ELSE":
        raise mistake(previous.last_line, "THEN must follow.")
    return premises, outcomes


def _check_order(previous: _Section, section: _Section) -> None:
    if previous.keyword == "ELSE":
        raise mistake(section.first_line, "nothing may follow the final ELSE.")
    if previous.keyword in _OPENINGS and section.keyword != "THEN":
        raise mistake(previous.last_line, "THEN and a class are missing.")
    if previous.keyword not in _OPENINGS and section.keyword == "THEN":
        raise mistake(section.first_line, "THEN needs an IF before it.")


def _outcome(section: _Section) -> str:
    filled = [part for part in section.lines if part.text]
    if not filled:
        raise mistake(section.first_line, f"a class must follow {section.keyword}.")
    if len(filled) > 1:
        raise mistake(filled[1].line, f"a rule starts with IF, not with {filled[1].text!r}.")
    return filled[0].text
