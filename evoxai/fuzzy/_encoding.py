"""From training rows to the kernels' problem, and from a genome back to rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Floats, Integers
from evoxai.fuzzy._genome import (
    CATEGORY,
    EMPTY,
    FIXED,
    IS_MISSING,
    MAX_NAMED_CATEGORIES,
    TUNED,
    Problem,
)
from evoxai.rules._conditions import TERM_NAMES, Condition, Missing, OneOf, Term
from evoxai.rules._inference import Rule
from evoxai.tables._rounding import roundest
from evoxai.tables._training import TrainingSet

_N_QUANTILES = 128
_N_EVEN_STEPS = 24
_N_BINS, _SHARED_TICKETS = 6, 4
_WEIGHT_UNITS = 2**30
_ROW_BLOCK = 128  # Rows are padded to whole turns of the unrolled vector loops.


@dataclass(frozen=True)
class Vocabulary:
    """Which terms rules may use: the partition, and the user's knots and names by column."""

    is_tuned: bool
    knots: Mapping[str, Sequence[float]]
    term_names: Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class _Variable:
    """A column as the search sees it. ``grid`` lists possible knots, or category codes."""

    column: int
    kind: int
    grid: Floats
    names: tuple[str, ...] = TERM_NAMES

    def scale(self, cells: Floats) -> Floats:
        if not len(self.grid):
            return cells * 0
        if self.kind == CATEGORY:
            bits = np.where(np.isnan(cells), np.nan, MAX_NAMED_CATEGORIES)
            for bit, code in enumerate(self.grid):
                bits[cells == code] = bit
            return bits
        # Centring keeps float32 precise for columns like 1e12 + noise.
        return np.clip((cells - np.median(self.grid)) / np.ptp(self.grid), -1e6, 1e6)

    def condition(self, term: int, positions: Integers) -> Condition:
        if term < 0:
            return Missing(self.column, term == IS_MISSING)
        if self.kind == CATEGORY:
            codes = [int(code) for bit, code in enumerate(self.grid) if term >> bit & 1]
            return OneOf(self.column, tuple(sorted(codes)))
        return Term(self.column, term, tuple(self.grid[positions].tolist()), self.names)


class Encoding:
    """The translation between rules and genomes for one table."""

    def __init__(self, data: TrainingSet, vocabulary: Vocabulary) -> None:
        variables = [_variable(data, index, vocabulary) for index in range(len(data.values))]
        gaps = np.isnan(data.values)
        self.variables = [
            variable
            for variable, missing in zip(variables, gaps, strict=True)
            if len(variable.grid) or 0 < missing.sum() < len(missing)
        ]
        grids = np.zeros((len(self.variables), _N_QUANTILES + _N_EVEN_STEPS + 2), np.float32)
        rows = np.arange(len(data) + -len(data) % _ROW_BLOCK)
        padded = data.take(rows % len(data))
        values = aligned_zeros((len(self.variables), len(rows)), np.float32)
        for at, variable in enumerate(self.variables):
            values[at] = variable.scale(padded.values[variable.column])
            grids[at, : len(variable.grid)] = variable.scale(variable.grid)
        shares = np.where(rows < len(data), padded.weights / data.weights.sum(), 0)
        weights = aligned(np.round(shares * _WEIGHT_UNITS), np.int32)
        self.problem = Problem(
            values,
            aligned(padded.labels, np.uint8),
            weights,
            grids,
            grid_sizes=np.array([len(variable.grid) for variable in self.variables], np.int64),
            kinds=np.array([variable.kind for variable in self.variables], np.int64),
            lottery=_lottery(values, padded.labels, shares),
            n_terms=5 if vocabulary.is_tuned else 3,
            total_weight=int(weights.sum()),
        )

    def decode(self, genome: Integers) -> tuple[Rule, ...]:
        """Return the rules that are switched on."""
        rules = []
        for header, *slots in genome[:-1]:
            conditions = [
                self.variables[column].condition(int(term), np.array(knots))
                for column, term, *knots in sorted(map(tuple, slots))
                if column != EMPTY
            ]
            if conditions:
                rules.append(Rule(tuple(conditions), int(header[0])))
        return tuple(rules)


def _lottery(values: Floats, labels: Integers, weights: Floats) -> Integers:
    """Give each column a ticket, and share out more by how well its bins separate the classes."""
    n_classes, gains = labels.max() + 1, []
    for cells in values:
        edges = np.nanquantile(cells, np.linspace(0, 1, _N_BINS + 1))
        bins = np.searchsorted(edges, cells)  # Gaps sort last, into a bin of their own.
        sums = np.bincount(bins * n_classes + labels, weights, (_N_BINS + 2) * n_classes)
        table = sums.reshape(-1, n_classes) + 1e-12
        gains.append(
            (table**2 / table.sum(axis=1, keepdims=True)).sum() - (table.sum(axis=0) ** 2).sum()
        )
    merit = np.sqrt(np.maximum(gains, 1e-12))
    tickets = 1 + np.round(_SHARED_TICKETS * len(merit) * merit / merit.sum()).astype(int)
    return np.repeat(np.arange(len(merit)), tickets)


def _variable(data: TrainingSet, index: int, vocabulary: Vocabulary) -> _Variable:
    column, cells = data.schema.columns[index], data.values[index]
    cells = cells[~np.isnan(cells)]
    names = tuple(vocabulary.term_names.get(column.name, TERM_NAMES))
    if column.name in vocabulary.knots:
        return _Variable(index, FIXED, np.array(vocabulary.knots[column.name], float), names)
    if not len(cells) or cells.min() == cells.max():
        return _Variable(index, FIXED, np.empty(0))
    if column.categories is not None:
        codes, counts = np.unique(cells, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MAX_NAMED_CATEGORIES]
        return _Variable(index, CATEGORY, codes[commonest])
    grid = _tuned_grid(cells) if vocabulary.is_tuned else _uniform_knots(cells)
    # Knots that float32 cannot tell apart would make a ramp vertical.
    _, distinct = np.unique(_Variable(index, FIXED, grid).scale(grid).astype("f4"), True)
    grid = grid[distinct] if len(distinct) >= 3 else np.empty(0)
    return _Variable(index, TUNED if len(grid) > 3 else FIXED, grid, names)


def _tuned_grid(cells: Floats) -> Floats:
    """Return round numbers near the quantiles, with even steps to fill the gaps between them."""
    quantiles = np.quantile(cells, np.linspace(0, 1, _N_QUANTILES + 1))
    edges = np.union1d(quantiles, np.linspace(cells.min(), cells.max(), _N_EVEN_STEPS + 1))
    middles = edges[1:] / 2 + edges[:-1] / 2
    low, high = np.append(edges[0], middles), np.append(middles, np.nextafter(edges[-1], np.inf))
    return np.unique(roundest(low, high))


def _uniform_knots(cells: Floats) -> Floats:
    """Return the ends and the middle of the range, each rounded within 1% of it."""
    low, high = cells.min(), cells.max()
    slack = (high - low) / 200
    starts = np.array([low, (low + high - slack) / 2, high - slack])
    ends = np.append(starts[:2] + slack, np.nextafter(high, np.inf))
    return np.unique(roundest(starts, ends))
