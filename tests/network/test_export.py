import numpy as np
import pytest
from helpers import patients, quick

from evoxai import EvolvedNetworkRegressor
from evoxai._tables._features import FeatureMap
from evoxai._tables._training import TrainingSet
from evoxai.network._network import ACTIVATIONS, Network, WiredNeuron

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The rows stray on purpose.
AWKWARD_NAME = 'a"ge\'\n{0}"""'


def table(seed):
    X, y = patients(seed=seed)
    if seed:
        X = X.astype({"age": float})
        X.loc[:5, "ward"], X.loc[6:9, "ward"] = "north", None
        X.loc[10:13, "age"] = [np.nan, 1e30, -1e30, 200]
    return X.rename(columns={"age": AWKWARD_NAME}), y


def exported(network, function, X):
    namespace = {}
    exec(network.to_python(), namespace)
    return [namespace[function](row) for row in X.to_dict("records")]


@pytest.mark.parametrize("is_binary", [False, True])
def test_exported_classifiers_give_the_same_probabilities(is_binary):
    (X, y), (X_new, _) = table(0), table(1)
    for network in quick("network").fit(X, y == "urgent" if is_binary else y).front_:
        assert exported(network, "predict", X_new) == network.predict(X_new).tolist()
        shares = [list(row.values()) for row in exported(network, "predict_proba", X_new)]
        np.testing.assert_allclose(shares, network.predict_proba(X_new), atol=1e-12)


def test_an_exported_regressor_gives_the_same_numbers():
    (X, _), (X_new, _) = table(0), table(1)
    y = X[AWKWARD_NAME] ** 2 * (1 + X["smoker"])
    network = EvolvedNetworkRegressor(generations=2, random_state=0).fit(X, y).network_
    np.testing.assert_allclose(exported(network, "predict", X_new), network.predict(X_new))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_and_kind_of_input_is_exported(activation):
    (X, y), (X_new, _) = table(0), table(1)
    data = TrainingSet.build(X, y == "urgent")
    inputs = FeatureMap.fit(data, "standard")
    hidden = WiredNeuron(activation, tuple(range(1 + len(inputs))))
    neurons = hidden, WiredNeuron("out", (1 + len(inputs),))
    weights = np.random.default_rng(0).normal(size=len(inputs) + 2)
    network = Network(data.classes, data.schema, inputs, neurons, weights)
    shares = [row[True] for row in exported(network, "predict_proba", X_new)]
    np.testing.assert_allclose(shares, network.predict_proba(X_new)[:, 1])
