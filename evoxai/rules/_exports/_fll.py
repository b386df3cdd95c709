"""A rule base over numeric columns in the FuzzyLite Language."""

import re
from collections import Counter

import numpy as np

from evoxai.rules._model import CompetingRules, Condition, Missing, Ramp, Rule, Term, Threshold

# FLL reads "not" and "very" as hedges and takes only identifiers, so terms get fixed names.
_TERM_NAMES = ("low", "medium", "high", "not_low", "not_high")
_COMPARISONS = {
    "<": ("below", "lt({0}, 0)"),
    "<=": ("at_most", "le({0}, 0)"),
    ">": ("above", "gt({0}, 0)"),
    ">=": ("at_least", "ge({0}, 0)"),
    "=": ("exactly", "eq({0}, 0)"),
    "!=": ("other_than", "gt(abs({0}), 0)"),  # neq would hold for a gap.
}
_IS_KNOWN = "gt(abs(x) + 1, 0)"  # 0 for NaN, which is a gap, and otherwise 1
# C++ fuzzylite takes numbers within 1e-6 for equal. That would bend a narrower Ramp by over 0.01%,
# and blur a comparison unless the difference is magnified.
_NARROWEST_RAMP = 0.01
_MAGNIFIER = "10 ^ 30"


def fll_source(rules: CompetingRules) -> str:
    """Write the engine. Its inputs are ``rules.columns``, in order."""
    for condition in rules.conditions:
        if rules.schema.columns[condition.column].categories:
            spelled = condition.describe(rules.schema)
            raise ValueError(
                f"FLL holds only fuzzy terms and thresholds of numeric columns, not {spelled!r}. "
                "Use to_sql or to_python."
            )
    inputs = {index: _name(f"x{index}", rules.schema.names[index]) for index in rules.used}
    outputs = [_name(f"class{position}", label) for position, label in enumerate(rules.classes)]
    premises = list(map(_guarded, rules.rules))
    conditions = [*rules.fuzzy_terms, *(condition for premise in premises for condition in premise)]
    names = _term_names(conditions)

    lines = ["Engine: evoxai"]
    for index, name in inputs.items():
        lines += [f"InputVariable: {name}", "  enabled: true", "  range: -inf inf"]
        lines += ["  lock-range: false"]
        lines += [f"  term: {names[c]} {_define(c)[1]}" for c in names if c.column == index]
    lines += ["OutputVariable: prediction", "  enabled: true", f"  range: 0 {len(outputs) - 1}"]
    lines += ["  lock-range: false", "  aggregation: none"]
    lines += ["  defuzzifier: WeightedAverage TakagiSugeno", f"  default: {rules.default}"]
    lines += ["  lock-previous: false"]
    lines += [f"  term: {name} Constant {position}" for position, name in enumerate(outputs)]
    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: Minimum"]
    lines += ["  disjunction: none", "  implication: none", "  activation: Highest 1"]
    for rule, premise in zip(rules.rules, premises, strict=True):
        tests = " and ".join(f"{inputs[c.column]} is {names[c]}" for c in premise)
        lines.append(f"  rule: if {tests} then prediction is {outputs[rule.label]}")
    return "\n".join([*lines, ""])


def _guarded(rule: Rule) -> list[Condition]:
    """Ask that each term's cell be filled: a gap gives NaN, which a minimum in C++ skips."""
    guards = [Missing(c.column, missing=False) for c in rule.conditions if isinstance(c, Term)]
    return list(dict.fromkeys([*rule.conditions, *(guards if len(rule.conditions) > 1 else [])]))


def _name(prefix: str, text: object) -> str:
    """Make an identifier; the prefix keeps it unique and clear of FLL's own words."""
    return f"{prefix}_{re.sub('[^A-Za-z0-9]+', '_', str(text))}"


def _term_names(conditions: list[Condition]) -> dict[Condition, str]:
    """Name each distinct condition. A column's second ``high`` is ``high_2``."""
    names: dict[Condition, str] = {}
    uses: Counter[tuple[int, str]] = Counter()
    for condition in dict.fromkeys(conditions):
        word = _define(condition)[0]
        uses[key := (condition.column, word)] += 1
        names[condition] = word if uses[key] == 1 else f"{word}_{uses[key]}"
    return names


def _define(condition: Condition) -> tuple[str, str]:
    """Return a word for the condition, and its membership function."""
    match condition:
        case Term(shape=shape):
            return _TERM_NAMES[shape], _shape(condition)
        case Threshold(operator=operator, value=value):
            word, test = _COMPARISONS[operator]
            return word, f"Function {test.format(f'(x - {_operand(value)}) * {_MAGNIFIER}')}"
        case Missing(missing=True):
            return "missing", f"Function 1 - {_IS_KNOWN}"
    return "known", f"Function {_IS_KNOWN}"


def _shape(term: Term) -> str:
    if min(abs(ramp.one_at - ramp.zero_at) for ramp in term.ramps) < _NARROWEST_RAMP:
        lines = [f"max(0, {_line(ramp)})" for ramp in term.ramps]
        return f"Function min({', '.join([*lines, '1'][:2])})"
    shape, points = ("Ramp", term.ramps[0]) if len(term.ramps) == 1 else ("Triangle", term.knots)
    return f"{shape} {' '.join(map(repr, points))}"


def _line(ramp: Ramp) -> str:
    return f"(x - {_operand(ramp.zero_at)}) / {_operand(ramp.one_at - ramp.zero_at)}"


def _operand(value: float) -> str:
    """Spell a number for a formula, in which a minus always subtracts, even in an exponent."""
    digits = np.format_float_positional(abs(value), trim="-")
    return f"(0 - {digits})" if value < 0 else digits
