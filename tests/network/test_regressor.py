import pickle
import random

import numpy as np
import pandas as pd
import pytest
from helpers import patients
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.utils.estimator_checks import parametrize_with_checks

from evoxai import EvolvedNetworkRegressor, SurrogateRegressor, load, save


def quick_regressor(**settings):
    return EvolvedNetworkRegressor(population_size=6, generations=2, random_state=0, **settings)


def costs(seed=0):
    X, _ = patients(seed=seed)
    return X, X["age"] * (1 + (X["ward"] == "east")) + 30 * X["TSH"].isna()


@parametrize_with_checks([quick_regressor()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_accuracy_floor_of_the_defaults():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    model = EvolvedNetworkRegressor(random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.92  # The noise leaves 0.96.


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e12, 0), (1, 1e12)])
def test_mixed_tables_are_learnt_in_any_units(scale, offset):
    (X, y), (X_test, y_test) = costs(), costs(seed=1)
    model = quick_regressor().fit(X, y * scale + offset)
    assert model.score(X_test, y_test * scale + offset) > 0.98


def test_outliers_and_cauchy_noise_do_not_steer():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 3))
    truth = X[:, 0] + abs(X[:, 1])
    y = np.where(rng.random(800) < 0.02, 1e9, truth + 0.1 * rng.standard_cauchy(800))
    assert EvolvedNetworkRegressor(loss="huber", random_state=0).fit(X, y).score(X, truth) > 0.9


@pytest.mark.parametrize("loss", ["huber", "poisson"])
def test_a_long_tail_is_followed_at_both_ends(loss):
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y = np.exp(1.5 * X.sum(axis=1))
    model = EvolvedNetworkRegressor(loss=loss, random_state=0).fit(X[:1000], y[:1000])
    assert np.median(abs(model.predict(X[1000:]) / y[1000:] - 1)) < 0.15
    assert y[:1000].min() <= model.predict(X).min() <= model.predict(X).max() <= y[:1000].max()


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_the_mean_of_a_skewed_cost_is_predicted(loss):
    rng = np.random.default_rng(0)
    X = rng.random((400, 3))
    y = 200 + 200 * X[:, 0] + np.where(rng.random(400) < 0.04, rng.lognormal(9, 0.5, 400), 0)
    model = EvolvedNetworkRegressor(loss=loss, random_state=0).fit(X, y)
    assert y.mean() > 2 * np.median(y)
    for network in (model.network_, model.front_[0]):
        assert network.predict(X).mean() == pytest.approx(y.mean(), rel=0.03)


def test_poisson_refuses_a_negative_target():
    with pytest.raises(ValueError, match="at least 0, but one is -2"):
        quick_regressor(loss="poisson").fit([[0], [1], [2]], [1, -2, 3])


@pytest.mark.parametrize(("seed", "n_rare"), [(0, 2), (1, 3), (2, 4)])
def test_a_rare_category_with_a_large_effect_is_kept(seed, n_rare):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=400), "site": rng.integers(40, size=400).astype(str)})
    X.loc[: n_rare - 1, "site"] = "offshore"
    y = 10 * X["x"] + 100 * (X["site"] == "offshore") + rng.normal(0, 2, 400)
    model = EvolvedNetworkRegressor(random_state=0).fit(X, y)
    effects = model.predict(X[:n_rare]) - model.predict(X[:n_rare].assign(site="0"))
    assert effects.mean() == pytest.approx(100, abs=10)


def test_a_constant_target_and_constant_columns():
    X, _ = patients(50)
    assert set(quick_regressor().fit(X, np.full(50, 2.5)).predict(X)) == {2.5}
    flat = quick_regressor().fit(np.ones((50, 2)), np.arange(50.0))
    assert flat.predict(np.ones((1, 2))) == pytest.approx(24.5, abs=0.5)


def test_threads_do_not_change_the_model():
    X, y = costs()
    one, two = (quick_regressor(n_jobs=n).fit(X, y).predict(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_global_random_state_is_left_alone():
    before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
    quick_regressor().set_params(random_state=None).fit(*costs())
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("setting", "value"),
    [("training", "adam"), ("generations", 0), ("size_penalty", -1), ("loss", "cross_entropy")],
)
def test_an_impossible_setting_is_named(setting, value):
    with pytest.raises(ValueError, match=setting):
        quick_regressor().set_params(**{setting: value}).fit(*costs())


def test_sample_weights_pull_the_prediction():
    model = quick_regressor().fit(np.ones((40, 1)), [0.0, 1.0] * 20, sample_weight=[0.5, 1.5] * 20)
    assert model.predict([[1]]) == pytest.approx(0.75, abs=0.05)


@pytest.mark.parametrize("max_time", [1e-9, 0.3])
def test_max_time_keeps_a_trained_model(max_time):
    model = quick_regressor(max_time=max_time).set_params(generations=10**6).fit(*costs())
    assert model.stop_reason_ == "max_time"
    assert model.score(*costs(seed=1)) > 0.8


def test_a_loaded_regressor_is_the_saved_one(tmp_path):
    X, y = costs()
    model = quick_regressor().fit(X, y)
    save(model, tmp_path / "a.json")
    loaded = load(tmp_path / "a.json")
    assert vars(loaded).keys() == vars(model).keys()
    assert repr(loaded.front_) == repr(model.front_)
    for other in (loaded, clone(loaded).fit(X, y)):
        np.testing.assert_array_equal(other.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.front_[0].predict(X), model.front_[0].predict(X))


def explain_case(request, name):
    X = pd.read_csv(request.config.rootpath / "tests/fixtures/cases" / name)
    y = X.pop(X.columns[-1])
    return X, y, SurrogateRegressor(random_state=0).fit(X, y)


def test_rules_on_the_default_network_predict_the_mean_of_a_skewed_cost(request):
    X, y, model = explain_case(request, "skewed_cost.csv")
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.05)


def test_rules_on_the_default_network_name_a_rare_category(request):
    X, y, model = explain_case(request, "rare_effect.csv")
    assert "site is offshore" in str(model.rules_)
    assert model.score(X, y) > 0.95
