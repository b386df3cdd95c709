"""Fuzzy rules that a quick reader would take for idle, and what they do."""

from evoxai.rules._model import CompetingRules, Rule


def remarks_on_close_calls(rules: CompetingRules) -> list[str]:
    """Return a remark for each rule; it is empty unless the rule changes no plain answer."""
    remarks = [""] * len(rules.rules)
    if not rules.is_fuzzy:
        return remarks
    plain = rules.plain().rules
    for at, rule in enumerate(plain):
        later_labels = {later.label for later in plain[at:]}
        repeats_the_default = later_labels == {rules.default}
        is_shadowed = any(_implies(rule, earlier) for earlier in plain[:at])
        if repeats_the_default or is_shadowed:
            rivals = [number for number, other in enumerate(plain, 1) if other.label != rule.label]
            remarks[at] = _remark(rivals)
    return remarks


def _implies(rule: Rule, other: Rule) -> bool:
    for needed in other.conditions:
        if not any(condition.implies(needed) for condition in rule.conditions):
            return False
    return True


def _remark(rivals: list[int]) -> str:
    if not rivals:
        return "It changes no answer that the numbers in brackets give."
    *others, last = map(str, rivals)
    named = f"{', '.join(others)} or {last}" if others else last
    return f"Only for close calls: it overrules rule {named} by holding more strongly."
