"""A formula's expressions in SQL."""

from collections.abc import Sequence

from evoxai._core.types import Scalar
from evoxai.rules._exports._dialects import Dialect
from evoxai.rules._exports._sql_cells import SqlCell, sql_operator
from evoxai.rules._model import Formula
from evoxai.rules._model import expression as nodes

_MOST_ARGUMENTS = 100  # SQLite's functions take no more, in some builds.


class SqlPrinter:
    """Prints expressions, and gathers the ``layers`` of columns that they refer to.

    A layer maps the names of its columns to their SQL. Each can use the layers before it.
    """

    def __init__(self, formula: Formula, dialect: Dialect) -> None:
        self._formula = formula
        self._dialect = dialect
        self.cells = {at: SqlCell(formula.schema.columns[at], dialect) for at in formula.used}
        self.layers: list[dict[str, str]] = []
        self._best_of: dict[tuple[str, ...], str] = {}
        for step in formula.steps:
            layer = {}
            for reference in formula.references(step):
                layer[self.print(reference)] = self.print(formula.resolve(reference))
            if layer:
                self.layers.append(layer)

    def print(self, expression: nodes.Expression) -> str:
        """Return the SQL of an expression."""
        match expression:
            case nodes.Number(value):
                return self._constant(float(value))
            case nodes.Unknown():
                return self._dialect.cast("NULL", "double")
            case nodes.Text(words):
                return self._constant(words)
            case nodes.Label(position):
                return self._constant(self._formula.classes[position])
            case nodes.Reference(step, position):
                return self._column_name(step, position + 1)
            case nodes.CellCompares(column, operator, value):
                return self.cells[column].compares(operator, value)
            case nodes.CellIsAmong(column, codes, negated):
                return self.cells[column].is_among(codes, negated)
            case nodes.CellIsMissing(column, negated):
                return self.cells[column].is_missing(negated)
            case nodes.CellOnRamps(column, ramps):
                return self.cells[column].on_ramps(ramps)
            case nodes.Compare(left, operator, right):
                return f"{self.print(left)} {sql_operator(operator)} {self.print(right)}"
            case nodes.All(parts):
                return "\n      AND ".join(self._print_all(parts))
            case nodes.Indicator(test):
                return f"CASE WHEN {self.print(test)} THEN 1e0 ELSE 0e0 END"
            case nodes.Least(parts):
                return self._least(self._print_all(parts))
            case nodes.Sum(parts):
                return f"({' + '.join(self._print_all(parts))})"
            case nodes.Product(parts):
                return f"({' * '.join(self._print_all(parts))})"
            case nodes.Difference(left, right):
                return f"({self.print(left)} - {self.print(right)})"
            case nodes.Quotient(left, right):
                return f"({self.print(left)} / {self.print(right)})"
            case nodes.PowerOfTwo(exponent):
                return f"POWER({self._constant(2.0)}, {self.print(exponent)})"
            case nodes.Rounded(value, decimals):
                return self._dialect.rounded.format(value=self.print(value), decimals=decimals)
            case nodes.First(tests, results, otherwise):
                return case(self._print_all(tests), self._print_all([*results, otherwise]))
            case nodes.Highest(scores, results, tolerance):
                is_highest = self._is_highest(self._print_all(scores), tolerance)
                return case(is_highest, self._print_all(results))
        raise TypeError(f"{expression} has no form in SQL.")

    def _print_all(self, expressions: Sequence[nodes.Expression]) -> list[str]:
        return [self.print(expression) for expression in expressions]

    def _constant(self, value: Scalar) -> str:
        literal = self._dialect.literal(value)
        if isinstance(value, float):
            return self._dialect.cast(literal, "double")
        return literal

    def _column_name(self, step: str, number: int) -> str:
        prefix = f"evoxai_{step}_"
        while any(name.lower().startswith(prefix) for name in self._formula.schema.names):
            prefix += "_"
        return f"{prefix}{number}"

    def _least(self, values: Sequence[str]) -> str:
        if self._dialect.least:
            return _call(self._dialect.least, values)
        return case(_beats_the_rest(values, "<="), values)

    def _is_highest(self, scores: Sequence[str], tolerance: float) -> list[str]:
        """Return a test for each score but the last. The first that holds marks the highest."""
        reaches = ">="
        if tolerance:
            reaches += f" {self._dialect.literal(1 - tolerance)} *"
        if self._dialect.greatest is None or len(scores) <= 2:
            return _beats_the_rest(scores, reaches)
        key = tuple(scores)
        if key not in self._best_of:
            self._best_of[key] = self._column_name("best", len(self._best_of) + 1)
            self.layers.append({self._best_of[key]: _call(self._dialect.greatest, scores)})
        return [f"{score} {reaches} {self._best_of[key]}" for score in scores[:-1]]


def case(tests: Sequence[str], results: Sequence[str]) -> str:
    """Return the result of the first test that holds, or else the one result that has no test."""
    if not tests:
        return results[-1]
    lines = ["CASE"]
    for test, result in zip(tests, results[:-1], strict=True):
        lines.append(f"    WHEN {test} THEN {result}")
    lines += [f"    ELSE {results[-1]}", "  END"]
    return "\n".join(lines)


def _beats_the_rest(values: Sequence[str], operator: str) -> list[str]:
    """Compare each value with the later ones: SQLite and DuckDB share no LEAST or GREATEST."""
    tests = []
    for at, value in enumerate(values[:-1]):
        tests.append(" AND ".join(f"{value} {operator} {later}" for later in values[at + 1 :]))
    return tests


def _call(function: str, values: Sequence[str]) -> str:
    if len(values) == 1:
        return values[0]
    if len(values) <= _MOST_ARGUMENTS:
        return f"{function}({', '.join(values)})"
    starts = range(0, len(values), _MOST_ARGUMENTS)
    parts = [_call(function, values[start : start + _MOST_ARGUMENTS]) for start in starts]
    return _call(function, parts)
