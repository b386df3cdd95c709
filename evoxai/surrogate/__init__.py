"""Fitting one model to another's answers."""

from evoxai.surrogate._base import Surrogate as Surrogate
from evoxai.surrogate._black_box import Oracle as Oracle
from evoxai.surrogate._black_box import check_black_box as check_black_box
from evoxai.surrogate._black_box import freeze as freeze
from evoxai.surrogate._disagreement import Disagreement
from evoxai.surrogate._estimator import SurrogateClassifier
from evoxai.surrogate._explain import explain
from evoxai.surrogate._explain import make_learner as make_learner
from evoxai.surrogate._explain import refuse_for_numbers as refuse_for_numbers
from evoxai.surrogate._regressor import SurrogateRegressor
from evoxai.surrogate._stability import Stability
from evoxai.surrogate._stability import find_stability as find_stability

__all__ = ["Disagreement", "Stability", "SurrogateClassifier", "SurrogateRegressor", "explain"]
