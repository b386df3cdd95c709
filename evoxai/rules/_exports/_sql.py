"""A formula as one SQL query, with a subquery for each step. Importing this imports sqlglot."""

from collections.abc import Sequence

from evoxai.rules._exports._dialects import Dialect, find_dialect
from evoxai.rules._exports._sql_printer import SqlPrinter, case
from evoxai.rules._model import Formula

_MOST_NESTED = 5  # SQLite's parser overflows at about a dozen levels, the caller's included.


def sql_query(
    formula: Formula, table: str, dialect_name: str | None, schema: str | Sequence[str] | None
) -> str:
    """Write the query. It grows outwards from the table: each layer adds its columns."""
    dialect = find_dialect(dialect_name)
    _refuse_twins(formula, dialect)
    table = _table_name(table, schema, dialect)
    printer = SqlPrinter(formula, dialect)
    outputs = {}
    for name, expression in formula.outputs.items():
        alias = name if name.isidentifier() else dialect.identifier(name)
        outputs[alias] = _unless_unreadable(printer.print(expression), printer)
    outputs["prediction"] = outputs.pop("prediction")  # Callers take it from the last column.

    source = f"{table} AS source"
    if printer.layers and dialect.takes_first_of_a_name:
        source += _names_are_new(table, printer.layers)
    if len(printer.layers) > _MOST_NESTED:
        return _chained(source, printer.layers, outputs, dialect)
    for layer in printer.layers:
        source = f"{_subquery(layer, source, dialect)} AS source"
    return _select(outputs, source)


def _chained(
    source: str, layers: list[dict[str, str]], outputs: dict[str, str], dialect: Dialect
) -> str:
    """Write the layers one after another, under WITH. Such a query fits in fewer places."""
    definitions = []
    for number, layer in enumerate(layers, start=1):
        name = f"evoxai_step_{number}"
        definitions.append(f"{name} AS {_subquery(layer, source, dialect)}")
        source = f"{name} AS source"
    return "WITH " + ",\n".join(definitions) + "\n" + _select(outputs, source)


def _subquery(columns: dict[str, str], source: str, dialect: Dialect) -> str:
    lines = ["(", _select(columns, source), dialect.fence, ")"]
    return "\n".join(filter(None, lines))


def _select(columns: dict[str, str], source: str) -> str:
    added = "".join(f",\n  {sql} AS {name}" for name, sql in columns.items())
    return f"SELECT source.*{added}\nFROM {source}"


def _table_name(table: str, schema: str | Sequence[str] | None, dialect: Dialect) -> str:
    path: list[object]
    if schema is None:
        path = [table]
    elif isinstance(schema, list | tuple):
        path = [*schema, table]
    else:
        path = [schema, table]
    quoted = []
    for name in path:
        if not isinstance(name, str):
            raise TypeError(f"The table's and the schema's names must be text, not {name!r}.")
        quoted.append(dialect.identifier(name))
    return ".".join(quoted)


def _unless_unreadable(output: str, printer: SqlPrinter) -> str:
    """Give NULL for a row with text where a number belongs, which some engines take for 0."""
    tests = list(filter(None, (cell.is_unreadable() for cell in printer.cells.values())))
    nulls = ["NULL"] * len(tests)
    return case(tests, [*nulls, output])


def _names_are_new(table: str, layers: list[dict[str, str]]) -> str:
    """Make the query fail on a table that has the added columns, as an earlier result does."""
    names = [next(iter(layer)) for layer in layers]
    own = ", ".join(f"0 AS {name}" for name in names)
    return (
        f"\nWHERE NOT EXISTS (SELECT {', '.join(names)}\n"
        f"  FROM {table} AS source, (SELECT {own}) AS must_be_new WHERE 1 = 0)"
    )


def _refuse_twins(formula: Formula, dialect: Dialect) -> None:
    """Refuse a column whose name the engine could take for another's, as it would silently."""
    names = formula.schema.names
    used = {dialect.fold(names[at]): names[at] for at in formula.used}
    for name in names:
        twin = used.get(dialect.fold(name), name)
        if twin != name:
            raise ValueError(
                f"The columns {name!r} and {twin!r} differ only in case, so they are one "
                f"column in {dialect.title}. Rename one, and fit or parse again."
            )
