"""From a training set to a card of each size."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._learning import aimed_size_penalty, column_relevance
from evoxai._tables import TrainingSet
from evoxai.rules import Scorecard
from evoxai.rules._model import size
from evoxai.scorecard._choice import choose, cost_of
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._finishing import Finisher
from evoxai.scorecard._given import with_start
from evoxai.scorecard._penalties import condition_penalty, regularised, with_size_penalties
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._rounding import Rounder
from evoxai.scorecard._search import CardSearch, CardSearchSettings
from evoxai.scorecard._settings import CardSettings
from evoxai.scorecard._targets import target_of
from evoxai.scorecard._variables import MAX_BINS, BinnedVariable, make_variable

_SEARCH_ROWS = 4_096  # enough to rank conditions, even for a noisy model
_MAX_FINAL_ROWS = 32_768  # More would move a finalist's knot by less than rounding it does.
_MAX_COLUMNS = 200  # Of more, the search sees those that tell most on their own.
_ROWS_PER_STEP = 40  # Finer thresholds only fit noise, and are less round.
_LEAST_STEPS = 12


class LearntCards(NamedTuple):
    """The best value for its size, the best card of each size, and the GA's record."""

    best: Scorecard
    by_size: list[Scorecard]
    history: pd.DataFrame
    n_evaluations: int


def learn_cards(
    data: TrainingSet, settings: CardSettings, rng: np.random.Generator, control: SearchControl
) -> LearntCards:
    """Search on a sample of the rows, then tune, round and choose on more."""
    final = data.sample(_MAX_FINAL_ROWS, rng)
    target = target_of(final)
    sample = target.focus(final, _SEARCH_ROWS, rng)
    variables = _make_variables(sample, settings, control)
    rows = target.rows(sample, variables, range(len(variables)), settings.keep)
    kept_signs = tuple(sign for rule in settings.keep for sign in rule.signs)
    problem = Problem(variables, rows, kept_signs=kept_signs)
    problem = regularised(problem, data, min(data.sample_size, _MAX_FINAL_ROWS))
    kept_rules = tuple(rule.as_draft() for rule in settings.keep)
    empty = Draft(np.zeros(len(rows.targets)), kept_rules)
    empty = problem.tune(empty, n_steps=30, least_gain=1e-9)

    size_penalty = aimed_size_penalty(settings.size_penalty, settings.max_total_conditions)
    penalty = condition_penalty(size_penalty, data, empty)
    problem = with_size_penalties(problem, settings, data, penalty, empty)
    drafts = [empty]
    history = pd.DataFrame()
    n_evaluations = 1
    if variables:
        usual_penalty = condition_penalty(settings.size_penalty, data, empty)
        search = CardSearch(
            problem, _search_settings(settings, penalty, usual_penalty), rng, control
        )
        start = with_start(empty, settings.start, problem, sample) if settings.start else empty
        drafts, history = search.run(empty, start)
        n_evaluations += search.n_evaluations

    best = min(drafts, key=lambda draft: draft.loss + penalty * draft.size)
    if control.should_stop():  # There is no time to confirm on more rows, or for a whole front.
        drafts = list(dict.fromkeys([empty, best]))
        final = sample
    used = {condition.variable for draft in drafts for condition in draft.conditions}
    problem = replace(problem, rows=target.rows(final, variables, used, settings.keep))
    finisher = Finisher(Rounder(problem, final, target, penalty), settings)
    finished = control.map(finisher.finish, drafts)
    losses = dict(finished)
    if settings.max_total_conditions and data.is_imitation and not control.should_stop():
        # It shares its twin's loss, so the choice between the two goes by their agreement.
        _, loss = finished[drafts.index(best)]
        twin = finisher.finish_for_answers(best)
        if twin is not None:
            losses[twin] = loss
    costs = losses
    if settings.size_penalty:
        costs = {card: cost_of(card, loss, data, penalty) for card, loss in losses.items()}
    return LearntCards(choose(losses, costs, final), list(losses), history, n_evaluations)


def _search_settings(
    settings: CardSettings, penalty: float, usual_penalty: float
) -> CardSearchSettings:
    max_size = None
    if settings.max_total_conditions is not None:
        max_size = settings.max_total_conditions - size(settings.keep)
    return CardSearchSettings(
        max_rules=settings.max_rules,
        max_conditions=settings.max_conditions,
        max_size=max_size,
        penalty=penalty,
        clear_gain=usual_penalty,
        population_size=settings.population_size,
        generations=settings.generations,
    )


def _make_variables(
    data: TrainingSet, settings: CardSettings, control: SearchControl
) -> list[BinnedVariable]:
    n_steps = 0
    if settings.steps:
        n_steps = int(np.clip(data.sample_size / _ROWS_PER_STEP, _LEAST_STEPS, MAX_BINS))
    variables: list[BinnedVariable] = []
    for at in _searched_columns(data, settings):
        if variables and control.should_stop():
            break
        direction = settings.directions.get(at, 0)
        is_category = data.schema.columns[at].categories is not None and not direction
        variable = make_variable(at, data.values[at], is_category, n_steps, direction)
        if not variable.is_constant:
            variables.append(variable)
    return variables


def _searched_columns(data: TrainingSet, settings: CardSettings) -> list[int]:
    if len(data.values) <= _MAX_COLUMNS:
        return list(range(len(data.values)))
    columns = np.argsort(-column_relevance(data), kind="stable")[:_MAX_COLUMNS].tolist()
    for rule in settings.start:
        columns += [condition.column for condition in rule.conditions]
    return list(dict.fromkeys(columns))
