"""Fitting one model to another's answers."""

from evoxai.surrogate._disagreement import Disagreement
from evoxai.surrogate._estimator import SurrogateClassifier
from evoxai.surrogate._explain import explain
from evoxai.surrogate._regressor import SurrogateRegressor
from evoxai.surrogate._stability import Stability

__all__ = ["Disagreement", "Stability", "SurrogateClassifier", "SurrogateRegressor", "explain"]
