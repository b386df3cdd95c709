"""A numeric fuzzy rule base in the FuzzyLite Language."""

import re

import numpy as np

from evoxai.rules._inference import CompetingRules
from evoxai.rules._terms import Ramp, Term

# FLL reads "not" and "very" as hedges and takes only identifiers, so terms get fixed names.
_TERM_NAMES = ("low", "medium", "high", "not_low", "not_high")
# C++ fuzzylite takes numbers within 1e-6 for equal, which would bend a steeper ramp by over 0.01%.
_NARROWEST_RAMP = 0.01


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
        lines += ["  term: known Function gt(abs(x) + 1, 0)"]  # 1, or 0 for a gap
    lines += ["OutputVariable: prediction", "  enabled: true", f"  range: 0 {len(outputs) - 1}"]
    lines += ["  lock-range: false", "  aggregation: none"]
    lines += ["  defuzzifier: WeightedAverage TakagiSugeno", f"  default: {rules.default}"]
    lines += ["  lock-previous: false"]
    lines += [f"  term: {name} Constant {position}" for position, name in enumerate(outputs)]
    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: Minimum"]
    lines += ["  disjunction: none", "  implication: none", "  activation: Highest 1"]
    for rule in rules.rules:
        terms = [condition for condition in rule.conditions if isinstance(condition, Term)]
        tests = [f"{inputs[term.column]} is {_TERM_NAMES[term.shape]}" for term in terms]
        if len(columns := sorted({term.column for term in terms})) > 1:
            # In C++ a minimum skips NaN, so a gap would leave the rule to its other conditions.
            tests += [f"{inputs[column]} is known" for column in columns]
        lines.append(f"  rule: if {' and '.join(tests)} then prediction is {outputs[rule.label]}")
    return "\n".join([*lines, ""])


def _name(prefix: str, text: object) -> str:
    """Make an identifier; the prefix keeps it unique and clear of FLL's own words."""
    return f"{prefix}_{re.sub('[^A-Za-z0-9]+', '_', str(text))}"


def _define(term: Term) -> str:
    if min(abs(ramp.one_at - ramp.zero_at) for ramp in term.ramps) < _NARROWEST_RAMP:
        first, second = [*map(_line, term.ramps), "1"][:2]
        return f"  term: {_TERM_NAMES[term.shape]} Function min(max(0, {first}), max(0, {second}))"
    shape, points = ("Ramp", term.ramps[0]) if len(term.ramps) == 1 else ("Triangle", term.knots)
    return f"  term: {_TERM_NAMES[term.shape]} {shape} {' '.join(map(repr, points))}"


def _line(ramp: Ramp) -> str:
    return f"(x - {_operand(ramp.zero_at)}) / {_operand(ramp.one_at - ramp.zero_at)}"


def _operand(value: float) -> str:
    """Spell a number for a formula, in which a minus always subtracts, even in an exponent."""
    digits = np.format_float_positional(abs(value), trim="-")
    return f"(0 - {digits})" if value < 0 else digits
