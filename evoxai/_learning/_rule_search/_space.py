"""The conditions that a search may build, as arrays for the kernels."""

from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai._learning._category_penalty import chance_gains
from evoxai._learning._rule_search import _lottery
from evoxai._learning._rule_search._genes import n_positions
from evoxai._learning._rule_search._problem import Problem
from evoxai._learning._rule_search._vocabulary import real_cells
from evoxai._learning._variable import Kind, Variable
from evoxai._tables import TrainingSet, count_digits
from evoxai.rules._model import MOST_AT_ONE_END

_BY_RELEVANCE = 0.8
_DRAWS_PER_VARIABLE = 5
_MOST_CHANCE = 0.8  # Now and then the best variable must make way for the second best.
_DIGIT_COST = 0.05  # of a condition: enough to prefer 120 to 119.7, and too little to cost fidelity
_ROUNDING = 1e-9
_MOST_FRAGILE = 255  # With more values, each holds too few rows to matter.
_VARIABLES_PER_FIT = 10

# The fields of `Space.middles`.
LEAST_FOR_HIGH, MEDIAN, MOST_FOR_LOW = range(3)


class Space(NamedTuple):
    """The variables of a search. Arrays but ``draws`` and ``lottery`` have an entry for each."""

    kinds: Integers
    grids: Floats  # where knots may lie, in the units of `Cases.cells`
    sizes: Integers  # how many positions of its grid a gene can take
    costs: Floats  # of the digits of each knot, or the chance gain of a list of each length
    middles: Floats  # where a term must turn true for its name to be honest
    fragile: Floats  # values on which no term may turn true, padded with NaN
    directions: Integers  # 1 or -1 if the answer must rise or fall with the variable, else 0
    draws: Integers  # variables for new conditions; a relevant one appears more often
    chances: Floats  # of being tried when a condition is fitted
    lottery: Integers  # a mutation on each ticket
    may_negate: bool  # whether fixed knots also give `not low` and `not high`
    may_grow: bool  # if not, conditions are only tuned or dropped


def make_space(variables: list[Variable], problem: Problem, relevance: Floats) -> Space:
    """Lay out some variables. ``relevance`` has an entry for each column of the table."""
    data = problem.data
    columns = [variable.column for variable in variables]
    return Space(
        kinds=np.array([variable.kind for variable in variables]),
        grids=_padded([_grid(variable) for variable in variables], 0),
        sizes=np.array([n_positions(variable) for variable in variables]),
        costs=_padded([_costs(variable, data) for variable in variables], 0),
        middles=np.array([_middles(variable, data) for variable in variables]),
        fragile=_padded([_fragile_values(variable, data) for variable in variables], np.nan),
        directions=np.array([variable.direction for variable in variables]),
        draws=_draws(relevance[columns]),
        chances=_chances(relevance[columns]),
        lottery=_choose_lottery(problem),
        may_negate=not problem.vocabulary.is_published,
        may_grow=problem.may_grow,
    )


def _padded(rows: list[Floats], filler: float) -> Floats:
    table = np.full((len(rows), max(map(len, rows)) + 1), float(filler))
    for index, row in enumerate(rows):
        table[index, : len(row)] = row
    return table


def _choose_lottery(problem: Problem) -> Integers:
    if not problem.may_grow:
        return _lottery.WITHOUT_GROWTH
    if problem.vocabulary.is_published:
        return _lottery.BLIND
    return _lottery.GUIDED


def _grid(variable: Variable) -> Floats:
    if variable.is_fuzzy:
        return variable.scale(variable.grid)
    return np.arange(len(variable.grid), dtype=float)


def _fragile_values(variable: Variable, data: TrainingSet) -> Floats:
    """Return a fuzzy variable's decimals that are held in float32, which a file would change."""
    if variable.kind is not Kind.RAMPS:
        return np.empty(0)
    values = np.unique(real_cells(data, variable.column))
    with np.errstate(over="ignore"):
        is_float32 = values.astype(np.float32) == values
    if len(values) > _MOST_FRAGILE or not is_float32.all():
        return np.empty(0)
    is_exact = values % 2**-8 == 0  # as 2.5 is
    return variable.scale(values[~is_exact])


def _costs(variable: Variable, data: TrainingSet) -> Floats:
    if variable.is_category:
        n_categories = len(data.schema.columns[variable.column].categories or ())
        return chance_gains(n_categories, data)[: len(variable.grid) + 1]
    if variable.kind in (Kind.RAMPS, Kind.CUTS) and len(variable.grid):
        digits = count_digits(variable.grid)
        return _DIGIT_COST * (digits - digits.min())
    return np.zeros(len(variable.grid))


def _middles(variable: Variable, data: TrainingSet) -> Floats:
    """Return the values that `high` must start above, `medium` hold at, and `low` end below."""
    cells = data.values[variable.column]
    is_seen = ~np.isnan(cells) & data.is_real
    if variable.kind is not Kind.RAMPS or not is_seen.any():
        return np.zeros(3)
    shares = [1 - MOST_AT_ONE_END, 0.5, MOST_AT_ONE_END]
    counts = data.real_counts[is_seen]
    quantiles = np.quantile(cells[is_seen], shares, weights=counts, method="inverted_cdf")
    middles = variable.scale(quantiles)
    middles[LEAST_FOR_HIGH] += _ROUNDING
    middles[MOST_FOR_LOW] -= _ROUNDING
    return middles


def _shares(relevance: Floats) -> Floats:
    """Share out the tries: most by relevance, and the rest evenly, so that none is shut out."""
    merit = np.sqrt(np.maximum(relevance, 1e-12))
    return _BY_RELEVANCE * merit / merit.sum() + (1 - _BY_RELEVANCE) / len(merit)


def _draws(relevance: Floats) -> Integers:
    n_draws = np.ceil(_DRAWS_PER_VARIABLE * len(relevance) * _shares(relevance))
    return np.repeat(np.arange(len(relevance)), n_draws.astype(int))


def _chances(relevance: Floats) -> Floats:
    return np.minimum(_VARIABLES_PER_FIT * _shares(relevance), _MOST_CHANCE)
