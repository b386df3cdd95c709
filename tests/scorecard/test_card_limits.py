"""What a card must find, what it must not, and the rules that a user gives it."""

import numpy as np
import pandas as pd
import pytest
from helpers import patients, plane
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from evoxai import ScorecardClassifier, ScorecardRegressor, explain, load, save
from evoxai.rules import parse

QUICK = {"population_size": 3, "generations": 2, "random_state": 0}


def table(n_rows=600, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, 3)), columns=[*"abc"])


def points_by_premise(card):
    frame = card.to_frame()
    return dict(zip(frame["conditions"], frame["points"], strict=True))


def test_two_conditions_tell_six_classes_apart():
    angles = np.arange(6) * np.pi / 3
    X = table(1000)
    y = softmax(4 * X[["a", "b"]].to_numpy() @ [np.cos(angles), np.sin(angles)], axis=1).argmax(1)
    model = ScorecardClassifier(max_total_conditions=2, **QUICK).fit(X, y)
    assert (model.rules_.n_rules, model.rules_.n_conditions) == (2, 2)
    assert model.score(X, y) > 0.9
    np.testing.assert_array_equal(parse(str(model.rules_)).predict(X), model.predict(X))
    assert model.n_evaluations_ > 10


def test_a_stated_size_keeps_the_black_boxs_probabilities():
    X = table()
    box = LogisticRegression().fit(X, X["a"] - X["b"] + table(seed=1)["a"] > 0)
    learner = ScorecardClassifier(max_total_conditions=3, **QUICK)
    model = explain(box, X, surrogate=learner, n_queries=2000, random_state=0)
    assert model.fidelity(table(seed=2)) > 0.98
    assert np.abs(model.predict_proba(X) - box.predict_proba(X)).mean() < 0.02


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("settings", [{}, {"steps": True}, {"max_total_conditions": 4}])
def test_an_exclusive_or_is_found(settings, seed):
    X = np.random.default_rng(seed).random((2000, 6))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    model = ScorecardClassifier(population_size=2, generations=1, random_state=0, **settings)
    assert model.fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize("steps", [False, True])
def test_no_cut_lies_on_a_value(steps):
    x = np.float32([0.1, 0.2, 0.3, 0.4, 0.5] * 40)[:, None]
    model = ScorecardClassifier(steps=steps, **QUICK).fit(x, x[:, 0] >= 0.35)
    through_a_file = x.astype(str).astype(float)
    np.testing.assert_allclose(model.predict_proba(through_a_file), model.predict_proba(x), 1e-4)
    assert model.score(x, x[:, 0] >= 0.35) == 1


def test_the_mean_prediction_of_a_skewed_cost_is_its_mean():
    X = table(400)
    cost = 300 + 50 * X["a"] + np.where(np.arange(400) % 50 == 0, 20_000, 0)
    model = ScorecardRegressor(**QUICK).fit(X, cost)
    assert model.predict(X).mean() == pytest.approx(cost.mean(), rel=0.03)


def test_by_default_a_few_rows_earn_a_rule_only_with_a_large_effect():
    X = table(400).assign(site=np.where(np.arange(400) < 4, "offshore", "inland"))
    is_rare = X["site"] == "offshore"

    def has_rule(effect, **settings):
        model = ScorecardRegressor(max_conditions=1, **settings, **QUICK)
        return "site" in model.fit(X, 10 * X["a"] + effect * is_rare).rules_.columns

    assert has_rule(100)
    assert not has_rule(15)
    assert has_rule(15, min_support=0)
    assert not has_rule(100, min_support=5)


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("n_rows", [600, 6000])
def test_min_support_holds_on_the_whole_front(n_rows, steps):
    X = table(n_rows)
    y = np.exp(X["a"]) + 5 * (X["b"] > 1.5) + X["c"] * (X["a"] > 1)
    model = ScorecardRegressor(min_support=0.15, steps=steps, **QUICK).fit(X, y)
    assert model.score(X, y) > 0.4
    for card in [model.rules_, *model.front_]:
        assert ((card.strengths(card.read(X)) >= 0.5).mean(axis=1) >= 0.15).all()


@pytest.mark.parametrize(("outcome", "sign"), [("bad", -1), ("good", 1)])
def test_a_kept_rule_stays_on_the_whole_front_with_fitted_points(outcome, sign, tmp_path):
    X = table()
    y = np.where(X["a"] + sign * 2 * (X["b"] > 1.234) > 0, "good", "bad")
    keep = f"IF b > 1.234 THEN {outcome}"
    model = ScorecardClassifier(keep=keep, max_total_conditions=3, **QUICK).fit(X, y)
    assert model.score(X, y) > 0.97
    for card in [model.rules_, *model.front_]:
        assert sign * points_by_premise(card)["b > 1.234"] > 0
        assert card.n_conditions <= 3
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json").keep == keep


def test_a_kept_card_gets_new_points(tmp_path):
    X = table()
    keep = parse("Start with 0.\na > 0.3 AND b is high (from -1 to 1)   up to +1")
    y = 40 * (X["a"] > 0.3) * ((X["b"] + 1) / 2).clip(0, 1) + 10 * (X["c"] > 0)
    model = ScorecardRegressor(keep=keep, **QUICK).fit(X, y)
    assert points_by_premise(model.rules_)["a > 0.3 AND b is high (from -1 to 1)"] == 40
    assert model.rules_.n_rules == 2
    save(model, tmp_path / "model.json")
    assert str(load(tmp_path / "model.json").keep) == str(keep)


def test_a_kept_rule_that_the_rows_contradict_gets_no_points_and_a_warning():
    X = table()
    with pytest.warns(UserWarning, match="0 points.*a > 0"):
        model = ScorecardClassifier(keep="IF a > 0 THEN False", **QUICK).fit(X, X["a"] > 0.2)
    assert points_by_premise(model.rules_)["a > 0"] == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("steps", [False, True])
def test_a_start_survives_where_it_is_right(steps):
    X, y = patients()
    first = ScorecardClassifier(steps=steps, **QUICK).fit(X, y)
    again = ScorecardClassifier(steps=steps, start=first.rules_, **QUICK).fit(X, y)
    assert again.score(X, y) >= first.score(X, y) - 0.01


def test_a_start_reaches_what_the_search_alone_does_not():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 12))).add_prefix("x")
    y = 10.0 * ((X["x0"] + X["x1"] + X["x2"]) % 2)
    corners = ["100", "010", "001", "111"]
    lines = [f"x0 = {a} AND x1 = {b} AND x2 = {c}   +1" for a, b, c in corners]
    model = ScorecardRegressor(start="\n".join(["Start with 0.", *lines]), **QUICK)
    assert model.fit(X, y).score(X, y) > 0.99


def test_a_dropped_start_is_named():
    X = table()
    with pytest.warns(UserWarning, match="dropped.*c > 1"):
        ScorecardClassifier(start="IF c > 1 THEN True", **QUICK).fit(X, X["a"] > 0)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keep": "IF x0 > 0 AND x1 > 0 THEN 1", "max_total_conditions": 1}, "keep has 2"),
        ({"keep": "IF x0 > 0 THEN 1\nIF x1 > 0 THEN 1", "max_rules": 1}, "max_rules"),
        ({"keep": "IF x0 > 0 THEN 1", "monotone": {"x0": -1}}, "against monotone"),
        ({"keep": "IF x0 > 0 THEN 7"}, "class 7"),
        ({"keep": "Start with 0.\nx0 > 0  +1"}, "rules for classes"),
        ({"start": "IF x0 > 0 AND x1 > 0 THEN 1", "max_conditions": 1}, "max_conditions"),
        ({"start": 3}, "start must be"),
        ({"min_support": 1.5}, "min_support"),
        ({"max_total_conditions": 0}, "max_total_conditions"),
    ],
)
def test_an_impossible_limit_is_named(settings, cause):
    X, y = plane()
    with pytest.raises(ValueError, match=cause):
        ScorecardClassifier(**settings).fit(np.asarray(X), y)
