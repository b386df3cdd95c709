"""A rule base in words: as text, as a DataFrame, as HTML and as LaTeX."""

import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table
from evoxai.rules._model import CompetingRules, HasConditions, format_label
from evoxai.rules._text._close_calls import remarks_on_close_calls
from evoxai.rules._text._printed import (
    HOW_TO_READ_A_LIST,
    HOW_TO_READ_FUZZY_RULES,
    TERMS_HEADING,
    PrintedRule,
    event_lines,
)


class RuleBaseText(CompetingRules):
    """The printed forms of a :class:`RuleBase`."""

    @property
    def rule_numbers(self) -> list[int]:
        """The rules' numbers, which start at 1; the default rule follows as 0."""
        return [*range(1, self.n_rules + 1), 0]

    def format_conditions(self, rule: HasConditions) -> list[str]:
        """Format each condition of a rule."""
        return [condition.describe(self.schema) for condition in rule.conditions]

    def printed_rules(self) -> list[PrintedRule]:
        """Return each rule in words, and last the default rule."""
        *outcomes, default = map(format_label, self.outcomes)
        later_opening = "IF" if self.is_fuzzy else "ELSE IF"
        remarks = remarks_on_close_calls(self)
        printed = []
        for at, rule in enumerate(self.rules):
            opening = "IF" if at == 0 else later_opening
            conditions = self.format_conditions(rule)
            printed.append(PrintedRule(at + 1, opening, conditions, outcomes[at], remarks[at]))
        return [*printed, PrintedRule(None, "ELSE", [], default)]

    def how_to_read(self) -> list[str]:
        """Say how competing rules are settled, and what the event is."""
        return self._how_rules_compete() + event_lines(self)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per rule, indexed by its number; the default rule comes last, as 0."""
        printed = self.printed_rules()
        columns = {
            "conditions": [rule.premise for rule in printed],
            "prediction": self.classes[self.labels],
            "n_conditions": [len(rule.conditions) for rule in printed],
        }
        return pd.DataFrame(columns, index=pd.Index(self.rule_numbers, name="rule"))

    def to_latex(self) -> str:
        """Return the rules, and the meaning of their terms, as LaTeX tables."""
        tables = [latex_table(self._rules_table(), layout=r"rp{0.6\linewidth}l")]
        if self.is_fuzzy:
            tables.append(latex_table(self._terms_table(), layout=r"llp{0.45\linewidth}"))
        if event_lines(self):
            notes = pd.DataFrame({"How to read it": event_lines(self)})
            tables.append(latex_table(notes, layout=r"p{0.9\linewidth}"))
        return "\n".join(tables)

    def __str__(self) -> str:
        *rules, default = self.printed_rules()
        lines = []
        for rule in rules:
            lines.append(f"{rule.number}. {rule.opening} {rule.premise} THEN {rule.outcome}")
            if rule.remark:
                lines.append(f"   # {rule.remark}")
        lines += [f"ELSE {default.outcome}", *event_lines(self)]
        if self.is_fuzzy:
            lines += ["", TERMS_HEADING]
            lines += [f"  {term.title(self.schema)}: {term.meaning()}" for term in self.fuzzy_terms]
        if rules:
            lines += ["", *self._how_rules_compete()]
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        html = html_table(self._rules_table(), max_rows=None)
        if self.is_fuzzy:
            html += html_table(self._terms_table(), max_rows=None)
        return html + html_text(" ".join(self.how_to_read()))

    def _how_rules_compete(self) -> list[str]:
        if self.is_fuzzy:
            return list(HOW_TO_READ_FUZZY_RULES)
        return [HOW_TO_READ_A_LIST]

    def _rules_table(self) -> pd.DataFrame:
        rows = []
        for rule, outcome in zip(self.printed_rules(), self.outcomes, strict=True):
            premise = rule.premise
            if rule.opening == "ELSE IF":
                premise = f"ELSE IF {premise}"
            if rule.remark:
                premise += f". {rule.remark}"
            rows.append((str(rule.number or ""), premise, str(outcome)))
        return pd.DataFrame(rows, columns=["Rule", "If", "Then"])

    def _terms_table(self) -> pd.DataFrame:
        return self.terms()[["column", "term", "meaning"]].rename(columns=str.title)
