"""A rule base as a Python function that imports nothing."""

from evoxai.rules._conditions import Condition, OneOf, Threshold
from evoxai.rules._inference import CompetingRules
from evoxai.rules._terms import Term
from evoxai.tables._schema import Schema, plain, spelling

_TEMPLATE = '''\
def predict(row):
    """Return the class of one row, a mapping from column names to values."""
    row = {{str(name): value for name, value in row.items()}}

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


def export(rules: CompetingRules) -> str:
    """Write the function. Users' text enters it only through ``repr``."""
    *answers, default = map(plain, rules.outcomes)
    lines = []
    for rule, answer in zip(rules.rules, answers, strict=True):
        conditions = [f"            {_expression(c, rules.schema)},\n" for c in rule.conditions]
        lines.append(f"        ({answer!r}, [\n{''.join(conditions)}        ]),\n")
    return _TEMPLATE.format(rules="".join(lines), default=default)


def _expression(condition: Condition, schema: Schema) -> str:
    column = schema.columns[condition.column]
    match condition:
        case Term():
            return ", ".join(f"ramp({column.name!r}, {a!r}, {b!r})" for a, b in condition.ramps)
        case Threshold(operator="!="):
            return f"abs(number({column.name!r}) - {condition.value!r}) > 0"
        case Threshold(operator=operator):
            operator = "==" if operator == "=" else operator
            return f"number({column.name!r}) {operator} {condition.value!r}"
        case OneOf():
            values = column.decode(condition.codes)
            test = f"one_of({column.name!r}, {values!r}, {[spelling(v) for v in values]!r})"
            return f"not (missing({column.name!r}) or {test})" if condition.negated else test
    return f"{'' if condition.missing else 'not '}missing({column.name!r})"
