"""Fitting one model to another's answers."""

from evoxai.surrogate._estimator import SurrogateClassifier
from evoxai.surrogate._explain import explain
from evoxai.surrogate._regressor import SurrogateRegressor

__all__ = ["SurrogateClassifier", "SurrogateRegressor", "explain"]
