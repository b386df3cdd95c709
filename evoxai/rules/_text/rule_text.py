"""A rule base in words: as text, as a DataFrame, as HTML and as LaTeX."""

import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table
from evoxai.rules._model import CompetingRules, HasConditions, ReadableModel, format_label

TERMS_HEADING = "Terms (each fades linearly between its two numbers):"
HOW_TO_READ_A_LIST = "The first rule that holds decides. ELSE applies where none does."
HOW_TO_READ_FUZZY_RULES = (
    "For a quick answer, take the first rule whose numbers in brackets hold. For the exact one:\n"
    "A rule is as strong as its weakest condition. The strongest rule wins, the earlier on a tie.\n"
    "ELSE applies where no rule holds at all."
)


def numbers(rules: CompetingRules) -> list[int]:
    """Return the rules' numbers, which start at 1; the default rule follows as 0."""
    return [*range(1, rules.n_rules + 1), 0]


def format_conditions(model: ReadableModel, rule: HasConditions) -> list[str]:
    """Spell each condition of a rule."""
    return [condition.describe(model.schema) for condition in rule.conditions]


def opening_words(rules: CompetingRules) -> list[str]:
    """Return the word that starts each rule. In a list, a rule counts only if none before holds."""
    return ["ELSE IF" if at and not rules.is_fuzzy else "IF" for at in range(rules.n_rules)]


def how_to_read(rules: CompetingRules) -> str:
    """Say how competing rules are settled."""
    return HOW_TO_READ_FUZZY_RULES if rules.is_fuzzy else HOW_TO_READ_A_LIST


def as_frame(rules: CompetingRules) -> pd.DataFrame:
    """Tabulate the rules."""
    return pd.DataFrame(
        {
            "conditions": [*_premises(rules), "ELSE"],
            "prediction": rules.classes[rules.labels],
            "n_conditions": [*(len(rule.conditions) for rule in rules.rules), 0],
        },
        index=pd.Index(numbers(rules), name="rule"),
    )


def as_text(rules: CompetingRules) -> str:
    """Print the whole model."""
    *outcomes, default = map(format_label, rules.outcomes)
    parts = zip(numbers(rules), opening_words(rules), _premises(rules), outcomes, strict=False)
    lines = [f"{number}. {word} {premise} THEN {then}" for number, word, premise, then in parts]
    lines.append(f"ELSE {default}")
    if rules.is_fuzzy:
        lines += ["", TERMS_HEADING]
        lines += [f"  {term.title(rules.schema)}: {term.meaning()}" for term in rules.fuzzy_terms]
    return "\n".join([*lines, "", how_to_read(rules)] if rules.rules else lines)


def as_html(rules: CompetingRules) -> str:
    """Show the whole model in a notebook."""
    tables = (html_table(table, max_rows=None) for table in _tables(rules))
    return "".join(tables) + html_text(how_to_read(rules))


def as_latex(rules: CompetingRules) -> str:
    """Return the rules, and the meaning of their terms, as LaTeX tables."""
    layouts = (r"rp{0.6\linewidth}l", r"llp{0.45\linewidth}")
    pairs = zip(_tables(rules), layouts, strict=False)
    return "\n".join(latex_table(table, layout=layout) for table, layout in pairs)


def _premises(rules: CompetingRules) -> list[str]:
    return [" AND ".join(format_conditions(rules, rule)) for rule in rules.rules]


def _tables(rules: CompetingRules) -> list[pd.DataFrame]:
    """Tabulate the rules, and any terms, as text under readable headings."""
    premises = zip(opening_words(rules), _premises(rules), strict=True)
    table = pd.DataFrame(
        {
            "Rule": [str(number or "") for number in numbers(rules)],
            "If": [*(f"{word} {text}".removeprefix("IF ") for word, text in premises), "ELSE"],
            "Then": list(map(str, rules.outcomes)),
        }
    )
    terms = rules.terms()[["column", "term", "meaning"]].rename(columns=str.title)
    return [table, terms] if rules.is_fuzzy else [table]
