"""Reading fuzzy terms, and the lines that define them."""

from evoxai.rules._model import MEDIUM, NUMBER, Ramp, Term, read_text
from evoxai.rules._parsing._binding import UNBOUND, WrittenCondition
from evoxai.rules._parsing._syntax import A_NUMBER, fits, match_parts, mistake, read_number

Definitions = dict[tuple[str, str], Term]  # by the column's name and the term's

_BAND = f"at {A_NUMBER}, not at all up to {A_NUMBER} or from {A_NUMBER}"
_RAMP = f"(?:from|up to) {A_NUMBER}, not at all (?:up to|from) {A_NUMBER}"
_DEFINITION = f"(.+?) is (.+): fully (?:{_BAND}|{_RAMP})"
_WITH_KNOTS = rf"(.+?)\s*\(from {A_NUMBER} to {A_NUMBER}\)"
_WITH_TURNING_POINTS = rf"(.+?)\s*\(({NUMBER} (?:or more|or less|to {NUMBER}))\)"


def read_definition(text: str, line: int) -> Definitions:
    """Read a line such as ``age is old: fully from 70, not at all up to 55``, if it is one."""
    parts = match_parts(_DEFINITION, text)
    if not parts:
        return {}
    column, name = map(read_text, parts[:2])
    numbers = [read_number(part, line) for part in parts[2:] if part]
    if len(numbers) == 2:
        one_at, zero_at = numbers
        term = _ramp_term(zero_at, one_at, name, line)
        is_in_order = term.ramps[0].is_rising == fits(".+: fully from .+", text)
    else:
        peak, start, end = numbers
        term = Term(UNBOUND, MEDIUM, (start, peak, end), name)
        is_in_order = start < peak < end
    if not is_in_order:
        raise mistake(line, "the term's numbers are in the wrong order.")
    return {(column, name): term}


def read_term(
    column: str, text: str, line: int, definitions: Definitions
) -> WrittenCondition | None:
    """Read what follows ``is``, if it is a term."""
    parts = match_parts(_WITH_KNOTS, text)
    if parts:
        zero_at = read_number(parts[1], line)
        one_at = read_number(parts[2], line)
        term = _ramp_term(zero_at, one_at, read_text(parts[0]), line)
        return WrittenCondition(line, column, term)
    parts = match_parts(_WITH_TURNING_POINTS, text)
    if parts:
        return _defined_term(column, read_text(parts[0]), parts[1], line, definitions)
    if (column, read_text(text)) in definitions:
        return WrittenCondition(line, column, definitions[column, read_text(text)])
    return None


def _defined_term(
    column: str, name: str, brackets: str, line: int, definitions: Definitions
) -> WrittenCondition:
    """Look up a term, and hold the numbers in its brackets to its definition."""
    term = definitions.get((column, name))
    if term is None:
        raise mistake(line, f"no line under Terms says what '{column} is {name}' means.")
    stated = " ".join(brackets.lower().split())
    if stated == term.turning_points():
        return WrittenCondition(line, column, term)
    if stated == term.turning_points(is_whole=True):
        return WrittenCondition(line, column, term, is_whole=True)
    raise mistake(
        line,
        f"by its line under Terms, '{column} is {name}' is ({term.turning_points()}), not "
        f"({stated}). Change both, or leave out the brackets.",
    )


def _ramp_term(zero_at: float, one_at: float, name: str, line: int) -> Term:
    if zero_at == one_at:
        raise mistake(line, "a term needs two different numbers.")
    return Term.of_ramp(UNBOUND, Ramp(zero_at, one_at), name)
