"""Users' names and values as they stand in a rule: bare where that is clear, else in quotes."""

import json
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Scalar

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|“[^”]*”|(?<![^\s{,=])\'[^\']*\'(?![^\s},=<>!])')
_INTERVAL = re.compile(rf"([(\[])({NUMBER}|-inf), ({NUMBER}|inf)([)\]])")
_CLOSED = {"(]": "right", "[)": "left", "[]": "both", "()": "neither"}
# What would be taken for a part of the rule, in a label, in a category and in a column's name.
_IN_LABEL = r"""["“#]|(?<![^\s{,=])'|(?<!\S)(?:if|then|else|elif)(?!\S)"""
_IN_CATEGORY = rf"{_IN_LABEL}|[(){{}},]|(?<!\S)(?:and|or|between)(?!\S)|^(?:not|in|\w+ of)\b"
_IN_NAME = rf"{_IN_LABEL}|[<>=≤≥≠!{{}}]|(?<!\S)(?:and|or|is|not|in|between)(?!\S)|^\(|^\d+[.)]"


def format_name(name: str) -> str:
    """Spell a column's name."""
    has_stray_bracket = re.search("[()]", re.sub(r"\([^()]*\)", "", name))
    is_number = re.fullmatch(NUMBER, name)
    return _quote(name) if has_stray_bracket or is_number else _guard(name, _IN_NAME)


def format_category(value: Scalar) -> str:
    """Spell a category."""
    if isinstance(value, str) and value.lower() == "missing":
        return _quote(value)
    return _spell(value, _IN_CATEGORY)


def format_term(name: str) -> str:
    """Spell the name of a fuzzy term, which may start with ``not``."""
    word = name.removeprefix("not ")
    return name if format_category(word) == word else _quote(name)


def format_label(label: Any) -> str:
    """Spell a class."""
    return _spell(label.item() if isinstance(label, np.generic) else label, _IN_LABEL)


def count_noun(count: int, noun: str, plural: str = "") -> str:
    """Spell a count with its noun, such as ``2 rules``."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def read_text(text: str) -> str:
    """Undo the quotes, if there are any."""
    text = text.strip()
    if not _QUOTED.fullmatch(text):
        return " ".join(text.split())
    if text[0] == '"':
        with suppress(ValueError):  # A typed backslash may be no escape.
            return json.loads(text)
    return text[1:-1]


def read_value(text: str) -> Any:
    """Read a category or a label. It is text unless Python spells a value just so."""
    text = text.strip()
    if text in ("True", "False"):
        return text == "True"
    for kind in (int, float):
        with suppress(ValueError):
            if re.fullmatch(NUMBER, text) and str(kind(text)) == text:
                return kind(text)
    if match := _INTERVAL.fullmatch(text):
        ends = [json.loads(end) if re.fullmatch(r"-?[1-9]\d*|0", end) else float(end)
                for end in match.group(2, 3)]  # fmt: skip
        with suppress(ValueError):
            return pd.Interval(*ends, closed=_CLOSED[match[1] + match[4]])
    return read_text(text)


def hide_quoted(line: str) -> str:
    """Blank out quoted text, keeping every position, so that only the rule's own words show."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), line)


def _spell(value: Any, unsafe: str) -> str:
    if not isinstance(value, str):
        return str(value)
    return _guard(value, unsafe) if isinstance(read_value(value), str) else _quote(value)


def _guard(text: str, unsafe: str) -> str:
    is_tidy = text and text.isprintable() and text == " ".join(text.split())
    return text if is_tidy and not re.search(unsafe, text, re.IGNORECASE) else _quote(text)


def _quote(text: str) -> str:
    escaped = (json.dumps(letter, ensure_ascii=not letter.isprintable())[1:-1] for letter in text)
    return f'"{"".join(escaped)}"'
