"""``evoxai explain``: its methods, sources and constraints, and its headline."""

import re

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import patients, plane, quick
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from evoxai import SurrogateRegressor, explain, load
from evoxai.report._verdict._scores import Scores
from evoxai.rules import parse


@pytest.fixture
def loans(tmp_path):
    X, y = plane(400)
    table = pd.DataFrame(X.round(2), columns=["income", "age", "noise"])
    table = table.assign(ward=patients()[0]["ward"], id=np.arange(400))
    table = table.assign(price=(30 * X[:, 0] + 10 * X[:, 1]).round(2))
    table.assign(accept=np.where(y, "yes", "no")).to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path / "loans.csv"


def figure(text, name):
    return float(re.search(rf"{name}: +(?:R² )?([\d.]+)", text)[1])


def rules_in(text):
    return text.split("\n\n", 1)[1].partition("\n\nOn ")[0]


@pytest.mark.parametrize("method", ["fuzzy", "list", "scorecard", "mdt"])
def test_each_method_prints_rules_that_run_again(evoxai, loans, tmp_path, method):
    flags = ["--ignore", "price", "--method", method, "--exclude", "AGE", "--out", tmp_path / "out"]
    status, text, _ = evoxai("explain", loans, *flags)
    assert status == 0
    assert parse(rules_in(text)).columns[0] == "income"
    assert "age" not in parse(rules_in(text)).columns
    assert figure(text, "Fidelity, unconstrained") > figure(text, "Fidelity") > 70
    assert figure(text, "Fidelity baseline") < 60
    assert ("read plainly" in text) == (method == "fuzzy")
    assert bool(re.search("unconstrained:.*read plainly", text)) == (method == "fuzzy")
    model, written = (
        evoxai("predict", tmp_path / "out" / n, loans)[1] for n in ("model.json", "rules.txt")
    )
    assert model == written != ""


@pytest.mark.parametrize("direct", [[], ["--direct"]])
def test_a_continuous_target_gets_a_scorecard(evoxai, loans, tmp_path, direct):
    flags = ["--target", "price", "--ignore", "accept", "--out", tmp_path / "out", *direct]
    status, text, _ = evoxai("explain", loans, *flags, "--monotone", "income=1")
    assert (status, "'price' is a number" in text, "Network R²" in text) == (0, True, not direct)
    assert figure(text, "Fidelity") > 0.95
    assert figure(text, "Typical error") < figure(text, "95% of errors are below") < 15
    assert isinstance(load(tmp_path / "out" / "model.json"), SurrogateRegressor) == (not direct)


def test_direct_fits_the_column_itself_and_a_threshold_cuts_a_number(evoxai, loans):
    flags = ["--target", "price", "--ignore", "accept", "--threshold", "10", "--method", "list"]
    _, text, _ = evoxai("explain", loans, "--direct", *flags)
    assert "Network" not in text
    assert figure(text, "Fidelity") == figure(text, "Rules accuracy") > 85
    assert parse(rules_in(text)).classes.tolist() == ["price < 10", "price >= 10"]


def test_a_saved_model_gets_its_own_columns(evoxai, loans, tmp_path):
    table, path = pd.read_csv(loans), tmp_path / "model.joblib"
    X = table[["id", "ward", "age", "income"]]
    steps = make_column_transformer((OneHotEncoder(), ["ward"]), ("passthrough", ["income", "age"]))
    for y, has_accuracy in [(table["accept"], True), (table["accept"] == "yes", False)]:
        joblib.dump(make_pipeline(steps, LogisticRegression()).fit(X, y), path)
        status, text, _ = evoxai("explain", loans, "--model", path, "--method", "list")
        assert (status, "Black box accuracy" in text) == (0, has_accuracy)
        assert figure(text, "Fidelity") > 85
    X.to_csv(loans, index=False)
    joblib.dump(LinearRegression().fit(X[["age", "income"]], table["price"]), path)
    _, text, _ = evoxai("explain", loans, "--model", path)
    assert "no target" in text
    assert figure(text, "Fidelity") > 0.95


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target price --method list", "threshold"),
        ("--target price --balanced", "needs classes"),
        ("--monotone income=1", "'list' or 'scorecard'"),
        ("--monotone income=1 --direct --method mdt", "'list' or 'scorecard'"),
        ("--monotone income", "COLUMN=1"),
        ("--exclude height", "no column 'height'"),
        ("--target ward --threshold 0.1", "two classes"),
        ("--direct --threshold 0.1", "column of numbers"),
        ("--model {data}", "not a model saved by joblib"),
    ],
)
def test_flags_that_cannot_work_are_named(evoxai, loans, flags, cause):
    status, _, errors = evoxai("explain", loans, *flags.format(data=loans).split())
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors


def test_the_headline_warns_of_rules_that_only_look_good():
    X = np.random.default_rng(0).normal(size=(1000, 6))
    y = np.where(X.sum(axis=1) > 2.4, "Yes", "No")
    model = explain(LogisticRegression().fit(X, y), X, surrogate=quick("list"), n_queries=0)
    empty = Scores.measure(model.select(n_conditions=0), X, y)
    assert empty.figures["Accuracy baseline"] == f"{np.mean(y == 'No'):.1%}, by always answering No"
    assert empty.figures["Fidelity on Yes"].startswith("0.0% of")
    for words in ["no better than always answering No", "calls Yes (they catch 0 of", "--balanced"]:
        assert words in " ".join(empty.warnings)

    X, y = plane()
    good = explain(LogisticRegression().fit(X, y), X, surrogate=quick("list"), n_queries=0)
    assert Scores.measure(good, X, y).warnings == []
    with pytest.warns(UserWarning, match="on every row"):
        blind = explain(DummyClassifier().fit(X, y), X)
    assert "no more accurate than always" in Scores.measure(blind, X, y).warnings[-1]
