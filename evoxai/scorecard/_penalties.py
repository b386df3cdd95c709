"""What a card pays for its size and its boldness, in units of the loss."""

from dataclasses import replace

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning import READING_SHARE, chance_gains, least_support, scaled_penalty
from evoxai._tables import TrainingSet
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._settings import CardSettings
from evoxai.scorecard._variables import BinnedVariable

LOSS_PER_ERROR = 2  # A good card's cross-entropy is about twice its share of wrong answers.
# The prior precision of a rule's log-odds. Observed labels need shrinking, whereas for a model's
# answers it is enough to keep the points of a sure rule finite.
_NOISY_PRIOR = 0.5
_EXACT_PRIOR = 0.05
_STEEPNESS = 1.5  # in log-likelihood, against ramps that noisy targets make narrow
_LEAST_PENALTY = 1e-4  # Tolerances are shares of the penalty, so the search needs some.
_CLASS_SHARE = 0.2  # of a condition, for each class after the first that a rule names
_THIN_RULE = 5  # in conditions; a large effect on a few rows can pay that, and chance cannot
_FORBIDDING = 1e3  # more than any rule gains
_CHANCE_GAIN = 3  # The best condition on a column of noise gains about this much log-likelihood.


def regularised(problem: Problem, data: TrainingSet, n_rows: float) -> Problem:
    """Shrink the points and widen the ramps as far as the noise in so many rows calls for."""
    if data.is_imitation:
        return replace(problem, ridge=_EXACT_PRIOR / n_rows)
    prior = _NOISY_PRIOR if data.task.is_classification else _EXACT_PRIOR
    return replace(
        problem,
        ridge=prior / n_rows,
        steepness_penalty=_STEEPNESS / n_rows,
        is_loss_a_variance=data.task.is_regression,
    )


def condition_penalty(size_penalty: float, data: TrainingSet, empty: Draft) -> float:
    """Convert from fidelity, which for a number is the share of the empty card's loss removed."""
    penalty = max(scaled_penalty(size_penalty, data), _LEAST_PENALTY)
    if data.task.is_classification:
        return LOSS_PER_ERROR * penalty
    return max(empty.loss, 1e-9) * penalty


def chance_gain(data: TrainingSet) -> float:
    """Return the log-likelihood per row that a condition gains by chance. Answers hold no noise."""
    if data.is_imitation:
        return 0.0
    return float(_CHANCE_GAIN + np.log(len(data.values))) / data.sample_size


def with_size_penalties(
    problem: Problem, settings: CardSettings, data: TrainingSet, penalty: float, empty: Draft
) -> Problem:
    """Charge for lists of categories, further classes and thin rules."""
    usual_penalty = condition_penalty(settings.size_penalty, data, empty)
    if settings.min_support is None:
        thin_penalty = _THIN_RULE * usual_penalty
        support_margin = 0.0
    else:  # A stated support holds for the plain reading too.
        thin_penalty = _FORBIDDING
        support_margin = 0.499
    problem = replace(
        problem,
        class_penalty=min(_CLASS_SHARE * usual_penalty, penalty),
        least_support=float(least_support(settings.min_support, data).min()),
        thin_penalty=thin_penalty,
        support_margin=support_margin,
    )
    if not settings.size_penalty:
        return problem
    variance = 1 if data.task.is_classification else 2 * empty.loss
    lists = {
        at: _list_penalties(variable, data, penalty, variance)
        for at, variable in enumerate(problem.variables)
        if variable.is_category
    }
    return replace(problem, list_penalties=lists)


def _list_penalties(
    variable: BinnedVariable, data: TrainingSet, penalty: float, variance: float
) -> Floats:
    """Return what a list of 0, 1, 2, ... of a variable's categories costs beyond a condition."""
    listed = np.arange(variable.n_bins)
    named = np.minimum(listed, listed[::-1])  # A long list is printed as "none of" the others.
    n_categories = len(data.schema.columns[variable.column].categories or ())
    # Where agreement gains some amount by chance, a smooth loss gains under twice its square.
    chance = 2 * variance * chance_gains(n_categories, data)[named] ** 2
    return chance + penalty * READING_SHARE * np.maximum(named - 1, 0)
