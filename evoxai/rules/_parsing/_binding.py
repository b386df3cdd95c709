"""From conditions that name their columns to a schema, and conditions on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from evoxai._core.types import Scalar
from evoxai._tables import Column, Schema
from evoxai.rules._model import Condition, OneOf, Threshold
from evoxai.rules._parsing._syntax import mistake

UNBOUND = -1  # a condition's column, until the schema is known


class WrittenCondition(NamedTuple):
    """A condition that knows its column by name. ``categories`` are those that it lists.

    ``is_whole`` says that its brackets hold only for a column of whole numbers.
    """

    line: int
    name: str
    condition: Condition
    categories: tuple[Scalar, ...] = ()
    is_whole: bool = False


Premise = list[WrittenCondition]


def bind(premises: Sequence[Premise]) -> tuple[Schema, list[tuple[Condition, ...]]]:
    """Return the schema that the premises imply, and each one's conditions on it."""
    schema = _implied_schema(premises)
    bound = []
    for premise in premises:
        bound.append(tuple(_bound(written, schema) for written in premise))
    return schema, bound


def _implied_schema(premises: Sequence[Premise]) -> Schema:
    numeric = set()
    whole = set()
    listed: dict[str, list[Scalar]] = {}
    for premise in premises:
        for written in premise:
            listed.setdefault(written.name, []).extend(written.categories)
            if written.condition.is_numeric:
                numeric.add(written.name)
            if written.is_whole:
                whole.add(written.name)
    columns = []
    for name, categories in listed.items():
        if name in numeric:
            columns.append(Column(name, is_whole=name in whole))
        else:
            columns.append(Column(name, tuple(dict.fromkeys(categories))))
    return Schema(tuple(columns), named=True, complete=False)


def _bound(written: WrittenCondition, schema: Schema) -> Condition:
    column = schema.names.index(written.name)
    condition = written.condition
    if not isinstance(condition, OneOf):
        return replace(condition, column=column)
    categories = schema.columns[column].categories
    if categories is not None:
        return OneOf(column, tuple(map(categories.index, written.categories)), condition.negated)

    # On a numeric column, `age is 65` is a comparison.
    value, *others = written.categories
    if isinstance(value, str) or others:
        raise mistake(
            written.line,
            f"{written.name!r} is a number in another condition, so {value!r} cannot be one of its "
            "categories. If it is a term, give its numbers, as in: age is high (from 50 to 70).",
        )
    return Threshold(column, "!=" if condition.negated else "=", float(value))
