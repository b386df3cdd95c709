"""What rules may say of each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning._grids import (
    clear_of_rounded_values,
    cut_grid,
    knot_grid,
    levels_of,
    uniform_knots,
)
from evoxai._learning._relevance import telling_categories
from evoxai._learning._rule_search._genome import MAX_NAMED_CATEGORIES
from evoxai._learning._variable import Kind, Variable
from evoxai._tables import TrainingSet
from evoxai.rules._model import SHAPES, Condition, Term, Threshold

_MOST_CUTS = 255  # A step has no slope to make up for a coarse grid.
_KNOTS_OF_A_PARTITION = 3


@dataclass(frozen=True)
class Vocabulary:
    """What rules may say of numbers, and the user's wishes by column position."""

    partition: str  # "tuned", "uniform" or "crisp"
    knots: Mapping[int, Sequence[float]] = field(default_factory=dict)
    term_names: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    directions: Mapping[int, int] = field(default_factory=dict)
    crisp_columns: frozenset[int] = frozenset()

    @property
    def is_crisp(self) -> bool:
        """Whether there are no fuzzy terms."""
        return self.partition == "crisp"

    @property
    def is_published(self) -> bool:
        """Whether each column has just three terms on even knots, as in the paper."""
        return self.partition == "uniform"

    def names_of(self, column: int) -> tuple[str, ...]:
        """Return a column's words for low, medium and high."""
        return self.term_names.get(column, SHAPES[:3])

    def variable(self, data: TrainingSet, column: int, start: Sequence[Condition]) -> Variable:
        """Describe a column. ``start`` is what the starting rules say of it."""
        is_missing = np.isnan(data.values[column])
        cells = data.values[column][~is_missing]
        if len(cells) == 0:
            return Variable(column, Kind.CUTS, np.empty(0))
        has_missing = bool(is_missing.any())
        if cells.min() == cells.max():
            return Variable(column, Kind.CUTS, np.empty(0), has_missing)

        direction = self.directions.get(column, 0)
        if data.schema.columns[column].categories is not None and direction == 0:
            codes = telling_categories(data, column, MAX_NAMED_CATEGORIES)
            return Variable(column, Kind.CATEGORIES, codes, has_missing)
        variable = self._numeric_variable(column, cells, real_cells(data, column), start)
        return replace(variable, has_missing=has_missing, direction=direction)

    def _numeric_variable(
        self, column: int, cells: Floats, real: Floats, start: Sequence[Condition]
    ) -> Variable:
        may_be_fuzzy = not self.is_crisp and column not in self.crisp_columns
        if column in self.knots:
            knots = np.array(self.knots[column], float)
            if len(knots) == _KNOTS_OF_A_PARTITION and may_be_fuzzy:
                return _fuzzy_variable(column, Kind.FIXED_TERMS, knots)
            return Variable(column, Kind.CUTS, knots)

        levels = levels_of(cells)
        wants_terms = self.is_published or column in self.term_names
        if levels is not None and not wants_terms:
            return Variable(column, Kind.LEVELS, levels)

        starts_crisp = any(isinstance(condition, Threshold) for condition in start)
        has_middle = ((cells > cells.min()) & (cells < cells.max())).any()
        if may_be_fuzzy and not starts_crisp and (has_middle or wants_terms):
            if self.is_published:
                kind = Kind.FIXED_TERMS
                knots = uniform_knots(cells)
            else:
                kind = Kind.RAMPS
                knots = clear_of_rounded_values(knot_grid(cells), real)
                knots = np.union1d(knots, _knots_of(start))
            knots = _distinct_in_float32(knots)
            if len(knots) >= _KNOTS_OF_A_PARTITION:
                return _fuzzy_variable(column, kind, knots)
        return Variable(column, Kind.CUTS, cut_grid(cells, _MOST_CUTS, real))


def real_cells(data: TrainingSet, column: int) -> Floats:
    """Return a column's filled cells in the user's own rows."""
    cells = data.values[column]
    return cells[data.is_real & ~np.isnan(cells)]


def _knots_of(conditions: Sequence[Condition]) -> list[float]:
    knots: list[float] = []
    for condition in conditions:
        if isinstance(condition, Term):
            for ramp in condition.ramps:
                knots.extend(ramp)
    return knots


def _fuzzy_variable(column: int, kind: Kind, knots: Floats) -> Variable:
    """Scale a variable by the quartiles of its knots."""
    lower, middle, upper = knots[np.arange(1, 4) * len(knots) // 4]
    with np.errstate(over="ignore"):
        spread = upper - lower
    return Variable(column, kind, knots, centre=middle, spread=spread)


def _distinct_in_float32(knots: Floats) -> Floats:
    """Drop knots that the kernels cannot tell apart, between which a ramp would be vertical."""
    if len(knots) < _KNOTS_OF_A_PARTITION:
        return knots
    scaled = _fuzzy_variable(0, Kind.RAMPS, knots).scale(knots)
    _, firsts = np.unique(scaled.astype(np.float32), return_index=True)
    return knots[firsts]
