"""A rule base as a Python function that imports nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from evoxai.rules._conditions import Condition, OneOf, Term, Threshold
from evoxai.tables._schema import Schema, spelling

if TYPE_CHECKING:
    from evoxai.rules._rule_base import RuleBase

_TEMPLATE = '''\
def predict(row):
    """Return the class of one row, a mapping from column names to values."""

    def missing(name):
        value = row[name]
        return value is None or repr(value) == "<NA>" or value != value

    def number(name):
        return float("nan") if missing(name) else float(row[name])

    def ramp(name, zero_at, one_at):
        degree = (number(name) - zero_at) / (one_at - zero_at)
        return min(degree, 1.0) if degree > 0 else 0.0

    def one_of(name, values, spellings):
        return not missing(name) and (row[name] in values or str(row[name]) in spellings)

    rules = [
{rules}    ]
    # A rule is as strong as its weakest condition. The strongest wins, the earlier on a tie.
    answer, best = {default!r}, 0
    for label, conditions in rules:
        if min(conditions) > best:
            answer, best = label, min(conditions)
    return answer
'''


def export(rules: RuleBase) -> str:
    """Write the function. Users' text enters it only through ``repr``."""
    *answers, default = rules._answers
    lines = []
    for rule, answer in zip(rules._rules, answers, strict=True):
        conditions = [f"            {_expression(c, rules._schema)},\n" for c in rule.conditions]
        lines.append(f"        ({answer!r}, [\n{''.join(conditions)}        ]),\n")
    return _TEMPLATE.format(rules="".join(lines), default=default)


def _expression(condition: Condition, schema: Schema) -> str:
    column = schema.columns[condition.column]
    match condition:
        case Term():
            return ", ".join(f"ramp({column.name!r}, {a!r}, {b!r})" for a, b in condition.ramps)
        case Threshold():
            return f"number({column.name!r}) {condition.operator} {condition.value!r}"
        case OneOf():
            values = column.decode(condition.codes)
            return f"one_of({column.name!r}, {values!r}, {[spelling(v) for v in values]!r})"
    return f"{'' if condition.missing else 'not '}missing({column.name!r})"
