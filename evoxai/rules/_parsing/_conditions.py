"""Reading single conditions, as evoxai prints them or as a person types them."""

import re

from evoxai._tables import plain
from evoxai.rules._model import (
    NUMBER,
    Missing,
    OneOf,
    Threshold,
    hide_quoted,
    read_text,
    read_value,
)
from evoxai.rules._parsing._binding import UNBOUND, WrittenCondition
from evoxai.rules._parsing._syntax import (
    A_NUMBER,
    fits,
    match_parts,
    mistake,
    read_number,
    split_at,
)
from evoxai.rules._parsing._terms import Definitions, read_term

_OTHER_SIGNS = {"≤": "<=", "≥": ">=", "≠": "!=", "<>": "!=", "==": "=", "=<": "<=", "=>": ">="}
_SIGN = "|".join([*_OTHER_SIGNS, "<=", ">=", "!=", "<", ">", "="])
_SIGN_OF_WORDS = {
    "at least": ">=",
    "at most": "<=",
    "above": ">",
    "over": ">",
    "more than": ">",
    "greater than": ">",
    "below": "<",
    "under": "<",
    "less than": "<",
}
_CHAIN = rf"{A_NUMBER}\s*(<=?|≤)(.+?)(<=?|≤)\s*{A_NUMBER}"
_BETWEEN = f"(.+?) (?:is )?between {A_NUMBER} and {A_NUMBER}"
_IN_WORDS = f"(.+?) (?:is )?({'|'.join(_SIGN_OF_WORDS)}) {A_NUMBER}"
_VERB = r" (is|(?:not )?in)(?: |(?=[{(]))"
_TEST = rf"(.+?)(?:{_VERB}|\s*({_SIGN})\s*)(.+)"
_LIST = r"(not )?(one of|none of|in)\s*[{(\[](.+)[})\]]"
_BROKEN_LIST = r"(?:not )?(?:one of|none of|in)\b.*|.*[{}].*|not"
_BROKEN_NUMBER = r"[<>=]|[-+]?[\d.]+[,%]"


def read_conditions(text: str, line: int, definitions: Definitions) -> list[WrittenCondition]:
    """Read one condition. A range gives two."""
    text = _without_brackets(text.strip(), line)

    parts = match_parts(_CHAIN, text)
    if parts:
        low, first_sign, name, second_sign, high = parts
        mirrored = ">" if first_sign == "<" else ">="
        return [_comparison(name, mirrored, low, line), _comparison(name, second_sign, high, line)]

    parts = match_parts(_BETWEEN, text)
    if parts:
        name, low, high = parts
        return [_comparison(name, ">=", low, line), _comparison(name, "<=", high, line)]

    parts = match_parts(_IN_WORDS, text)
    if parts:
        name, words, value = parts
        is_in_a_category = fits(".* is .*|.* not|.*=.*", name)  # as in: group is aged over 65
        if not is_in_a_category:
            sign = _SIGN_OF_WORDS[" ".join(words.lower().split())]
            return [_comparison(name, sign, value, line)]

    return [_read_test(text, line, definitions)]


def _without_brackets(text: str, line: int) -> str:
    parts = match_parts(r"\(([^()]*)\)", text)
    if not parts:
        return text
    if fits(".* (?:and|or) .*", parts[0]):
        raise mistake(line, "brackets cannot group conditions; write a rule for each case.")
    return parts[0].strip()


def _read_test(text: str, line: int, definitions: Definitions) -> WrittenCondition:
    """Read a column's name, a verb or a sign, and what the cell should be."""
    parts = match_parts(_TEST, text)
    if not parts:
        raise mistake(
            line,
            f"{text!r} is not a condition such as age > 65 or smoker is yes. A name that holds "
            "AND or OR needs double quotes.",
        )
    name, verb, sign, rest = parts
    sign = _OTHER_SIGNS.get(sign, sign)
    is_about_a_number = re.fullmatch(NUMBER, rest) or re.match(_BROKEN_NUMBER, rest)
    if sign and (sign not in ("=", "!=") or is_about_a_number):
        return _comparison(name, sign, rest, line)

    name = _column_name(name, line)
    if fits("(not )?missing", rest):
        is_negated = fits("not missing", rest) != (sign == "!=")
        return WrittenCondition(line, name, Missing(UNBOUND, missing=not is_negated))
    term = read_term(name, rest, line, definitions)
    if term:
        return term
    if verb.lower() not in ("", "is"):
        rest = f"{verb} {rest}"
    items, is_negated = _read_categories(rest, sign, line)
    categories = tuple(plain(read_value(item)) for item in items)
    return WrittenCondition(line, name, OneOf(UNBOUND, (), is_negated), categories)


def _read_categories(text: str, sign: str, line: int) -> tuple[list[str], bool]:
    """Return the text of each category, and whether they are ruled out. Two negations cancel."""
    parts = match_parts(_LIST, text)
    if parts:
        negation, quantifier, listed = parts
        commas = re.finditer(",", hide_quoted(listed))
        items = [item for _, item in split_at(listed, commas)]
        return items, bool(negation) != quantifier.lower().startswith("none")
    if fits(_BROKEN_LIST, text):
        raise mistake(line, "list categories in braces, as in: ward is one of {east, west}.")
    negation, item = match_parts("(not )?(.+)", text)
    return [item], bool(negation) != (sign == "!=")


def _comparison(name: str, sign: str, value: str, line: int) -> WrittenCondition:
    threshold = Threshold(UNBOUND, _OTHER_SIGNS.get(sign, sign), read_number(value, line))
    return WrittenCondition(line, _column_name(name, line), threshold)


def _column_name(text: str, line: int) -> str:
    shown = hide_quoted(text.strip())
    if shown.count("(") != shown.count(")") or re.search(r'(?i)["<>=]|^not\s|\sis$', shown):
        raise mistake(line, f"{text.strip()!r} is not a column's name, or needs double quotes.")
    if re.fullmatch(NUMBER, shown):
        raise mistake(line, "start a condition with the column's name, as in: age > 65.")
    return read_text(text)
