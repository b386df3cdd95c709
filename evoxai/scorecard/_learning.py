"""From a training set to a card of each size, and the choice among them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai._learning import (
    LARGE_CLASS,
    LEAST_RECALL,
    READING_SHARE,
    chance_gains,
    column_relevance,
    scaled_penalty,
)
from evoxai._tables import TrainingSet
from evoxai.rules import Scorecard
from evoxai.scorecard._draft import Draft
from evoxai.scorecard._finishing import Finisher
from evoxai.scorecard._problem import Problem
from evoxai.scorecard._search import CardSearch, CardSearchSettings
from evoxai.scorecard._targets import Target
from evoxai.scorecard._variables import MAX_BINS, Variable, make_variable

_SEARCH_ROWS = 4_096  # Half as many lost AUC on noisy models. Finalists are tuned on more.
# The precision of a rule's log-odds beforehand. Observed labels need shrinking; with a model's
# answers the same cost 0.25 of fidelity, and it is enough to keep sure rules finite.
_NOISY_PRIOR, _EXACT_PRIOR = 0.5, 0.05
_ROWS_PER_STEP = 40  # Finer thresholds only fit noise, and are less round.
_MAX_COLUMNS = 200  # Of more, the search sees those that tell most on their own.
_STEEPNESS = 1.5  # in log-likelihood, against ramps that noisy targets make narrow
_MAX_FINAL_ROWS = 32_768  # More would move a knot by less than rounding it does.
_LOSS_PER_ERROR = 2  # A good card's cross-entropy is about twice its share of wrong answers.
_CHANCE_GAIN = 3  # The best condition on a column of noise gains about this much log-likelihood.
_LEAST_PRICE = 1e-4  # Tolerances are shares of the price, so the search needs some price.


@dataclass(frozen=True)
class CardSettings:
    """An estimator's settings. ``directions`` gives 1 or -1 by the position of a column."""

    max_rules: int
    max_conditions: int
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
    target = Target.of(final)
    sample = target.focus(final, _SEARCH_ROWS, rng)
    variables = _variables(sample, settings, control)
    rows = target.rows(sample, variables, range(len(variables)))
    prior = _NOISY_PRIOR if data.task.is_classification and not data.is_imitation else _EXACT_PRIOR
    per_row = 1 / min(data.sample_size, _MAX_FINAL_ROWS)
    problem = Problem(
        variables, rows, prior * per_row, _STEEPNESS * per_row * (not data.is_imitation)
    )
    empty = problem.tune(Draft(np.zeros(len(rows.targets))), n_steps=30, least_gain=1e-9)

    # Prices are in fidelity, which for a number is the share of the empty card's loss that is gone.
    exchange = _LOSS_PER_ERROR if data.task.is_classification else max(empty.loss, 1e-9)
    price = exchange * max(scaled_penalty(settings.size_penalty, data), _LEAST_PRICE)
    list_prices = {
        at: _list_prices(
            variable, data, price, 1 if data.task.is_classification else 2 * empty.loss
        )
        for at, variable in enumerate(variables)
        if variable.is_category and settings.size_penalty
    }
    problem = replace(problem, list_prices=list_prices)
    drafts, history = [empty], pd.DataFrame()
    if variables:
        search = CardSearchSettings(
            settings.max_rules,
            settings.max_conditions,
            price,
            settings.population_size,
            settings.generations,
        )
        drafts, history = CardSearch(problem, search, rng, control).run(empty)

    if control.should_stop():  # There is no time to confirm on more rows, or for a whole front.
        best = min(drafts, key=lambda draft: draft.loss + price * draft.size)
        final, drafts = sample, list(dict.fromkeys([empty, best]))
    used = {clause.variable for d in drafts for line in d.lines for clause in line.clauses}
    problem = replace(problem, rows=target.rows(final, variables, used))
    losses = dict(control.map(Finisher(problem, final, target, price).finish, drafts))
    costs = {card: _cost(card, loss, data, price) for card, loss in losses.items()}
    return _choose(losses, costs if settings.size_penalty else losses, final), list(losses), history


def _cost(card: Scorecard, loss: float, data: TrainingSet, price: float) -> float:
    """Add the price of a card's size or, if that is more, what its conditions gain by chance."""
    chance = (_CHANCE_GAIN + np.log(len(data.values))) / data.sample_size * (not data.is_imitation)
    if data.task.is_classification:
        return loss + max(price, chance) * card.n_conditions
    return max(loss + price * card.n_conditions, loss * np.exp(2 * chance * card.n_conditions))


def _variables(data: TrainingSet, settings: CardSettings, control: SearchControl) -> list[Variable]:
    variables: list[Variable] = []
    n_steps = settings.steps * int(np.clip(data.sample_size / _ROWS_PER_STEP, 12, MAX_BINS))
    columns = np.arange(len(data.values))
    if len(columns) > _MAX_COLUMNS:
        columns = np.argsort(-column_relevance(data), kind="stable")[:_MAX_COLUMNS]
    for at in columns.tolist():
        if variables and control.should_stop():
            break
        direction = settings.directions.get(at, 0)
        is_category = data.schema.columns[at].categories is not None and not direction
        if variable := make_variable(at, data.values[at], is_category, n_steps, direction):
            variables.append(variable)
    return variables


def _list_prices(variable: Variable, data: TrainingSet, price: float, variance: float) -> Floats:
    """Return what a test for 0, 1, 2, ... of a variable's bins costs beyond one condition."""
    listed = np.arange(variable.n_bins)
    named = np.minimum(listed, listed[::-1])
    n_categories = len(data.schema.columns[variable.column].categories or ())
    # Where agreement gains some amount by chance, a smooth loss gains under twice its square.
    chance = 2 * variance * chance_gains(n_categories, data)[named] ** 2
    return chance + price * READING_SHARE * np.maximum(named - 1, 0)


def _choose(
    losses: Mapping[Scorecard, float], costs: Mapping[Scorecard, float], data: TrainingSet
) -> Scorecard:
    """Return the best value for its size, among those that give up on no large class."""
    if data.task.is_regression:
        return min(costs, key=costs.__getitem__)
    # Labels may be noise, which a card that is worse value than none at all has only fitted.
    cards = [
        card for card in costs if data.is_imitation or costs[card] <= next(iter(costs.values()))
    ]
    truth, totals = data.classes[data.labels], data.class_totals
    caught = np.array(
        [
            np.bincount(
                data.labels, data.weights * (card.answers(data.values) == truth), len(totals)
            )
            for card in cards
        ]
    )
    counts = np.bincount(data.labels, data.real_counts, len(totals))
    wanted = LEAST_RECALL * caught.max(axis=0) * (counts >= LARGE_CLASS * counts.sum())
    values = np.array([costs[card] for card in cards])
    if data.is_imitation:  # A model's answers are exact, so agreement with them can have a say.
        errors = 1 - caught.sum(axis=1) / totals.sum()
        values += (_LOSS_PER_ERROR * errors - [losses[card] for card in cards]) / 2
    return cards[np.lexsort([values, (caught < wanted).sum(axis=1)])[0]]
