"""From training rows to the kernels' arrays, and between genomes and rules."""

from dataclasses import replace

import numpy as np

from evoxai._core.buffers import aligned, aligned_zeros
from evoxai._core.types import Floats, Integers
from evoxai._learning._category_penalty import chance_gains
from evoxai._learning._relevance import column_relevance
from evoxai._learning._rule_search._genome import (
    CATEGORY,
    CUTS,
    EMPTY,
    N_FIELDS,
    TUNED,
    Cases,
    Variables,
)
from evoxai._learning._rule_search._variables import Variable, Vocabulary, make_variable
from evoxai._tables import TrainingSet, count_digits
from evoxai.rules._model import MOST_AT_ONE_END, Rule, Rules, Term, honest_term

_MAX_COLUMNS = 200  # the most telling ones; the moves would hardly ever try the others
_SHARED_DRAWS = 4  # for each column's own: four draws in five go by merit, and none is shut out
_WEIGHT_UNITS = 2**30  # Weights are whole numbers, whose sum must fit in 32 bits.
_ROW_BLOCK = 256  # Rows are padded to whole turns of the unrolled vector loops.
# Few rows expose most bad moves, and steep growth keeps the stages of a good one few.
_FIRST_STAGE, _STAGE_GROWTH = 512, 3
_MARGIN = 0.1  # about one standard deviation, per row, of what a useful move changes
_DIGIT_COST = 0.05  # of a condition: enough to prefer 120 to 119.7, and too little to cost fidelity


class Encoding:
    """The translation between rules and genomes for one table."""

    def __init__(
        self,
        data: TrainingSet,
        vocabulary: Vocabulary,
        plain_weight: float,
        rng: np.random.Generator,
        start: Rules = (),
        may_grow: bool = True,
    ) -> None:
        self._data = data
        given = [condition for rule in start for condition in rule.conditions]
        relevance = column_relevance(data) if may_grow else np.zeros(len(data.values))
        telling = np.argsort(-relevance, kind="stable")[: _MAX_COLUMNS * may_grow].tolist()
        candidates = (
            make_variable(data, index, vocabulary, [c for c in given if c.column == index])
            for index in sorted({*telling, *(c.column for c in given)})
        )
        self.columns = [
            variable
            for variable in candidates
            if variable.size or 0 < np.isnan(data.values[variable.column]).mean() < 1
        ]
        if self.columns:
            may_negate = vocabulary.partition != "uniform"
            self.variables = self._variables(relevance, may_negate, may_grow)
            self.cases = self._cases(plain_weight, rng)

    def encode(self, rules: Rules, default: int, max_rules: int, max_conditions: int) -> Integers:
        """Return the genome that comes nearest to some rules."""
        genome = np.full((max_rules + 1, max_conditions + 1, N_FIELDS), EMPTY)
        genome[:, 0, 0] = default
        for slots, rule in zip(genome[:-1], rules, strict=False):
            genes = [
                (at, *gene)
                for at, variable in enumerate(self.columns)
                for condition in rule.conditions
                if condition.column == variable.column
                for gene in variable.genes(condition)
            ]
            slots[0, 0] = rule.label
            for slot, gene in zip(slots[1:], genes, strict=False):
                slot[:] = gene
        return genome

    def decode(self, genome: Integers) -> Rules:
        """Return the rules that are switched on."""
        rules = []
        for header, *slots in genome[:-1].tolist():
            conditions = tuple(
                self.columns[at].condition(tuple(gene), self._data.schema)
                for at, *gene in sorted(slots, key=lambda slot: (slot[0], -slot[1]))
                if at != EMPTY
            )
            if conditions:
                rules.append(Rule(conditions, header[0]))
        return self._named_honestly(tuple(rules))

    def _named_honestly(self, rules: Rules) -> Rules:
        """Name the ramps of the tuned columns. The search has left at most two on each."""
        unnamed = {c for r in rules for c in r.conditions if isinstance(c, Term) and not c.name}
        renamed: dict[object, Term] = {}
        for term in unnamed:
            column, (ramp,) = term.column, term.ramps
            names = next(v.names for v in self.columns if v.column == column)
            half_ways = {other.ramps[0].half_way for other in unnamed if other.column == column}
            if len(half_ways) == 1:
                rows = self._data.values[column], self._data.real_counts
                renamed[term] = honest_term(column, ramp, *rows, names)
            else:
                is_upper = ramp.half_way == max(half_ways)
                name = "not " * (ramp.is_rising != is_upper) + names[2 * is_upper]
                renamed[term] = Term.of_ramp(column, ramp, name)
        return tuple(
            replace(rule, conditions=tuple(renamed.get(c, c) for c in rule.conditions))
            for rule in rules
        )

    def _variables(self, relevance: Floats, may_negate: bool, may_grow: bool) -> Variables:
        columns = self.columns
        grids, costs = np.zeros((2, len(columns), max(len(v.grid) for v in columns) + 1))
        for at, variable in enumerate(columns):
            grids[at, : len(variable.grid)] = variable.scale(variable.grid)
            if variable.kind == CATEGORY:
                n_categories = len(self._data.schema.columns[variable.column].categories or ())
                gains = chance_gains(n_categories, self._data)[: variable.size + 1]
                costs[at, : len(gains)] = gains
            elif variable.kind in (TUNED, CUTS) and variable.size:
                digits = count_digits(variable.grid)
                costs[at, : variable.size] = _DIGIT_COST * (digits - digits.min())
        merit = np.sqrt(np.maximum(relevance[[v.column for v in columns]], 1e-12))
        n_draws = 1 + np.round(_SHARED_DRAWS * len(merit) * merit / merit.sum()).astype(int)
        return Variables(
            kinds=np.array([variable.kind for variable in columns]),
            grids=grids,
            sizes=np.array([variable.size for variable in columns]),
            costs=costs,
            middles=np.array([self._middle(variable) for variable in columns]),
            signs=np.array([variable.sign for variable in columns]),
            draws=np.repeat(np.arange(len(columns)), n_draws),
            may_negate=may_negate,
            may_grow=may_grow,
        )

    def _middle(self, variable: Variable) -> Floats:
        """Return the values that `high` must start above, `medium` hold at, and `low` end below."""
        cells, counts = self._data.values[variable.column], self._data.real_counts
        is_seen = ~np.isnan(cells) & (counts > 0)
        if variable.kind != TUNED or not is_seen.any():
            return np.zeros(3)
        shares = [1 - MOST_AT_ONE_END, 0.5, MOST_AT_ONE_END]
        ends = np.quantile(cells[is_seen], shares, weights=counts[is_seen], method="inverted_cdf")
        return variable.scale(ends) + [1e-9, 0, -1e-9]  # noqa: RUF005

    def _cases(self, plain_weight: float, rng: np.random.Generator) -> Cases:
        data = self._data
        rows = np.resize(rng.permutation(len(data)), len(data) + -len(data) % _ROW_BLOCK)
        cells = aligned_zeros((len(self.columns), len(rows)), np.float32)
        for at, variable in enumerate(self.columns):
            cells[at] = variable.scale(data.values[variable.column])[rows]
        shares = data.weights[rows] / data.weights.sum() * (np.arange(len(rows)) < len(data))
        weights = aligned(np.round(shares * _WEIGHT_UNITS), np.int32)
        ends = _FIRST_STAGE * _STAGE_GROWTH ** np.arange(12)
        ends = np.append(ends[2 * ends <= len(rows)], len(rows))
        totals = np.cumsum(weights, dtype=float)[ends - 1].clip(1)
        variances = np.cumsum(weights.astype(float) ** 2)[ends - 1] / totals**2
        # Rows that are still to come may hold most of the weight, and then little is known yet.
        variances += (totals[-1] / totals * ends / ends[-1] - 1).clip(0) ** 2 / 100
        margins = _MARGIN * np.sqrt(variances * (1 - totals / totals[-1]))
        labels = aligned(data.labels[rows], np.uint8)
        return Cases(cells, labels, weights, ends, totals, margins, float(plain_weight))
