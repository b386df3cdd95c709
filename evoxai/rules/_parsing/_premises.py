"""Reading what all written rules have: conditions joined by AND, and classes."""

import re

import numpy as np

from evoxai._core.types import Labels
from evoxai.rules._model import NUMBER, hide_quoted, read_text, read_value
from evoxai.rules._parsing._binding import Premise
from evoxai.rules._parsing._conditions import read_conditions
from evoxai.rules._parsing._syntax import NumberedText, mistake, split_at
from evoxai.rules._parsing._terms import Definitions

_JOINT = re.compile(r"(?<!\S)(and|or)(?!\S)", re.IGNORECASE)
# In brackets, in braces and after `between`, these words join no conditions.
_HIDES_A_JOINT = re.compile(rf"\([^()]*\)|{{[^{{}}]*}}|\bbetween\s+{NUMBER}\s+and\b", re.IGNORECASE)


def read_premises(lines: list[NumberedText], definitions: Definitions) -> list[Premise]:
    """Read conditions joined by AND. Each OR starts another premise."""
    premises: list[Premise] = [[]]
    needs_condition = True
    for line, whole_text in lines:
        shown = _HIDES_A_JOINT.sub(lambda match: "_" * len(match[0]), hide_quoted(whole_text))
        for joint, text in split_at(whole_text, _JOINT.finditer(shown)):
            if joint:
                if needs_condition:
                    raise mistake(line, f"a condition must come before {joint}.")
                needs_condition = True
            if joint == "OR":
                premises.append([])
            if text:
                if not needs_condition:
                    raise mistake(line, f"{text!r} must start with AND, OR or THEN.")
                premises[-1] += read_conditions(text, line, definitions)
                needs_condition = False
    if needs_condition:
        raise mistake(lines[-1].line, "a condition is missing.")
    return premises


def read_labels(texts: list[str]) -> Labels:
    """Read classes: as numbers, booleans or intervals if all are such, else as text."""
    values = [read_value(text) for text in texts]
    kinds = {type(value) for value in values}
    if len(kinds) <= 1 or kinds == {int, float}:
        return np.array(values)
    return np.array([read_text(text) for text in texts])
