"""The builder of SQL queries, which every kind of rules uses."""

from collections.abc import Sequence
from itertools import chain

from evoxai._tables import plain
from evoxai.rules._exports._dialects import find_dialect
from evoxai.rules._exports._sql_conditions import SqlColumn
from evoxai.rules._model import HasConditions, ReadableModel

_MOST_ARGUMENTS = 100  # SQLite's functions take no more, in some builds.


class Query:
    """A query that grows outwards from the table: each layer adds columns to the one inside."""

    def __init__(
        self,
        model: ReadableModel,
        table: str,
        dialect: str | None,
        schema: str | Sequence[str] | None,
    ) -> None:
        self.model, self.dialect = model, find_dialect(dialect)
        self._columns = {at: SqlColumn(model.schema.columns[at], self.dialect) for at in model.used}
        self._refuse_twins()
        parents = schema if isinstance(schema, list | tuple) else [] if schema is None else [schema]
        for name in (path := [*parents, table]):
            if not isinstance(name, str):
                raise TypeError(f"The table's and the schema's names must be text, not {name!r}.")
        self._table = ".".join(map(self.dialect.identifier, path))
        self._layers: list[dict[str, str]] = []  # each added column's formula, by its name

    def add(self, kind: str, formulas: Sequence[str]) -> list[str]:
        """Add a layer of numbered columns, and return their names."""
        prefix = f"evoxai_{kind}_"
        while any(name.lower().startswith(prefix) for name in self.model.schema.names):
            prefix += "_"
        names = [f"{prefix}{number}" for number in range(1, len(formulas) + 1)]
        if names:
            self._layers.append(dict(zip(names, formulas, strict=True)))
        return names

    def strengths(self) -> list[str]:
        """Add each condition's membership, and return the formula of each rule's strength."""
        conditions = self.model.conditions
        names = self.add("condition", [self._columns[c.column].membership(c) for c in conditions])
        name_of = dict(zip(conditions, names, strict=True))
        return [self._least([name_of[c] for c in rule.conditions]) for rule in self.model.rules]

    def holds(self, rule: HasConditions) -> str:
        """Return whether a crisp rule holds."""
        return "\n      AND ".join(self._columns[c.column].test(c) for c in rule.conditions)

    def is_greatest(self, values: Sequence[str]) -> list[str]:
        """Return a test for each value but the last. The first that holds marks the greatest."""
        if self.dialect.greatest is None or len(values) <= 2:
            return _beats_the_rest(values, ">=")
        (best,) = self.add("best", [_call(self.dialect.greatest, values)])
        return [f"{value} = {best}" for value in values[:-1]]

    def value(self, value: object) -> str:
        """Spell a class or a number."""
        literal = self.dialect.literal(value := plain(value))
        return self.dialect.cast(literal, "double") if isinstance(value, float) else literal

    def finish(self, tests: Sequence[str], answers: Sequence[str]) -> str:
        """Return the query. It predicts by the first test that holds, or else the last answer."""
        unreadable = filter(None, (column.is_unreadable() for column in self._columns.values()))
        pairs = chain(((test, "NULL") for test in unreadable), zip(tests, answers, strict=False))
        cases = "".join(f"    WHEN {test} THEN {answer}\n" for test, answer in pairs)
        prediction = f"CASE\n{cases}    ELSE {answers[-1]}\n  END" if cases else answers[-1]
        source = f"{self._table} AS source{self._names_are_free()}"
        for layer in self._layers:
            lines = ["(", _select(layer, source), self.dialect.fence, ") AS source"]
            source = "\n".join(filter(None, lines))
        return _select({"prediction": prediction}, source)

    def _names_are_free(self) -> str:
        """Make the query fail on a table that has the added columns, as an earlier result does."""
        if not (self._layers and self.dialect.takes_first_of_a_name):
            return ""
        names = [next(iter(layer)) for layer in self._layers]
        own = ", ".join(f"0 AS {name}" for name in names)
        return (
            f"\nWHERE NOT EXISTS (SELECT {', '.join(names)}\n"
            f"  FROM {self._table} AS source, (SELECT {own}) AS must_be_new WHERE 1 = 0)"
        )

    def _least(self, values: Sequence[str]) -> str:
        if self.dialect.least or len(values) == 1:
            return _call(self.dialect.least or "", values)
        pairs = zip(_beats_the_rest(values, "<="), values, strict=False)
        return f"CASE {''.join(f'WHEN {t} THEN {v} ' for t, v in pairs)}ELSE {values[-1]} END"

    def _refuse_twins(self) -> None:
        """Refuse a column whose name the engine could take for another's, as it would silently."""
        fold = self.dialect.fold
        used = {fold(name): name for name in self.model.columns}
        for name in self.model.schema.names:
            if (twin := used.get(fold(name), name)) != name:
                raise ValueError(
                    f"The columns {name!r} and {twin!r} differ only in case, so they are one "
                    f"column in {self.dialect.title}. Rename one, and fit or parse again."
                )


def _select(formulas: dict[str, str], source: str) -> str:
    added = "".join(f",\n  {formula} AS {name}" for name, formula in formulas.items())
    return f"SELECT source.*{added}\nFROM {source}"


def _beats_the_rest(values: Sequence[str], operator: str) -> list[str]:
    """Compare each value with the later ones: SQLite and DuckDB share no LEAST or GREATEST."""
    return [
        " AND ".join(f"{value} {operator} {later}" for later in values[at + 1 :])
        for at, value in enumerate(values[:-1])
    ]


def _call(function: str, values: Sequence[str]) -> str:
    if len(values) > _MOST_ARGUMENTS:
        starts = range(0, len(values), _MOST_ARGUMENTS)
        return _call(
            function, [_call(function, values[at : at + _MOST_ARGUMENTS]) for at in starts]
        )
    return f"{function}({', '.join(values)})" if len(values) > 1 else values[0]
