"""Rule bases and scorecards as one SQL query. Importing this imports sqlglot."""

from collections.abc import Sequence

from evoxai.rules._exports._sql_query import Query
from evoxai.rules._model import DECIMALS, AddingRules, CompetingRules


def export(
    model: object, table: str, dialect: str | None, schema: str | Sequence[str] | None
) -> str:
    """Write the query."""
    match model:
        case CompetingRules():
            return _competing(model, Query(model, table, dialect, schema))
        case AddingRules():
            return _adding(model, Query(model, table, dialect, schema))
    raise TypeError(f"A {type(model).__name__} has no SQL.")


def _competing(rules: CompetingRules, query: Query) -> str:
    *answers, default = map(query.value, rules.outcomes)
    if not rules.is_fuzzy:
        return query.finish(list(map(query.holds, rules.rules)), [*answers, default])
    # The default rule has the strength 0 and comes first, so that it wins where no rule fires.
    strengths = ["0e0", *query.add("rule", query.strengths())]
    return query.finish(query.is_greatest(strengths), [default, *answers])


def _adding(card: AddingRules, query: Query) -> str:
    pairs = zip(card.rules, query.strengths(), strict=True)
    points = query.add("rule", [f"{query.value(float(r.points))} * {s}" for r, s in pairs])
    terms = {
        label: [query.value(float(base))]
        for label, base in zip(card.scored, card.base, strict=True)
    }
    for rule, name in zip(card.rules, points, strict=True):
        terms[rule.label].append(name)
    sums = list(map(" + ".join, terms.values()))
    if card.task.is_regression:
        return query.finish([], sums)

    rounded = [query.dialect.rounded.format(value=total, decimals=DECIMALS) for total in sums]
    totals, answers = query.add("total", rounded), list(map(query.value, card.classes.tolist()))
    if len(answers) == 2:
        return query.finish([f"{totals[0]} <= {query.value(float(card.cut))}"], answers)
    return query.finish(query.is_greatest(totals), answers)
