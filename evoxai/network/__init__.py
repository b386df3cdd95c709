"""Small neural networks, designed by a genetic program and trained by a GA."""

from evoxai.network._estimator import EvolvedNetworkClassifier
from evoxai.network._network import Network

__all__ = ["EvolvedNetworkClassifier", "Network"]
