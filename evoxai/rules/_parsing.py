"""From the text of rules back to a model."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evoxai.rules._clauses import Clause, Definitions, bind, mistake, read_clauses, read_definition
from evoxai.rules._inference import Rule
from evoxai.rules._rule_base import RuleBase
from evoxai.rules._terms import Term
from evoxai.rules._text import HOW_TO_READ_A_LIST, HOW_TO_READ_FUZZY_RULES, TERMS_HEADING
from evoxai.rules._words import NUMBER, hide_quoted, read_text, read_value

_NOTES = {TERMS_HEADING, HOW_TO_READ_A_LIST, *HOW_TO_READ_FUZZY_RULES.splitlines()}
_KEYWORD = re.compile(r"(?<!\S)(else\s+if|elif|if|then|else)(?!\S)", re.IGNORECASE)
_JOINT = re.compile(r"(?<!\S)(and|or)(?!\S)", re.IGNORECASE)
_NOT_A_JOINT = re.compile(rf"\([^()]*\)|{{[^{{}}]*}}|\bbetween\s+{NUMBER}\s+and\b", re.IGNORECASE)


class _Part(NamedTuple):
    """A keyword, and the text that follows it, line by line."""

    keyword: str
    lines: list[tuple[int, str]]


def parse(text: str) -> RuleBase:
    r"""Read rules from text: what ``str(rules)`` printed, or what a person typed.

    Parameters
    ----------
    text : str
        Rules of the form ``IF condition AND condition THEN class``, and last ``ELSE class``.

    Returns
    -------
    RuleBase
        It predicts as the printed rules do. Its probabilities are 0 and 1.

    Raises
    ------
    ValueError
        For a mistake, with its line number.

    Examples
    --------
    >>> import pandas as pd
    >>> rules = parse("IF age > 65 AND smoker is yes THEN refer\nELSE discharge")
    >>> rules.predict(pd.DataFrame({"age": [70, 40], "smoker": "yes"})).tolist()
    ['refer', 'discharge']
    """
    if not isinstance(text, str):
        raise TypeError(f"parse takes the text of the rules, not {type(text).__name__}.")
    definitions: dict[tuple[str, str], Term] = {}
    lines = []
    for number, line in numbered_lines(text):
        if defined := read_definition(line, number):
            definitions |= defined
        elif line not in _NOTES:
            lines.append((number, line))
    return _rule_base(list(_parts(lines)), definitions)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that says something, without its comment, and its number."""
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), start=1):
        comment = re.search(r"^\s*#|\s#\s", hide_quoted(line))
        if line := line[: comment.start() if comment else None].strip():
            yield number, line


def read_premise(lines: list[tuple[int, str]], definitions: Definitions) -> list[list[Clause]]:
    """Read conditions joined by AND. Each OR starts another such group."""
    groups: list[list[Clause]] = [[]]
    is_due = True  # whether a condition must come next
    for number, line in lines:
        shown = _NOT_A_JOINT.sub(lambda match: "_" * len(match[0]), hide_quoted(line))
        for joint, text in _split(line, _JOINT.finditer(shown)):
            if joint and is_due:
                raise mistake(number, f"a condition must come before {joint}.")
            if not joint and text and not is_due:
                raise mistake(number, f"{text!r} must start with AND, OR or THEN.")
            if joint == "OR":
                groups.append([])
            if text:
                groups[-1] += read_clauses(text, number, definitions)
            is_due = not text and (is_due or bool(joint))
    if is_due:
        raise mistake(lines[-1][0], "a condition is missing.")
    return groups


def _split(line: str, matches: Iterator[re.Match[str]]) -> Iterator[tuple[str, str]]:
    """Yield each keyword with the text after it; what comes before the first has no keyword."""
    keyword, start = "", 0
    for match in matches:
        yield keyword, line[start : match.start()].strip()
        keyword, start = " ".join(match[0].upper().split()), match.end()
    yield keyword, line[start:].strip()


def _parts(lines: list[tuple[int, str]]) -> Iterator[_Part]:
    part = None
    for number, line in lines:
        line = re.sub(r"(?i)^\d+[.)]\s*(?=if|el)", "", line)
        for keyword, text in _split(line, _KEYWORD.finditer(hide_quoted(line))):
            if keyword:
                yield (part := _Part(keyword.replace("ELIF", "ELSE IF"), []))
            if part is None and text:
                raise mistake(number, f"a rule starts with IF, not with {text!r}.")
            if part is not None and (keyword or text):
                part.lines.append((number, text))


def _rule_base(parts: list[_Part], definitions: Definitions) -> RuleBase:
    if not parts:
        raise ValueError("There are no rules in this text.")
    premises, outcomes = [], []
    for at, part in enumerate(parts):
        line, previous = part.lines[0][0], parts[at - 1].keyword if at else ""
        if previous == "ELSE":
            raise mistake(line, "nothing may follow the final ELSE.")
        if previous.endswith("IF") and part.keyword != "THEN":
            raise mistake(parts[at - 1].lines[-1][0], "THEN and a class are missing.")
        if part.keyword.endswith("IF"):
            groups = read_premise(part.lines, definitions)
            premises += groups
        elif part.keyword == "ELSE" or previous.endswith("IF"):
            outcomes += [_outcome(part)] * (len(groups) if part.keyword == "THEN" else 1)
        else:
            raise mistake(line, "THEN needs an IF before it.")
    if (last := parts[-1]).keyword != "ELSE":
        missing = "a last line, ELSE and a class," if last.keyword == "THEN" else "THEN"
        raise mistake(last.lines[-1][0], f"{missing} must follow.")

    schema, conditions = bind(clause for premise in premises for clause in premise)
    classes, labels = np.unique(read_labels(outcomes), return_inverse=True)
    rules = tuple(
        Rule(tuple(conditions[clause] for clause in premise), int(label))
        for premise, label in zip(premises, labels, strict=False)
    )
    rule_base = RuleBase(classes, schema, rules, int(labels[-1]), np.eye(len(classes))[labels])
    if rule_base.is_fuzzy and (ordered := [p for p in parts if p.keyword == "ELSE IF"]):
        raise mistake(ordered[0].lines[0][0], "fuzzy rules compete, so each starts with IF.")
    return rule_base


def read_labels(texts: list[str]) -> np.ndarray:
    """Read classes: as numbers, booleans or intervals if all are such, else as text."""
    values: list[Any] = list(map(read_value, texts))
    is_mixed = len({float if type(value) is int else type(value) for value in values}) > 1
    return np.array(list(map(read_text, texts)) if is_mixed else values)


def _outcome(part: _Part) -> str:
    filled = [(number, text) for number, text in part.lines if text]
    if not filled:
        raise mistake(part.lines[0][0], f"a class must follow {part.keyword}.")
    if len(filled) > 1:
        raise mistake(filled[1][0], f"a rule starts with IF, not with {filled[1][1]!r}.")
    return filled[0][1]
