"""The ``to_sql`` method of every kind of rules."""

from collections.abc import Sequence


class WritesSql:
    """A rule base or a scorecard, which can run in a database."""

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

        return _sql.export(self, table, dialect, schema)
