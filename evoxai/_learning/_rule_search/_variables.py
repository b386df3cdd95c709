"""Each column as the search sees it, and the conditions that its genes stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evoxai._core.types import Floats
from evoxai._learning._grids import cut_grid, knot_grid, level_condition, levels_of, uniform_knots
from evoxai._learning._rule_search._genome import (
    ABOVE,
    AT_MOST,
    CATEGORY,
    CUTS,
    EQUAL,
    FIXED,
    IS_MISSING,
    IS_PRESENT,
    LEVELS,
    MAX_NAMED_CATEGORIES,
    TUNED,
)
from evoxai._tables import Schema, TrainingSet
from evoxai.rules._model import (
    HIGH,
    LOW,
    MEDIUM,
    NOT_HIGH,
    NOT_LOW,
    SHAPES,
    Condition,
    Missing,
    OneOf,
    Ramp,
    Term,
    Threshold,
    read_plainly,
)

Gene = tuple[int, int, int, int]  # a test and three knots


@dataclass(frozen=True)
class Vocabulary:
    """What rules may say of numbers, and the user's wishes by column position."""

    partition: str  # "tuned", "uniform" or "crisp"
    knots: Mapping[int, Sequence[float]] = field(default_factory=dict)
    term_names: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    signs: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Variable:
    """A column. ``grid`` lists its possible knots or cuts, its levels, or its category codes."""

    column: int
    kind: int
    grid: Floats
    names: tuple[str, ...] = SHAPES[:3]
    sign: int = 0

    @property
    def size(self) -> int:
        """How many positions a gene can take. There is no cut above the highest level."""
        return len(self.grid) - (self.kind == LEVELS)

    def scale(self, cells: Floats) -> Floats:
        """Turn encoded cells into what the kernels compare."""
        if self.kind in (TUNED, FIXED):  # Centring keeps float32 precise for 1e12 + noise.
            low, middle, high = self.grid[np.arange(1, 4) * len(self.grid) // 4]
            with np.errstate(over="ignore"):
                return np.clip((cells - middle) / (high - low), -1e6, 1e6)
        if self.kind == CATEGORY:
            scaled = np.full(len(cells), MAX_NAMED_CATEGORIES)
            for bit, code in enumerate(self.grid):
                scaled[cells == code] = bit
        else:
            scaled = np.searchsorted(self.grid, cells)
        return np.where(np.isnan(cells), np.nan, scaled)

    def condition(self, gene: Gene, schema: Schema) -> Condition:
        """Return what a gene says."""
        test, *knots = gene
        if test < 0:
            return Missing(self.column, test == IS_MISSING)
        if self.kind == CATEGORY:
            codes = sorted(int(code) for bit, code in enumerate(self.grid) if test >> bit & 1)
            return OneOf(self.column, tuple(codes)).shortened(schema)
        if self.kind in (TUNED, FIXED):
            return self._term(test, *self.grid[knots].tolist())
        if schema.columns[self.column].categories:  # A monotone yes/no column.
            return OneOf(self.column, (int(test == ABOVE),))
        if self.kind == LEVELS and test != EQUAL:
            return level_condition(self.column, self.grid, test == ABOVE, knots[0], bool(self.sign))
        return Threshold(self.column, ("<=", "=", ">")[test], float(self.grid[knots[0]]))

    def _term(self, test: int, low: float, peak: float, high: float) -> Term:
        """Name a term by its side of the fixed knots. Tuned ramps get their names later."""
        if test == EQUAL:
            return Term.of_partition(self.column, MEDIUM, (low, peak, high), self.names)
        if self.kind == TUNED:
            ramp = Ramp(low, high) if test == ABOVE else Ramp(high, low)
            return Term.of_ramp(self.column, ramp, "")
        shapes = (LOW, NOT_LOW) if low == self.grid[0] else (NOT_HIGH, HIGH)
        knots = tuple(self.grid.tolist())
        return Term.of_partition(self.column, shapes[test == ABOVE], knots, self.names)

    def genes(self, condition: Condition) -> Iterator[Gene]:
        """Yield the genes that come nearest to a condition; none if this column has no such."""
        if isinstance(condition, Missing):
            yield IS_MISSING if condition.missing else IS_PRESENT, 0, 0, 0
        elif self.kind == CATEGORY:
            bits = np.flatnonzero(condition.membership(self.grid)).tolist()
            if 0 < len(bits) < self.size:
                yield sum(1 << bit for bit in bits), 0, 0, 0
        elif self.kind in (CUTS, LEVELS):
            yield from (gene for crisp in read_plainly(condition) for gene in self._steps(crisp))
        elif isinstance(condition, Term):
            first, last = condition.ramps[0], condition.ramps[-1]
            is_medium = condition.shape == MEDIUM
            ends = condition.knots if is_medium else (min(first), min(first), max(last))
            low, peak, high = np.searchsorted(self.grid, ends).tolist()
            low = min(low, self.size - 2 - is_medium)
            high = min(max(high, low + 1 + is_medium), self.size - 1)
            if is_medium:
                yield EQUAL, low, min(max(peak, low + 1), high - 1), high
            else:
                high = low + 1 if self.kind == FIXED else high
                yield ABOVE if first.is_rising else AT_MOST, low, low, high

    def _steps(self, condition: Condition) -> Iterator[Gene]:
        if self.kind == LEVELS:
            ranks = np.flatnonzero(condition.membership(self.grid)).tolist()
            if len(ranks) == 1 and 0 < ranks[0] < self.size:
                yield EQUAL, ranks[0], 0, 0
                return
            if ranks and ranks[0] > 0:
                yield ABOVE, ranks[0] - 1, 0, 0
            if ranks and ranks[-1] < self.size:
                yield AT_MOST, ranks[-1], 0, 0
        elif isinstance(condition, Threshold) and condition.operator != "!=" and self.size:
            at, operator = int(np.searchsorted(self.grid, condition.value)), condition.operator
            if operator in (">", ">=", "="):
                yield ABOVE, min(max(at - (operator != ">"), 0), self.size - 1), 0, 0
            if operator in ("<", "<=", "="):
                yield AT_MOST, min(max(at - (operator == "<"), 0), self.size - 1), 0, 0


def make_variable(
    data: TrainingSet, index: int, vocabulary: Vocabulary, start: Sequence[Condition]
) -> Variable:
    """Decide what rules may say of a column. ``start`` is what the starting rules say of it."""
    cells, sign = data.values[index], vocabulary.signs.get(index, 0)
    cells = cells[~np.isnan(cells)]
    names = vocabulary.term_names.get(index, SHAPES[:3])
    if not len(cells) or cells.min() == cells.max():
        return Variable(index, CUTS, np.empty(0))
    if index in vocabulary.knots:
        knots = np.array(vocabulary.knots[index], float)
        is_fuzzy = len(knots) == 3 and vocabulary.partition != "crisp"
        return Variable(index, FIXED if is_fuzzy else CUTS, knots, names, sign)
    if data.schema.columns[index].categories is not None and not sign:
        codes, counts = np.unique(cells, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MAX_NAMED_CATEGORIES]
        return Variable(index, CATEGORY, codes[commonest])
    is_published = vocabulary.partition == "uniform"
    wants_terms = is_published or index in vocabulary.term_names
    if not wants_terms and (levels := levels_of(cells)) is not None:
        return Variable(index, LEVELS, levels, sign=sign)

    if vocabulary.partition != "crisp" and not any(isinstance(c, Threshold) for c in start):
        given = [knot for c in start if isinstance(c, Term) for ramp in c.ramps for knot in ramp]
        grid = uniform_knots(cells) if is_published else np.union1d(knot_grid(cells), given)
        if len(grid) >= 3:  # Knots that float32 cannot tell apart would make a ramp vertical.
            grid = grid[np.unique(Variable(index, FIXED, grid).scale(grid).astype("f4"), True)[1]]
        if len(grid) >= 3:
            return Variable(index, FIXED if is_published else TUNED, grid, names)
    return Variable(index, CUTS, cut_grid(cells, 255), sign=sign)
