"""Exports are run, and must give predict's answer on every row."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from helpers import rule_base

from evoxai.rules._conditions import COMPARISONS, Missing, OneOf, Threshold
from evoxai.rules._terms import Term

LABELS = ["it's", 'say "hi"; DROP TABLE t; --', "a\\b\n{x} 100% & $"]
TABLE_NAME = 'my "table"'


def awkward_table():
    """Cells on a coarse grid, so that ties and values on knots are common."""
    rng, n = np.random.default_rng(0), 400
    table = pd.DataFrame(
        {
            "select": rng.integers(0, 9, n),
            "a \"b\" 'c'": np.array([float(f"{digit}e-9") for digit in rng.integers(0, 9, n)]),
            "evoxai_rule_1": rng.integers(-4, 5, n) / 10,
            "'''); import os #": rng.choice(["O'Hara", 'x"y', "NULL", "é\\"], n),
            "flag": rng.random(n) < 0.5,
            "code": pd.Categorical(rng.integers(3, size=n)),
        }
    )
    table.iloc[::7, 1], table.iloc[::11, 3] = np.nan, None
    return table


def random_rules(seed, kind):
    rng, table = np.random.default_rng(seed), awkward_table()
    knots = [(2.0, 4.0, 8.0), (1e-9, 3e-9, 7e-9), (-0.3, 0.1, 0.3)]
    fuzzy = [
        Term.of_partition(column, term, knots[column]) for column in range(3) for term in range(5)
    ]
    steps = [
        Threshold(c, operator, k) for c in range(3) for operator in COMPARISONS for k in knots[c]
    ]
    others = [OneOf(3, (0, 1)), OneOf(3, (2, 3)), OneOf(4, (1,)), OneOf(5, (0, 2))]
    others += [OneOf(3, (1,), negated=True), OneOf(5, (0, 1), negated=True)]
    others += [Missing(1), Missing(3), Missing(1, False)]
    pool = {"numeric": fuzzy, "fuzzy": fuzzy + others, "crisp": steps + others}[kind]
    rules = [
        ([pool[at] for at in rng.choice(len(pool), rng.integers(1, 4), False)], rng.integers(3))
        for _ in range(seed % 7)
    ]
    labels = [LABELS, [1, 2, 3], [0.5, 1.5, 2.0]][seed % 3]
    return rule_base(table, np.resize(labels, len(table)), rules), table


def in_sqlite(rules, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql(TABLE_NAME, database, index=False)
        return [row[-1] for row in database.execute(rules.to_sql(TABLE_NAME))]


def in_duckdb(rules, table):
    with duckdb.connect() as database:
        database.register(TABLE_NAME, table.astype({"code": int}))
        return [row[-1] for row in database.execute(rules.to_sql(TABLE_NAME)).fetchall()]


def in_python(rules, table):
    namespace = {}
    exec(rules.to_python(), namespace)
    answers = [namespace["predict"](row) for row in table.to_dict("records")]
    assert answers == [namespace["predict"](row) for _, row in table.convert_dtypes().iterrows()]
    return answers


@pytest.mark.parametrize("run", [in_sqlite, in_duckdb, in_python])
@pytest.mark.parametrize("kind", ["fuzzy", "crisp"])
def test_export_agrees_with_predict(run, kind):
    for seed in range(21):
        rules, table = random_rules(seed, kind)
        assert run(rules, table) == rules.predict(table).tolist()


FUZZYLITE = """
import json, sys, fuzzylite
for text, rows in json.load(sys.stdin):
    engine, answers = fuzzylite.FllImporter().from_string(text), []
    for row in rows:
        for variable, value in zip(engine.input_variables, row):
            variable.value = value
        engine.process()
        answers.append(round(float(engine.output_variables[0].value)))
    print(json.dumps(answers))
"""


def test_fll_agrees_with_predict():
    python = os.environ.get("EVOXAI_FUZZYLITE_PYTHON")
    if not python:
        pytest.skip("set EVOXAI_FUZZYLITE_PYTHON to a Python that has pyfuzzylite")
    cases = [random_rules(seed, "numeric") for seed in range(1, 7)]
    jobs = [(rules.to_fll(), table[rules.columns].to_numpy().tolist()) for rules, table in cases]
    done = subprocess.run(
        [python, "-c", FUZZYLITE],
        input=json.dumps(jobs),
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    for (rules, table), line in zip(cases, done.stdout.splitlines(), strict=True):
        assert rules.classes[json.loads(line)].tolist() == rules.predict(table).tolist()


def test_fll_refuses_what_it_cannot_hold():
    with pytest.raises(ValueError, match="only fuzzy terms"):
        random_rules(3, "crisp")[0].to_fll()


def test_latex_escapes_users_text():
    rules = rule_base(
        pd.DataFrame({"a_b": [1, 9]}), ["5% & $", r"\input{x}"], [([Threshold(0, ">", 3)], 1)]
    )
    assert r"1 & a\_b \textgreater{} 3 & \textbackslash{}input\{x\} \\" in rules.to_latex()
    assert r"ELSE & 5\% \& \$ \\" in rules.to_latex()
