"""A rule base in words: as text, as a DataFrame and as HTML."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from evoxai.rules._inference import Rule

if TYPE_CHECKING:
    from evoxai.rules._rule_base import RuleBase


def numbers(rules: RuleBase) -> list[int]:
    """Return the rules' numbers, which start at 1; the default rule follows as 0."""
    return [*range(1, rules.n_rules + 1), 0]


def spell_conditions(rules: RuleBase, rule: Rule) -> list[str]:
    """Spell each condition of a rule."""
    return [c.describe(rules._schema.columns[c.column]) for c in rule.conditions]


def how_to_read(rules: RuleBase) -> str:
    """Say how competing rules are settled."""
    if rules._terms:
        return (
            "A rule is as strong as its weakest condition. The strongest rule wins, the earlier "
            "on a tie.\nELSE applies where no rule holds at all."
        )
    return "The first rule that holds decides. ELSE applies where none does."


def as_frame(rules: RuleBase) -> pd.DataFrame:
    """Tabulate the rules."""
    premises = [" AND ".join(spell_conditions(rules, rule)) for rule in rules._rules]
    return pd.DataFrame(
        {
            "conditions": [*premises, "ELSE"],
            "prediction": rules.classes[rules._labels],
            "n_conditions": [*(len(rule.conditions) for rule in rules._rules), 0],
        },
        index=pd.Index(numbers(rules), name="rule"),
    )


def for_display(rules: RuleBase) -> pd.DataFrame:
    """Tabulate the rules as text under readable headings."""
    return pd.DataFrame(
        {
            "Rule": [str(number or "") for number in numbers(rules)],
            "If": as_frame(rules)["conditions"].tolist(),
            "Then": [str(answer) for answer in rules._answers],
        }
    )


def describe_terms(rules: RuleBase) -> pd.DataFrame:
    """Tabulate the fuzzy terms in use."""
    names = rules._schema.names
    rows = [(names[term.column], term.name, term.knots, term.meaning()) for term in rules._terms]
    return pd.DataFrame(rows, columns=["column", "term", "knots", "meaning"])


def as_text(rules: RuleBase) -> str:
    """Print the whole model."""
    *rows, (_, _, default) = for_display(rules).itertuples(index=False)
    lines = [f"{number}. IF {premise} THEN {answer}" for number, premise, answer in rows]
    lines.append(f"ELSE {default}")
    if rules._terms:
        lines += ["", "Terms (each fades linearly between its two numbers):"]
        lines += [f"  {t.column} is {t.term}: {t.meaning}" for t in rules.terms().itertuples()]
    return "\n".join([*lines, "", how_to_read(rules)] if rows else lines)


def as_html(rules: RuleBase) -> str:
    """Show the whole model in a notebook."""
    tables = [for_display(rules)]
    if rules._terms:
        tables.append(rules.terms()[["column", "term", "meaning"]].rename(columns=str.title))
    html = "".join(table.to_html(index=False, border=0, justify="left") for table in tables)
    return html.replace("<td>", '<td style="text-align: left">') + f"<p>{how_to_read(rules)}</p>"
