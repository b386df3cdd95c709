"""Small neural networks, designed by a genetic program and trained by a GA."""

from evoxai.network._activations import ACTIVATIONS as ACTIVATIONS
from evoxai.network._estimator import NetworkEstimator as NetworkEstimator
from evoxai.network._estimators import EvolvedNetworkClassifier, EvolvedNetworkRegressor
from evoxai.network._front import NetworkFront
from evoxai.network._network import Network

__all__ = ["EvolvedNetworkClassifier", "EvolvedNetworkRegressor", "Network", "NetworkFront"]
