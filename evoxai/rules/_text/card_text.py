"""Older names for the methods of ``ScorecardText``."""

from typing import Any


def format_condition(card: Any, condition: Any) -> Any:
    return condition.describe_for_points(card.schema)


def format_points(card: Any, rule: Any) -> Any:
    return card.format_points(rule)


def opening(card: Any) -> Any:
    return card.opening()


def closing(card: Any) -> Any:
    return card.closing()


def how_to_read(card: Any) -> Any:
    return card.how_to_read()[len(card.closing()) :]


def risk_table(card: Any, max_rows: int) -> Any:
    return card.risks(max_rows)


def as_frame(card: Any) -> Any:
    return card.to_frame()
