"""Older names for the methods of ``RuleBaseText``."""

from typing import Any


def numbers(rules: Any) -> Any:
    return rules.rule_numbers


def format_conditions(model: Any, rule: Any) -> Any:
    return model.format_conditions(rule)


def opening_words(rules: Any) -> Any:
    return [rule.opening for rule in rules.printed_rules()[:-1]]


def how_to_read(rules: Any) -> Any:
    return "\n".join(rules.how_to_read())


def as_frame(rules: Any) -> Any:
    return rules.to_frame()
