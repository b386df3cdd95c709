"""A rule base as one SQL query, in the dialect that SQLite and DuckDB share."""

from collections.abc import Sequence

from evoxai._core.types import Scalar
from evoxai.rules._conditions import Condition, Missing, OneOf, Threshold
from evoxai.rules._inference import CompetingRules
from evoxai.rules._terms import Ramp, Term
from evoxai.tables._schema import Schema, plain, spelling


def export(rules: CompetingRules, table: str) -> str:
    """Write the query."""
    source = f"{_identifier(table)} AS source"
    if rules.is_fuzzy:
        source = f"(\n{_strengths(rules, source)}\n) AS source"
        strengths = _helper_names(rules, "rule", rules.n_rules)
        # A rule that is at least as strong as all later ones wins, if no earlier rule did.
        tests = [
            " AND ".join([f"{own} > 0", *(f"{own} >= {later}" for later in strengths[at + 1 :])])
            for at, own in enumerate(strengths)
        ]
    else:
        tests = [
            " AND ".join(_test(condition, rules.schema) for condition in rule.conditions)
            for rule in rules.rules
        ]
    *answers, default = map(_literal, map(plain, rules.outcomes))
    cases = [
        f"    WHEN {test} THEN {answer}\n" for test, answer in zip(tests, answers, strict=True)
    ]
    prediction = f"CASE\n{''.join(cases)}    ELSE {default}\n  END" if cases else default
    return f"SELECT source.*,\n  {prediction} AS prediction\nFROM {source}"


def _strengths(rules: CompetingRules, source: str) -> str:
    """Select the table, each condition's membership and each rule's strength."""
    conditions = rules.conditions
    names = dict(zip(conditions, _helper_names(rules, "condition", len(conditions)), strict=True))
    memberships = [f"{_membership(c, rules.schema)} AS {names[c]}" for c in conditions]
    strengths = [
        f"{_least([names[condition] for condition in rule.conditions])} AS {name}"
        for rule, name in zip(rules.rules, _helper_names(rules, "rule", rules.n_rules), strict=True)
    ]
    inner = ",\n      ".join(["    SELECT source.*", *memberships]) + f"\n    FROM {source}"
    return ",\n    ".join(["  SELECT source.*", *strengths]) + f"\n  FROM (\n{inner}\n  ) AS source"


def _helper_names(rules: CompetingRules, kind: str, count: int) -> list[str]:
    prefix = f"evoxai_{kind}_"
    while any(name.lower().startswith(prefix) for name in rules.schema.names):
        prefix += "_"
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _least(terms: Sequence[str]) -> str:
    """Spell a minimum with CASE, since SQLite lacks LEAST."""
    cases = [
        f"WHEN {' AND '.join(f'{term} <= {other}' for other in terms[at + 1 :])} THEN {term} "
        for at, term in enumerate(terms[:-1])
    ]
    return f"CASE {''.join(cases)}ELSE {terms[-1]} END" if cases else terms[0]


def _membership(condition: Condition, schema: Schema) -> str:
    if not isinstance(condition, Term):
        return f"CASE WHEN {_test(condition, schema)} THEN 1e0 ELSE 0e0 END"
    cell = f"CAST({_cell(condition, schema)} AS DOUBLE PRECISION)"
    first, *others = (_ramp(cell, ramp) for ramp in condition.ramps)
    if not others:
        return first
    return f"CASE WHEN {cell} <= {_literal(condition.knots[1])} THEN {first} ELSE {others[0]} END"


def _ramp(cell: str, ramp: Ramp) -> str:
    zero, one = map(_literal, ramp)
    toward = ">" if ramp.one_at > ramp.zero_at else "<"
    return (
        f"CASE WHEN {cell} {toward}= {one} THEN 1e0 "
        f"WHEN {cell} {toward} {zero} THEN ({cell} - {zero}) / ({one} - {zero}) ELSE 0e0 END"
    )


def _test(condition: Condition, schema: Schema) -> str:
    cell = _cell(condition, schema)
    match condition:
        case Threshold(value=value):
            return f"{cell} {condition.operator} {_literal(value)}"
        case OneOf(column=index, codes=codes):
            column = schema.columns[index]
            values = column.decode(codes)
            if any(isinstance(value, str) for value in column.categories or ()):
                cell, values = f"CAST({cell} AS TEXT)", [spelling(value) for value in values]
            return f"{cell} {'NOT ' * condition.negated}IN ({', '.join(map(_literal, values))})"
        case Missing(missing=missing):
            return f"{cell} IS {'' if missing else 'NOT '}NULL"
    raise TypeError(f"{condition} is not crisp.")


def _cell(condition: Condition, schema: Schema) -> str:
    # Without the table's name, SQLite would read an unknown column's name as a string.
    return f"source.{_identifier(schema.columns[condition.column].name)}"


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Scalar) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, float):  # With an exponent a number is a double, not a decimal.
        return repr(value) if "e" in repr(value) else f"{value!r}e0"
    return str(value).upper()
