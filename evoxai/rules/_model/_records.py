"""Conditions to and from the model file."""

from evoxai._core.records import Record, finite, position_of, require, typed
from evoxai._tables import Schema
from evoxai.rules._model._condition import Condition
from evoxai.rules._model._conditions import COMPARISONS, Missing, OneOf, Threshold
from evoxai.rules._model._terms import Term


def conditions_to_record(conditions: tuple[Condition, ...], schema: Schema) -> list[Record]:
    """Return the stored form of a rule's conditions."""
    return [condition.to_record(schema) for condition in conditions]


def conditions_from_record(records: list[Record], schema: Schema) -> tuple[Condition, ...]:
    """Read the stored form of a rule's conditions."""
    require(records, "a rule has no condition")
    return tuple(_condition_from_record(record, schema) for record in records)


def _condition_from_record(record: Record, schema: Schema) -> Condition:
    column = position_of(schema.names, record["column"])
    if "missing" in record:
        return Missing(column, typed(record["missing"], bool))

    categories = schema.columns[column].categories
    is_numeric = "term" in record or "operator" in record
    require(is_numeric == (categories is None), f"{record} does not suit its column's type")
    if "term" in record:
        return Term.from_record(column, record)
    if "operator" in record:
        position_of(list(COMPARISONS), record["operator"])
        return Threshold(column, record["operator"], finite(record["value"]))

    negated = "none_of" in record
    named = record["none_of" if negated else "one_of"]
    require(named, "a condition names no category")
    codes = tuple(position_of(categories or (), category) for category in named)
    return OneOf(column, codes, negated)
