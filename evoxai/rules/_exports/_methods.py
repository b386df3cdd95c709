"""The methods that export rules."""

from collections.abc import Sequence

from evoxai.rules._exports._fll import fll_source
from evoxai.rules._exports._python import python_source
from evoxai.rules._model import ReadableModel


class Exports(ReadableModel):
    """The exports of every kind of rules."""

    def to_sql(
        self, table: str, dialect: str | None = None, *, schema: str | Sequence[str] | None = None
    ) -> str:
        """Return one query whose last column is the prediction.

        Parameters
        ----------
        table : str
            The table's name. It is quoted as a single identifier.
        dialect : str, optional
            ``"sqlite"``, ``"duckdb"``, ``"postgresql"`` or ``"mysql"``; or, untested, ``"spark"``,
            ``"bigquery"``, ``"snowflake"`` or ``"sqlserver"``. By default the query runs in both
            SQLite and DuckDB.
        schema : str or sequence of str, optional
            The schema that holds the table, or a path such as ``("catalog", "schema")``.

        Returns
        -------
        str

        Raises
        ------
        ValueError
            If the engine would take two columns for one, because they differ only in case.
        """
        from evoxai.rules._exports import _sql  # Too slow to import for `evoxai predict`.

        return _sql.sql_query(self.formula(), table, dialect, schema)

    def to_python(self) -> str:
        """Return the source of ``predict(row)``, which takes a dict and imports nothing."""
        return python_source(self.formula())


class RuleBaseExports(Exports):
    """The exports of rules that compete."""

    def to_fll(self) -> str:
        """Return a FuzzyLite engine whose output is the class's position in ``classes``.

        Raises
        ------
        ValueError
            If a condition reads a column of categories.
        """
        return fll_source(self.formula())
