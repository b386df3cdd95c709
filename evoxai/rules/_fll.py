"""A numeric fuzzy rule base in the FuzzyLite Language."""

import re

from evoxai.rules._inference import CompetingRules
from evoxai.rules._terms import Term

# FLL reads "not" and "very" as hedges and takes only identifiers, so terms get fixed names.
_TERM_NAMES = ("low", "medium", "high", "not_low", "not_high")


def export(rules: CompetingRules) -> str:
    """Write the engine. Its inputs are ``rules.columns``, in order."""
    for condition in rules.conditions:
        if not isinstance(condition, Term):
            spelled = condition.describe(rules.schema)
            raise ValueError(
                f"FLL holds only fuzzy terms of numeric columns, not {spelled!r}. "
                "Use to_sql or to_python."
            )
    inputs = {index: _name(f"x{index}", rules.schema.names[index]) for index in rules.used}
    outputs = [_name(f"class{position}", label) for position, label in enumerate(rules.classes)]

    lines = ["Engine: evoxai"]
    for index, name in inputs.items():
        lines += [f"InputVariable: {name}", "  enabled: true", "  range: -inf inf"]
        lines += ["  lock-range: false"]
        lines += [_define(term) for term in rules.fuzzy_terms if term.column == index]
    lines += ["OutputVariable: prediction", "  enabled: true", f"  range: 0 {len(outputs) - 1}"]
    lines += ["  lock-range: false", "  aggregation: none"]
    lines += ["  defuzzifier: WeightedAverage TakagiSugeno", f"  default: {rules.default}"]
    lines += ["  lock-previous: false"]
    lines += [f"  term: {name} Constant {position}" for position, name in enumerate(outputs)]
    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: Minimum"]
    lines += ["  disjunction: none", "  implication: none", "  activation: Highest 1"]
    for rule in rules.rules:
        terms = [condition for condition in rule.conditions if isinstance(condition, Term)]
        premise = " and ".join(f"{inputs[t.column]} is {_TERM_NAMES[t.shape]}" for t in terms)
        lines.append(f"  rule: if {premise} then prediction is {outputs[rule.label]}")
    return "\n".join([*lines, ""])


def _name(prefix: str, text: object) -> str:
    """Make an identifier; the prefix keeps it unique and clear of FLL's own words."""
    return f"{prefix}_{re.sub('[^A-Za-z0-9]+', '_', str(text))}"


def _define(term: Term) -> str:
    shape, points = ("Ramp", term.ramps[0]) if len(term.ramps) == 1 else ("Triangle", term.knots)
    return f"  term: {_TERM_NAMES[term.shape]} {shape} {' '.join(map(repr, points))}"
