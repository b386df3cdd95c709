"""Between a condition and its gene: a test, and knots as positions in a variable's grid."""

from typing import NamedTuple

import numpy as np

from evoxai._learning._grids import level_condition
from evoxai._learning._rule_search._genome import ABOVE, AT_MOST, EQUAL, IS_MISSING, IS_PRESENT
from evoxai._learning._variable import Kind, Variable
from evoxai._tables import Schema
from evoxai.rules._model import (
    HIGH,
    LOW,
    MEDIUM,
    NOT_HIGH,
    NOT_LOW,
    Condition,
    Missing,
    OneOf,
    Ramp,
    Term,
    Threshold,
)

_OPERATORS = {AT_MOST: "<=", EQUAL: "=", ABOVE: ">"}
# The shapes of a fixed partition's ramps, by their test and the position of their lower knot.
_RAMP_SHAPES = {(AT_MOST, 0): LOW, (ABOVE, 0): NOT_LOW, (AT_MOST, 1): NOT_HIGH, (ABOVE, 1): HIGH}


class Gene(NamedTuple):
    """The fields of a genome's slot that follow its variable."""

    test: int
    low: int = 0
    peak: int = 0
    high: int = 0


def _step(test: int, cut: int) -> Gene:
    return Gene(test, cut, cut, cut)


def n_positions(variable: Variable) -> int:
    """Count the positions that a gene can take. There is no cut above the highest level."""
    if variable.kind is Kind.LEVELS:
        return len(variable.grid) - 1
    return len(variable.grid)


def decode_gene(
    gene: Gene, variable: Variable, schema: Schema, names: tuple[str, ...]
) -> Condition:
    """Return what a gene says. A tuned ramp has no name yet, since that depends on the others."""
    column = variable.column
    if gene.test in (IS_MISSING, IS_PRESENT):
        return Missing(column, gene.test == IS_MISSING)
    if variable.is_category:
        codes = [int(code) for bit, code in enumerate(variable.grid) if gene.test & (1 << bit)]
        return OneOf(column, tuple(sorted(codes))).shortened(schema)
    if gene.low != gene.high:
        return _decode_term(gene, variable, names)
    is_above = gene.test == ABOVE
    if schema.columns[column].categories:  # A monotone column of no and yes, whose codes are 0, 1.
        return OneOf(column, (int(is_above),))
    if variable.kind is Kind.LEVELS and gene.test != EQUAL:
        return level_condition(column, variable.grid, is_above, gene.low, variable.direction != 0)
    return Threshold(column, _OPERATORS[gene.test], float(variable.grid[gene.low]))


def _decode_term(gene: Gene, variable: Variable, names: tuple[str, ...]) -> Term:
    low, peak, high = variable.grid[[gene.low, gene.peak, gene.high]].tolist()
    if gene.test == EQUAL:
        return Term.of_partition(variable.column, MEDIUM, (low, peak, high), names)
    if variable.kind is Kind.FIXED_TERMS:
        shape = _RAMP_SHAPES[gene.test, gene.low]
        return Term.of_partition(variable.column, shape, tuple(variable.grid.tolist()), names)
    if gene.test == ABOVE:
        return Term.of_ramp(variable.column, Ramp(zero_at=low, one_at=high), name="")
    return Term.of_ramp(variable.column, Ramp(zero_at=high, one_at=low), name="")


def nearest_genes(condition: Condition, variable: Variable) -> list[Gene]:
    """Return the genes that come nearest to a condition; none if the variable has no such."""
    if isinstance(condition, Missing):
        return [Gene(IS_MISSING if condition.missing else IS_PRESENT)]
    if variable.is_category:
        return _category_genes(condition, variable)
    if variable.is_fuzzy and isinstance(condition, Term):
        return _term_genes(condition, variable)
    if variable.kind is Kind.FIXED_TERMS:
        return []
    genes = []
    for crisp in condition.plain():
        if variable.kind is Kind.LEVELS:
            genes += _level_genes(crisp, variable)
        else:
            genes += _cut_genes(crisp, variable)
    return genes


def _category_genes(condition: Condition, variable: Variable) -> list[Gene]:
    bits = np.flatnonzero(condition.membership(variable.grid)).tolist()
    if len(bits) in (0, len(variable.grid)):
        return []
    return [Gene(sum(1 << bit for bit in bits))]


def _term_genes(term: Term, variable: Variable) -> list[Gene]:
    last = len(variable.grid) - 1
    if term.shape == MEDIUM:
        low, peak, high = variable.positions(np.array(term.knots)).tolist()
        low = min(low, last - 2)
        high = int(np.clip(high, low + 2, last))
        peak = int(np.clip(peak, low + 1, high - 1))
        return [Gene(EQUAL, low, peak, high)]
    (ramp,) = term.ramps
    low, high = variable.positions(np.sort(ramp)).tolist()
    low = min(low, last - 1)
    high = int(np.clip(high, low + 1, last))
    if variable.kind is Kind.FIXED_TERMS:
        high = low + 1
    return [Gene(ABOVE if ramp.is_rising else AT_MOST, low, low, high)]


def _level_genes(condition: Condition, variable: Variable) -> list[Gene]:
    ranks = np.flatnonzero(condition.membership(variable.grid)).tolist()
    if not ranks:
        return []
    has_lower_bound = ranks[0] > 0
    has_upper_bound = ranks[-1] < len(variable.grid) - 1
    if len(ranks) == 1 and has_lower_bound and has_upper_bound:
        return [_step(EQUAL, ranks[0])]
    genes = []
    if has_lower_bound:
        genes.append(_step(ABOVE, ranks[0] - 1))
    if has_upper_bound:
        genes.append(_step(AT_MOST, ranks[-1]))
    return genes


def _cut_genes(condition: Condition, variable: Variable) -> list[Gene]:
    if not isinstance(condition, Threshold) or len(variable.grid) == 0:
        return []
    n_below = int(np.searchsorted(variable.grid, condition.value))
    cut_below = max(n_below - 1, 0)
    next_cut = min(n_below, len(variable.grid) - 1)
    return {
        ">": [_step(ABOVE, next_cut)],
        ">=": [_step(ABOVE, cut_below)],
        "<": [_step(AT_MOST, cut_below)],
        "<=": [_step(AT_MOST, next_cut)],
        "=": [_step(ABOVE, cut_below), _step(AT_MOST, next_cut)],
        "!=": [],
    }[condition.operator]
