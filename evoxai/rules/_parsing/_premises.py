"""Reading what all written rules have: conditions joined by AND, and classes."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from evoxai.rules._model import NUMBER, hide_quoted, read_text, read_value
from evoxai.rules._parsing._clauses import Clause, Definitions, mistake, read_clauses

_JOINT = re.compile(r"(?<!\S)(and|or)(?!\S)", re.IGNORECASE)
_NOT_A_JOINT = re.compile(rf"\([^()]*\)|{{[^{{}}]*}}|\bbetween\s+{NUMBER}\s+and\b", re.IGNORECASE)


def read_premise(lines: list[tuple[int, str]], definitions: Definitions) -> list[list[Clause]]:
    """Read conditions joined by AND. Each OR starts another such group."""
    groups: list[list[Clause]] = [[]]
    is_due = True  # whether a condition must come next
    for number, line in lines:
        shown = _NOT_A_JOINT.sub(lambda match: "_" * len(match[0]), hide_quoted(line))
        for joint, text in split_at(line, _JOINT.finditer(shown)):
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


def split_at(line: str, matches: Iterator[re.Match[str]]) -> Iterator[tuple[str, str]]:
    """Yield each keyword with the text after it; what comes before the first has no keyword."""
    keyword, start = "", 0
    for match in matches:
        yield keyword, line[start : match.start()].strip()
        keyword, start = " ".join(match[0].upper().split()), match.end()
    yield keyword, line[start:].strip()


def read_labels(texts: list[str]) -> np.ndarray:
    """Read classes: as numbers, booleans or intervals if all are such, else as text."""
    values: list[Any] = list(map(read_value, texts))
    is_mixed = len({float if type(value) is int else type(value) for value in values}) > 1
    return np.array(list(map(read_text, texts)) if is_mixed else values)
