"""From the text of rules back to a model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evoxai.rules._model import Rule, Term, hide_quoted
from evoxai.rules._parsing._card_parsing import is_card, read_card
from evoxai.rules._parsing._clauses import Definitions, bind, mistake, read_definition
from evoxai.rules._parsing._premises import read_labels, read_premise, split_at
from evoxai.rules._rule_base import RuleBase
from evoxai.rules._scorecard import Scorecard
from evoxai.rules._text.rule_text import HOW_TO_READ_A_LIST, HOW_TO_READ_FUZZY_RULES, TERMS_HEADING

_NOTES = {TERMS_HEADING, HOW_TO_READ_A_LIST, *HOW_TO_READ_FUZZY_RULES.splitlines()}
_KEYWORD = re.compile(r"(?<!\S)(else\s+if|elif|if|then|else)(?!\S)", re.IGNORECASE)


class _Part(NamedTuple):
    """A keyword, and the text that follows it, line by line."""

    keyword: str
    lines: list[tuple[int, str]]


def parse(text: str) -> RuleBase | Scorecard:
    r"""Read rules from text: what ``str(rules)`` printed, or what a person typed.

    Parameters
    ----------
    text : str
        Rules of the form ``IF condition AND condition THEN class``, and last ``ELSE class``.
        A text that opens with ``Start with`` is a scorecard.

    Returns
    -------
    RuleBase or Scorecard
        It predicts as the printed rules do. A rule base's probabilities are 0 and 1.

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
        if not _KEYWORD.search(hide_quoted(line)) and (defined := read_definition(line, number)):
            definitions |= defined
        elif line not in _NOTES:
            lines.append((number, line))
    if is_card(lines):
        return read_card(lines, definitions)
    return _rule_base(list(_parts(lines)), definitions)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that says something, without its comment, and its number."""
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), start=1):
        comment = re.search(r"^\s*#|\s#\s", hide_quoted(line))
        if line := line[: comment.start() if comment else None].strip():
            yield number, line


def _parts(lines: list[tuple[int, str]]) -> Iterator[_Part]:
    part = None
    for number, line in lines:
        line = _in_printed_form(line)
        for keyword, text in split_at(line, _KEYWORD.finditer(hide_quoted(line))):
            if keyword:
                yield (part := _Part(keyword.replace("ELIF", "ELSE IF"), []))
            if part is None and text:
                raise mistake(number, f"a rule starts with IF, not with {text!r}.")
            if part is not None and (keyword or text):
                part.lines.append((number, text))


def _in_printed_form(line: str) -> str:
    """Drop a rule's number and a sentence's commas, and take OTHERWISE for ELSE."""
    line = re.sub(r"(?i)^\d+[.)]\s*(?=if|el|otherwise)", "", line)
    line = re.sub(r"(?i)^(?:otherwise|else),?(?!\S)", "ELSE", line)
    for comma in re.finditer(r"(?i),(?=\s+(?:then|else)(?!\S))", hide_quoted(line)):
        line = f"{line[: comma.start()]} {line[comma.end() :]}"
    return line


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


def _outcome(part: _Part) -> str:
    filled = [(number, text) for number, text in part.lines if text]
    if not filled:
        raise mistake(part.lines[0][0], f"a class must follow {part.keyword}.")
    if len(filled) > 1:
        raise mistake(filled[1][0], f"a rule starts with IF, not with {filled[1][1]!r}.")
    return filled[0][1]
