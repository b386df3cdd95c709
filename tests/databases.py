"""Real SQL engines. A server runs on a free port of loopback, with its files in a new folder."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pg8000.dbapi
import pyarrow as pa
import pymysql
import pytest
from programs import find_program, missing

LOOPBACK = "127.0.0.1"
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
DATABASES = ["sqlite", "duckdb", "sqlite without a dialect", "duckdb without a dialect"]
DATABASES += [
    pytest.param(name, marks=pytest.mark.slow) for name in ("postgresql", "mysql", "spark")
]


@dataclass
class Database:
    engine: str
    dialect: str | None
    cursor: object

    def quote(self, name):
        mark = "`" if self.engine in {"mysql", "spark"} else '"'
        return mark + str(name).replace(mark, mark * 2) + mark

    def create(self, table, types, rows, schema=None):
        """Make a table whose first column numbers the rows; ``types`` maps the others to SQL."""
        name = ".".join(map(self.quote, [schema, table] if schema else [table]))
        columns = ", ".join(f"{self.quote(column)} {kind}" for column, kind in types.items())
        self.cursor.execute(f"DROP TABLE IF EXISTS {name}")
        self.cursor.execute(f"CREATE TABLE {name} (row_id INTEGER, {columns})")
        marks = ", ".join(["?" if self.engine in {"sqlite", "duckdb"} else "%s"] * (len(types) + 1))
        cells = [cell for at, row in enumerate(rows) for cell in (at, *row)]
        values = ", ".join([f"({marks})"] * len(rows))
        self.cursor.execute(f"INSERT INTO {name} VALUES {values}", cells)

    def execute(self, statement):
        self.cursor.execute(statement)

    def run(self, query):
        """Return the result's column names, and its rows in the order of the first column."""
        self.cursor.execute(query)
        rows = sorted(self.cursor.fetchall(), key=lambda row: row[0])
        return [column[0] for column in self.cursor.description], rows

    def predict(self, query):
        return [row[-1] for row in self.run(query)[1]]


class SparkDatabase(Database):
    """``cursor`` is the session. Tables are views of local rows, so that no job has to run."""

    def create(self, table, types, rows, schema=None):
        name = ".".join(map(self.quote, [schema, table] if schema else [table]))
        cells = {"row_id": range(len(rows))}
        selected = ["row_id"]
        for at, (column, kind) in enumerate(types.items()):
            cells[f"c{at}"] = pa.array([row[at] for row in rows])
            kind = kind.replace("DOUBLE PRECISION", "DOUBLE").replace("TEXT", "STRING")
            selected.append(f"CAST(c{at} AS {kind}) AS {self.quote(column)}")
        frame = self.cursor.createDataFrame(pa.table(cells)).selectExpr(*selected)
        if schema:
            frame.write.saveAsTable(name)
        else:
            frame.createOrReplaceTempView(name)

    def execute(self, statement):
        self.cursor.sql(statement)

    def run(self, query):
        result = self.cursor.sql(query)
        return result.columns, sorted(map(tuple, result.collect()), key=lambda row: row[0])


@contextmanager
def open_engine(name):
    """Give one of ``DATABASES``, and then stop it."""
    engine = name.split()[0]
    dialect = engine if name == engine else None
    if engine == "spark":
        with _spark() as session:
            yield SparkDatabase(engine, dialect, session)
    else:
        with _connect(engine) as connection:
            yield Database(engine, dialect, connection.cursor())


def _connect(engine):
    """Start an engine, and return a context manager that gives a connection and then stops it."""
    return {
        "sqlite": lambda: closing(sqlite3.connect(":memory:", isolation_level=None)),
        "duckdb": lambda: duckdb.connect(config={"threads": 1}),
        "postgresql": _postgresql,
        "mysql": _mysql,
    }[engine]()


@contextmanager
def _postgresql():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = Path(find_program("initdb", *debians)).resolve()
    account = {"user": "nobody"} if IS_ROOT else {}  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if account:
            shutil.chown(folder, **account)
        create = [initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run([*create, "--no-sync"], cwd=folder, check=True, **account)
        port = _free_port()
        serve = [initdb.with_name("postgres"), "-D", "data", "-h", LOOPBACK, "-p", str(port)]
        with _running([*serve, "-k", "", "-F"], cwd=folder, **account) as server:
            address = {"host": LOOPBACK, "port": port, "database": "postgres"}
            with _once_ready(server, lambda: pg8000.dbapi.connect("test", **address)) as connection:
                connection.autocommit = True
                yield connection


@contextmanager
def _mysql():
    mysqld = find_program("mysqld", "/usr/sbin")
    if "MariaDB" in subprocess.check_output([mysqld, "--version"], text=True):
        missing(f"needs MySQL, but {mysqld} is MariaDB")
    with tempfile.TemporaryDirectory() as folder:
        common = [mysqld, "--no-defaults", f"--datadir={folder}/data", *["--user=root"] * IS_ROOT]
        subprocess.run([*common, "--initialize-insecure"], check=True)
        port = _free_port()
        places = [f"--bind-address={LOOPBACK}", f"--port={port}", f"--socket={folder}/socket"]
        with _running([*common, *places, "--mysqlx=OFF", "--skip-log-bin"]) as server:
            address = {"host": LOOPBACK, "port": port, "user": "root", "autocommit": True}
            with _once_ready(server, lambda: pymysql.connect(**address)) as connection:
                connection.query("CREATE DATABASE test")
                connection.select_db("test")
                yield connection


@contextmanager
def _spark():
    from pyspark.sql import SparkSession  # Slow to import.

    find_program("java")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        settings = {
            "spark.driver.host": LOOPBACK,
            "spark.driver.bindAddress": LOOPBACK,
            "spark.ui.enabled": "false",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": f"{folder}/warehouse",
            # The tests are too short to repay Java's optimising compiler.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session


def _free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as server:
        try:
            yield server
        finally:
            server.terminate()


def _once_ready(server, open_connection):
    deadline = time.monotonic() + 120
    while True:
        try:
            return closing(open_connection())
        except (pg8000.dbapi.Error, pymysql.OperationalError):
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
