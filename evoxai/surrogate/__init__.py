"""Fitting one model to another's answers."""

from evoxai.surrogate._estimator import SurrogateClassifier
from evoxai.surrogate._explain import explain

__all__ = ["SurrogateClassifier", "explain"]
