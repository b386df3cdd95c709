"""Fitting one model to another's answers."""

from evoxai.surrogate._base import Surrogate as Surrogate
from evoxai.surrogate._black_box import Oracle as Oracle
from evoxai.surrogate._black_box import check_black_box as check_black_box
from evoxai.surrogate._black_box import freeze as freeze
from evoxai.surrogate._black_box import owner_of as owner_of
from evoxai.surrogate._disagreement import Disagreement
from evoxai.surrogate._estimator import SurrogateClassifier
from evoxai.surrogate._event import Event as Event
from evoxai.surrogate._event import reversed_signs as reversed_signs
from evoxai.surrogate._explain import explain
from evoxai.surrogate._explain import refuse_for_numbers as refuse_for_numbers
from evoxai.surrogate._explain import usual_threshold as usual_threshold
from evoxai.surrogate._explain import wish_for_classes as wish_for_classes
from evoxai.surrogate._learners import check_monotone as check_monotone
from evoxai.surrogate._libraries import trained_inputs as trained_inputs
from evoxai.surrogate._outputs import Answers as Answers
from evoxai.surrogate._parts import clone_model as clone_model
from evoxai.surrogate._queries import check_n_queries as check_n_queries
from evoxai.surrogate._queries import make_queries
from evoxai.surrogate._regressor import SurrogateRegressor
from evoxai.surrogate._skill import measure_skill as measure_skill
from evoxai.surrogate._stability import Stability
from evoxai.surrogate._stability import find_stability as find_stability
from evoxai.surrogate._transfer_set import TransferSet as TransferSet
from evoxai.surrogate._transfer_set import ask_black_box as ask_black_box
from evoxai.surrogate._tree import TreeRuleClassifier as TreeRuleClassifier
from evoxai.surrogate._tree import TreeRuleRegressor as TreeRuleRegressor

__all__ = [
    "Disagreement",
    "Stability",
    "SurrogateClassifier",
    "SurrogateRegressor",
    "explain",
    "make_queries",
]
