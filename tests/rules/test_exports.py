"""Every export of every kind of rules is run, and must give predict's answer on every row."""

from functools import partial

import pandas as pd
import pytest
import sqlglot
from databases import DATABASES
from random_models import KINDS, TIES, random_model

from evoxai.rules import parse

TABLE = 'my.own "table"'
TYPES = ["INTEGER", "DOUBLE PRECISION", "DOUBLE PRECISION", "TEXT", "BOOLEAN", "INTEGER"]
UNTESTED = {"spark": "spark", "bigquery": "bigquery", "snowflake": "snowflake", "sqlserver": "tsql"}


def in_python(model, table):
    namespace = {}
    exec(model.to_python(), namespace)
    answers = [namespace["predict"](row) for row in table.to_dict("records")]
    nullable = table.convert_dtypes().iterrows()
    assert answers == [namespace["predict"](row) for _, row in nullable]
    return answers


def in_sql(database, model, table):
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    database.create(TABLE, dict(zip(table, TYPES, strict=True)), rows)
    return database.predict(model.to_sql(TABLE, database.dialect))


@pytest.fixture(params=["python", *DATABASES])
def run(request, open_database):
    """Export a model, and return its answers on a table."""
    return in_python if request.param == "python" else partial(in_sql, open_database(request.param))


def check(run, model, table):
    expected = [str(a) if isinstance(a, pd.Interval) else a for a in model.predict(table).tolist()]
    assert run(model, table) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_agrees_with_predict(run, kind):
    for seed in range(15):
        check(run, *random_model(kind, seed))


@pytest.mark.parametrize("kind", ["fuzzy", "list", "card"])
def test_two_hundred_rules(run, kind):
    check(run, *random_model(kind, 0, n_rules=200))


@pytest.mark.parametrize("dialect", UNTESTED)
@pytest.mark.parametrize("kind", KINDS)
def test_sql_for_engines_that_we_cannot_run_parses_and_keeps_users_text(kind, dialect):
    for seed in (3, 5, 15):
        model, table = random_model(kind, seed, n_rules=6)
        (query,) = sqlglot.parse(model.to_sql("a `b]", dialect), UNTESTED[dialect])
        assert query.named_selects[-1] == "prediction"
        assert query.find(sqlglot.exp.Table).name == "a `b]"
        columns = {column.name for column in query.find_all(sqlglot.exp.Column) if column.table}
        assert columns == {"*", *model.columns}
        texts = {node.name for node in query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
        assert {label for label in model.predict(table) if isinstance(label, str)} <= texts


@pytest.mark.parametrize("text", TIES)
def test_a_tie_on_paper_goes_to_the_earlier_rule(run, text):
    table = pd.DataFrame(dict.fromkeys("uabvwx", 0), index=range(3)).assign(v="", w=True)
    table = table.assign(a=[0.3, 0.2999, 0.3001], b=1.0)
    rules = parse(text)
    assert rules.predict(table).tolist() == TIES[text]
    check(run, rules, table)


@pytest.mark.parametrize("seed", [3, 8, 13, 18])
def test_a_card_that_counts_towards_its_first_class(run, seed):
    card, table = random_model("card", seed, n_rules=5)
    turned = card.with_event(False)
    assert turned.predict(table).tolist() == card.predict(table).tolist()
    check(run, turned, table)
