"""Rules as a Python function that imports nothing."""

from collections.abc import Sequence

from evoxai._tables import Schema, plain, spelling
from evoxai.rules._model import (
    DECIMALS,
    AddingRules,
    CompetingRules,
    Condition,
    OneOf,
    ReadableModel,
    Term,
    Threshold,
)

_HEAD = '''\
def predict(row):
    """Return the answer for one row, a mapping from column names to values."""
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
'''
_COMPETING = """\
    # A rule is as strong as its weakest condition. The strongest wins, the earlier on a tie.
    answer, best = {default!r}, 0
    for label, conditions in rules:
        if min(conditions) > best:
            answer, best = label, min(conditions)
    return answer
"""
_ADDING = """\
    # A rule gives its points times the truth of its weakest condition.
    totals = {base!r}
    for (total, points), conditions in rules:
        totals[total] += points * min(conditions)
    return {answer}
"""


def python_source(rules: CompetingRules) -> str:
    """Write the function. Users' text enters it only through ``repr``."""
    *answers, default = map(plain, rules.outcomes)
    return _head(rules, answers) + _COMPETING.format(default=default)


def card_python_source(card: AddingRules) -> str:
    """Write the function for a scorecard."""
    labels = list(map(plain, card.classes.tolist()))
    if not labels:
        answer = "totals[0]"
    elif len(labels) == 2:
        answer = f"{labels[1]!r} if round(totals[0], {DECIMALS}) > {card.cut!r} else {labels[0]!r}"
    else:
        answer = f"max(zip({labels!r}, totals), key=lambda pair: round(pair[1], {DECIMALS}))[0]"
    effects = [(card.scored.index(rule.label), rule.points) for rule in card.rules]
    return _head(card, effects) + _ADDING.format(base=list(card.base), answer=answer)


def _head(model: ReadableModel, effects: Sequence[object]) -> str:
    """Write the function as far as its list of what each rule does, and how true it is."""
    lines = []
    for rule, effect in zip(model.rules, effects, strict=True):
        conditions = [f"            {_expression(c, model.schema)},\n" for c in rule.conditions]
        lines.append(f"        ({effect!r}, [\n{''.join(conditions)}        ]),\n")
    return _HEAD.format(rules="".join(lines))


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
