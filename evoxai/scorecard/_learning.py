"""From a training set to a card of each size."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai._learning import READING_SHARE, chance_gains, column_relevance, scaled_penalty
from evoxai._tables import TrainingSet
from evoxai.rules import Scorecard
from evoxai.scorecard._buffers import CardRows
from evoxai.scorecard._choice import LOSS_PER_ERROR, choose, cost_of
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._finishing import finish
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._rounding import Rounder
from evoxai.scorecard._search import CardSearch, CardSearchSettings
from evoxai.scorecard._targets import target_of
from evoxai.scorecard._variables import MAX_BINS, BinnedVariable, make_variable

_SEARCH_ROWS = 4_096  # enough to rank conditions, even for a noisy model
_MAX_FINAL_ROWS = 32_768  # More would move a finalist's knot by less than rounding it does.
_MAX_COLUMNS = 200  # Of more, the search sees those that tell most on their own.
_ROWS_PER_STEP = 40  # Finer thresholds only fit noise, and are less round.
_LEAST_STEPS = 12
# The prior precision of a rule's log-odds. Observed labels need shrinking, whereas for a model's
# answers it is enough to keep the points of a sure rule finite.
_NOISY_PRIOR = 0.5
_EXACT_PRIOR = 0.05
_STEEPNESS = 1.5  # in log-likelihood, against ramps that noisy targets make narrow
_LEAST_PENALTY = 1e-4  # Tolerances are shares of the penalty, so the search needs some.


@dataclass(frozen=True)
class CardSettings:
    """An estimator's settings. ``directions`` gives 1 or -1 by the position of a column."""

    max_rules: int
    max_conditions: int
    max_total_conditions: int | None
    steps: bool
    size_penalty: float
    directions: Mapping[int, int]
    population_size: int
    generations: int


def learn_cards(
    data: TrainingSet, settings: CardSettings, rng: np.random.Generator, control: SearchControl
) -> tuple[Scorecard, list[Scorecard], pd.DataFrame]:
    """Return the best value for its size, the best card of each size, and the GA's history."""
    final = data.sample(_MAX_FINAL_ROWS, rng)
    target = target_of(final)
    sample = target.focus(final, _SEARCH_ROWS, rng)
    variables = _make_variables(sample, settings, control)
    rows = target.rows(sample, variables, range(len(variables)))
    problem = _make_problem(variables, rows, data)
    empty = problem.tune(Draft(np.zeros(len(rows.targets))), n_steps=30, least_gain=1e-9)

    penalty = _penalty_in_loss(settings.size_penalty, data, empty)
    if settings.size_penalty:
        problem = replace(problem, list_penalties=_list_penalties(variables, data, penalty, empty))
    drafts = [empty]
    history = pd.DataFrame()
    if variables:
        search = CardSearchSettings(
            settings.max_rules,
            settings.max_conditions,
            settings.max_total_conditions or np.inf,
            penalty,
            settings.population_size,
            settings.generations,
        )
        drafts, history = CardSearch(problem, search, rng, control).run(empty)

    if control.should_stop():  # There is no time to confirm on more rows, or for a whole front.
        best = min(drafts, key=lambda draft: draft.loss + penalty * draft.size)
        drafts = list(dict.fromkeys([empty, best]))
        final = sample
    used = {condition.variable for draft in drafts for condition in draft.conditions}
    problem = replace(problem, rows=target.rows(final, variables, used))
    rounder = Rounder(problem, final, target, penalty)
    losses = dict(control.map(partial(finish, rounder=rounder), drafts))
    costs = losses
    if settings.size_penalty:
        costs = {card: cost_of(card, loss, data, penalty) for card, loss in losses.items()}
    return choose(losses, costs, final), list(losses), history


def _make_variables(
    data: TrainingSet, settings: CardSettings, control: SearchControl
) -> list[BinnedVariable]:
    n_steps = 0
    if settings.steps:
        n_steps = int(np.clip(data.sample_size / _ROWS_PER_STEP, _LEAST_STEPS, MAX_BINS))
    columns = np.arange(len(data.values))
    if len(columns) > _MAX_COLUMNS:
        columns = np.argsort(-column_relevance(data), kind="stable")[:_MAX_COLUMNS]
    variables: list[BinnedVariable] = []
    for at in columns.tolist():
        if variables and control.should_stop():
            break
        direction = settings.directions.get(at, 0)
        is_category = data.schema.columns[at].categories is not None and not direction
        variable = make_variable(at, data.values[at], is_category, n_steps, direction)
        if not variable.is_constant:
            variables.append(variable)
    return variables


def _make_problem(variables: list[BinnedVariable], rows: CardRows, data: TrainingSet) -> Problem:
    """Shrink the points and widen the ramps as far as the noise in the target calls for."""
    per_row = 1 / min(data.sample_size, _MAX_FINAL_ROWS)
    if data.is_imitation:
        return Problem(variables, rows, _EXACT_PRIOR * per_row)
    prior = _NOISY_PRIOR if data.task.is_classification else _EXACT_PRIOR
    return Problem(variables, rows, prior * per_row, _STEEPNESS * per_row, data.task.is_regression)


def _penalty_in_loss(size_penalty: float, data: TrainingSet, empty: Draft) -> float:
    """Convert from fidelity, which for a number is the share of the empty card's loss removed."""
    penalty = max(scaled_penalty(size_penalty, data), _LEAST_PENALTY)
    if data.task.is_classification:
        return LOSS_PER_ERROR * penalty
    return max(empty.loss, 1e-9) * penalty


def _list_penalties(
    variables: list[BinnedVariable], data: TrainingSet, penalty: float, empty: Draft
) -> dict[int, Floats]:
    """Return what a list of 0, 1, 2, ... of each variable's categories costs beyond a condition."""
    variance = 1 if data.task.is_classification else 2 * empty.loss
    penalties = {}
    for at, variable in enumerate(variables):
        if not variable.is_category:
            continue
        listed = np.arange(variable.n_bins)
        named = np.minimum(listed, listed[::-1])  # A long list is printed as "none of" the others.
        n_categories = len(data.schema.columns[variable.column].categories or ())
        # Where agreement gains some amount by chance, a smooth loss gains under twice its square.
        chance = 2 * variance * chance_gains(n_categories, data)[named] ** 2
        penalties[at] = chance + penalty * READING_SHARE * np.maximum(named - 1, 0)
    return penalties
