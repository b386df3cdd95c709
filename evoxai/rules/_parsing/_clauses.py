"""Reading single conditions, as evoxai prints them or as a person types them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from evoxai._core.types import Scalar
from evoxai._tables import Column, Schema, plain
from evoxai.rules._model import (
    MEDIUM,
    NUMBER,
    Condition,
    Missing,
    OneOf,
    Ramp,
    Term,
    Threshold,
    hide_quoted,
    read_text,
    read_value,
)

_UNBOUND = -1
_OPERATORS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=", "=<": "<=", "=>": ">="}
_OPERATOR = "|".join([*_OPERATORS, "<=", ">=", "!=", "<", ">", "="])
_IN_WORDS = {"at least": ">=", "at most": "<="}
_IN_WORDS |= dict.fromkeys(["above", "over", "more than", "greater than"], ">")
_IN_WORDS |= dict.fromkeys(["below", "under", "less than"], "<")
_N = f"({NUMBER})"
_DEFINITION = (
    rf"(.+?) is (.+): fully (?:at {_N}, not at all up to {_N} or from {_N}"
    rf"|(?:from|up to) {_N}, not at all (?:up to|from) {_N})"
)


class Clause(NamedTuple):
    """A condition that knows its column by name. ``categories`` are those that a list names."""

    line: int
    name: str
    condition: Condition
    categories: tuple[Scalar, ...] = ()


Definitions = Mapping[tuple[str, str], Term]  # by the column's name and the term's


def mistake(line: int, problem: str) -> ValueError:
    """Make the error for a fault in written rules."""
    return ValueError(f"Line {line} of the rules: {problem}")


def match_parts(pattern: str, text: str) -> list[str] | None:
    """Match the whole text, whatever its letter case, ignoring what is in quotes."""
    match = re.fullmatch(pattern.replace(" ", r"\s+"), hide_quoted(text), re.IGNORECASE)
    return match and [text[slice(*match.span(at + 1))] for at in range(match.re.groups)]


def _fits(pattern: str, text: str) -> bool:
    return match_parts(pattern, text) is not None


def read_definition(text: str, line: int) -> dict[tuple[str, str], Term]:
    """Read a line such as ``age is old: fully from 70, not at all up to 55``, if it is one."""
    if not (parts := match_parts(_DEFINITION, text)):
        return {}
    column, name = map(read_text, parts[:2])
    numbers = [read_number(part, line) for part in parts[2:] if part]
    if len(numbers) == 2:
        term = _ramp_term(numbers[1], numbers[0], name, line)
        if term.ramps[0].is_rising == _fits(".+: fully from .+", text):
            return {(column, name): term}
    elif numbers[1] < numbers[0] < numbers[2]:
        return {(column, name): Term(_UNBOUND, MEDIUM, tuple(sorted(numbers)), name)}
    raise mistake(line, "the term's numbers are in the wrong order.")


def read_clauses(text: str, line: int, definitions: Definitions) -> list[Clause]:
    """Read one condition. A range gives two."""
    text = text.strip()
    if parts := match_parts(r"\(([^()]*)\)", text):
        if _fits(".* (?:and|or) .*", parts[0]):
            raise mistake(line, "brackets cannot group conditions; write a rule for each case.")
        text = parts[0].strip()
    if parts := match_parts(rf"{_N}\s*(<=?|≤)(.+?)(<=?|≤)\s*{_N}", text):
        low, first, name, second, high = parts
        ends = [(">" if first == "<" else ">=", low), (second, high)]
    elif parts := match_parts(rf"(.+?) (?:is )?between {_N} and {_N}", text):
        name, ends = parts[0], [(">=", parts[1]), ("<=", parts[2])]
    elif parts := match_parts(rf"(.+?) (?:is )?({'|'.join(_IN_WORDS)}) {_N}", text):
        if _fits(".* is .*|.* not|.*=.*", parts[0]):
            return [_read_test(text, line, definitions)]
        name, ends = parts[0], [(_IN_WORDS[" ".join(parts[1].lower().split())], parts[2])]
    else:
        return [_read_test(text, line, definitions)]
    return [_comparison(name, operator, value, line) for operator, value in ends]


def bind(clauses: Iterable[Clause]) -> tuple[Schema, dict[Clause, Condition]]:
    """Build the schema that the clauses imply, and each one's condition on it."""
    clauses = list(clauses)
    numeric = {c.name for c in clauses if isinstance(c.condition, Term | Threshold)}
    named: dict[str, dict[Scalar, None]] = {clause.name: {} for clause in clauses}
    for clause in clauses:
        named[clause.name] |= dict.fromkeys(clause.categories)
    columns = [Column(name, None if name in numeric else tuple(named[name])) for name in named]
    schema = Schema(tuple(columns), named=True, complete=False)
    return schema, {clause: _bound(clause, schema) for clause in clauses}


def _bound(clause: Clause, schema: Schema) -> Condition:
    index, condition = schema.names.index(clause.name), clause.condition
    if not isinstance(condition, OneOf):
        return replace(condition, column=index)
    if (categories := schema.columns[index].categories) is not None:
        return OneOf(index, tuple(map(categories.index, clause.categories)), condition.negated)
    value, *others = clause.categories
    if isinstance(value, str) or others:
        raise mistake(
            clause.line,
            f"{clause.name!r} is a number in another condition, so {value!r} cannot be one of its "
            "categories. If it is a term, give its numbers, as in: age is high (from 50 to 70).",
        )
    return Threshold(index, "!=" if condition.negated else "=", float(value))


def _read_test(text: str, line: int, definitions: Definitions) -> Clause:
    pattern = rf"(.+?)(?: (is|(?:not )?in)(?: |(?=[{{(]))|\s*({_OPERATOR})\s*)(.+)"
    if not (parts := match_parts(pattern, text)):
        raise mistake(
            line,
            f"{text!r} is not a condition such as age > 65 or smoker is yes. A name that holds "
            "AND or OR needs double quotes.",
        )
    name, word, operator, rest = parts
    operator = _OPERATORS.get(operator, operator)
    if operator and (operator not in ("=", "!=") or re.fullmatch(NUMBER, rest)):
        return _comparison(name, operator, rest, line)
    if operator and re.match(r"[<>=]|[-+]?[\d.]+[,%]", rest):
        return _comparison(name, operator, rest, line)  # It names the mistake.
    name = _column_name(name, line)
    if parts := match_parts("(not )?missing", rest):
        return Clause(line, name, Missing(_UNBOUND, bool(parts[0]) == (operator == "!=")))
    if term := _read_term(name, rest, line, definitions):
        return Clause(line, name, term)
    if word.lower() not in ("", "is"):
        rest = f"{word} {rest}"
    if parts := match_parts(r"(not )?(one of|none of|in)\s*[{(\[](.+)[})\]]", rest):
        is_negated = bool(parts[0]) != parts[1].lower().startswith("none")
        commas = [-1, *(m.start() for m in re.finditer(",", hide_quoted(parts[2]) + ","))]
        items = [parts[2][start + 1 : stop] for start, stop in pairwise(commas)]
    elif _fits(r"(?:not )?(?:one of|none of|in)\b.*|.*[{}].*|not", rest):
        raise mistake(line, "list categories in braces, as in: ward is one of {east, west}.")
    else:
        negation, item = match_parts("(not )?(.+)", rest) or ["", rest]
        is_negated, items = bool(negation) != (operator == "!="), [item]
    categories = tuple(plain(read_value(item)) for item in items)
    return Clause(line, name, OneOf(_UNBOUND, (), is_negated), categories)


def _read_term(column: str, text: str, line: int, definitions: Definitions) -> Term | None:
    if parts := match_parts(rf"(.+?)\s*\(from {_N} to {_N}\)", text):
        zero_at, one_at = (read_number(part, line) for part in parts[1:])
        return _ramp_term(zero_at, one_at, read_text(parts[0]), line)
    if not (parts := match_parts(rf"(.+?)\s*\(({NUMBER} (?:or more|or less|to {NUMBER}))\)", text)):
        return definitions.get((column, read_text(text)))
    name, stated = read_text(parts[0]), " ".join(parts[1].lower().split())
    if (term := definitions.get((column, name))) is None:
        raise mistake(line, f"no line under Terms says what '{column} is {name}' means.")
    if stated != term.turning_points():
        raise mistake(
            line,
            f"by its line under Terms, '{column} is {name}' is ({term.turning_points()}), not "
            f"({stated}). Change both, or leave out the brackets.",
        )
    return term


def _ramp_term(zero_at: float, one_at: float, name: str, line: int) -> Term:
    if zero_at == one_at:
        raise mistake(line, "a term needs two different numbers.")
    return Term.of_ramp(_UNBOUND, Ramp(zero_at, one_at), name)


def _comparison(name: str, operator: str, value: str, line: int) -> Clause:
    threshold = Threshold(_UNBOUND, _OPERATORS.get(operator, operator), read_number(value, line))
    return Clause(line, _column_name(name, line), threshold)


def _column_name(text: str, line: int) -> str:
    shown = hide_quoted(text.strip())
    if shown.count("(") != shown.count(")") or re.search(r'(?i)["<>=]|^not\s|\sis$', shown):
        raise mistake(line, f"{text.strip()!r} is not a column's name, or needs double quotes.")
    if re.fullmatch(NUMBER, shown):
        raise mistake(line, "start a condition with the column's name, as in: age > 65.")
    return read_text(text)


def read_number(text: str, line: int) -> float:
    """Read a finite number."""
    if not re.fullmatch(NUMBER, text.strip()) or not math.isfinite(float(text)):
        raise mistake(line, f"{text.strip()!r} is not a number such as 1200 or 0.5.")
    return float(text)
