"""The conditions that a search may build, as arrays for the kernels."""

from typing import NamedTuple

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai._learning._category_penalty import chance_gains
from evoxai._learning._rule_search._genes import n_positions
from evoxai._learning._variable import Kind, Variable
from evoxai._tables import TrainingSet, count_digits
from evoxai.rules._model import MOST_AT_ONE_END

_DRAWS_BY_RELEVANCE = 4  # for each variable's own draw, so that none is shut out
_DIGIT_COST = 0.05  # of a condition: enough to prefer 120 to 119.7, and too little to cost fidelity
_ROUNDING = 1e-9

# The fields of `Space.middles`.
LEAST_FOR_HIGH, MEDIAN, MOST_FOR_LOW = range(3)


class Space(NamedTuple):
    """The variables of a search. Each array but ``draws`` has an entry or a row for each."""

    kinds: Integers
    grids: Floats  # where knots may lie, in the units of `kernel_units`
    sizes: Integers  # how many positions of its grid a gene can take
    costs: Floats  # of the digits of each knot, or the chance gain of a list of each length
    middles: Floats  # where a term must turn true for its name to be honest
    directions: Integers  # 1 or -1 if the answer must rise or fall with the variable, else 0
    draws: Integers  # variables for new conditions; a relevant one appears more often
    may_negate: bool  # whether fixed knots also give `not low` and `not high`
    may_grow: bool  # if not, conditions are only tuned or dropped
    max_size: int = 10**6


def kernel_units(variable: Variable, cells: Floats) -> Floats:
    """Return what the kernels compare: scaled numbers, or else positions in the grid."""
    if variable.is_fuzzy:
        return variable.scale(cells)
    return np.where(np.isnan(cells), np.nan, variable.positions(cells))


def make_space(
    variables: list[Variable],
    data: TrainingSet,
    relevance: Floats,
    may_negate: bool,
    may_grow: bool,
) -> Space:
    """Lay out some variables. ``relevance`` has an entry for each column of the table."""
    longest = max(len(variable.grid) for variable in variables)
    grids = np.zeros((len(variables), longest + 1))
    costs = np.zeros_like(grids)
    for index, variable in enumerate(variables):
        grids[index, : len(variable.grid)] = kernel_units(variable, variable.grid)
        own_costs = _costs(variable, data)
        costs[index, : len(own_costs)] = own_costs
    columns = [variable.column for variable in variables]
    return Space(
        kinds=np.array([variable.kind for variable in variables]),
        grids=grids,
        sizes=np.array([n_positions(variable) for variable in variables]),
        costs=costs,
        middles=np.array([_middles(variable, data) for variable in variables]),
        directions=np.array([variable.direction for variable in variables]),
        draws=_draws(relevance[columns]),
        may_negate=may_negate,
        may_grow=may_grow,
    )


def _costs(variable: Variable, data: TrainingSet) -> Floats:
    if variable.is_category:
        n_categories = len(data.schema.columns[variable.column].categories or ())
        return chance_gains(n_categories, data)[: len(variable.grid) + 1]
    if variable.kind in (Kind.RAMPS, Kind.CUTS) and len(variable.grid):
        digits = count_digits(variable.grid)
        return _DIGIT_COST * (digits - digits.min())
    return np.empty(0)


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


def _draws(relevance: Floats) -> Integers:
    merit = np.sqrt(np.maximum(relevance, 1e-12))
    earned = _DRAWS_BY_RELEVANCE * len(merit) * merit / merit.sum()
    n_draws = 1 + np.round(earned).astype(int)
    return np.repeat(np.arange(len(merit)), n_draws)
