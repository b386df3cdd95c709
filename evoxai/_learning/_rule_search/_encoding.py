"""Between rules and genomes, for one table."""

from dataclasses import replace

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai._learning._relevance import column_relevance
from evoxai._learning._rule_search._cases import make_cases
from evoxai._learning._rule_search._genes import Gene, decode_gene, nearest_genes
from evoxai._learning._rule_search._genome import (
    EMPTY,
    FIRST_SLOT,
    HEAD,
    LABEL,
    TEST,
    VARIABLE,
    active_rules,
    empty_genome,
)
from evoxai._learning._rule_search._space import make_space
from evoxai._learning._rule_search._vocabulary import Vocabulary
from evoxai._learning._variable import Variable
from evoxai._tables import TrainingSet
from evoxai.rules._model import Condition, Rule, Rules, Term, honest_term

_MAX_COLUMNS = 200  # the most relevant ones; mutations would hardly ever try the others


class Encoding:
    """A table's variables, and the kernels' ``space`` and ``cases`` if it has any."""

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
        self._vocabulary = vocabulary
        given = _conditions_of(start)
        columns = {condition.column for condition in given}
        relevance: Floats = np.zeros(len(data.values))
        if may_grow:
            relevance = column_relevance(data)
            by_relevance = np.argsort(-relevance, kind="stable")
            columns.update(by_relevance[:_MAX_COLUMNS].tolist())

        self.variables: list[Variable] = []
        for column in sorted(columns):
            variable = vocabulary.variable(data, column, _on_column(given, column))
            if not variable.is_constant:
                self.variables.append(variable)
        if self.variables:
            may_negate = not vocabulary.is_published
            self.space = make_space(self.variables, data, relevance, may_negate, may_grow)
            self.cases = make_cases(self.variables, data, plain_weight, rng)

    def encode(self, rules: Rules, default: int, max_rules: int, max_conditions: int) -> Integers:
        """Return the genome that comes nearest to some rules."""
        genome = empty_genome(max_rules, max_conditions, default)
        for position, rule in enumerate(rules[:max_rules]):
            genome[position, HEAD, LABEL] = rule.label
            slots = self._encode_conditions(rule)[:max_conditions]
            for slot, fields in enumerate(slots, FIRST_SLOT):
                genome[position, slot] = fields
        return genome

    def decode(self, genome: Integers) -> Rules:
        """Return the rules that are switched on."""
        rules = [self._decode_rule(rule) for rule in active_rules(genome)]
        return self._with_named_ramps(tuple(rules))

    def _encode_conditions(self, rule: Rule) -> list[tuple[int, ...]]:
        slots: list[tuple[int, ...]] = []
        for index, variable in enumerate(self.variables):
            for condition in _on_column(list(rule.conditions), variable.column):
                slots += [(index, *gene) for gene in nearest_genes(condition, variable)]
        return slots

    def _decode_rule(self, rule: Integers) -> Rule:
        filled = [slot for slot in rule[FIRST_SLOT:].tolist() if slot[VARIABLE] != EMPTY]
        filled.sort(key=lambda slot: (slot[VARIABLE], -slot[TEST]))  # A range starts from below.
        conditions = []
        for index, *fields in filled:
            variable = self.variables[index]
            names = self._vocabulary.names_of(variable.column)
            conditions.append(decode_gene(Gene(*fields), variable, self._data.schema, names))
        return Rule(tuple(conditions), int(rule[HEAD, LABEL]))

    def _with_named_ramps(self, rules: Rules) -> Rules:
        unnamed = [c for c in _conditions_of(rules) if isinstance(c, Term) and not c.name]
        named: dict[Condition, Term] = {term: self._name(term, unnamed) for term in set(unnamed)}
        renamed = []
        for rule in rules:
            conditions = tuple(named.get(condition, condition) for condition in rule.conditions)
            renamed.append(replace(rule, conditions=conditions))
        return tuple(renamed)

    def _name(self, term: Term, all_ramps: list[Term]) -> Term:
        """Name a tuned ramp. The search leaves at most two on a column: `low` and `high`."""
        column = term.column
        (ramp,) = term.ramps
        names = self._vocabulary.names_of(column)
        half_ways = {other.ramps[0].half_way for other in all_ramps if other.column == column}
        if len(half_ways) == 1:
            cells = self._data.values[column]
            return honest_term(column, ramp, cells, self._data.real_counts, names)
        low, _, high = names
        if ramp.half_way == max(half_ways):
            name = high if ramp.is_rising else f"not {high}"
        else:
            name = f"not {low}" if ramp.is_rising else low
        return Term.of_ramp(column, ramp, name)


def _conditions_of(rules: Rules) -> list[Condition]:
    conditions: list[Condition] = []
    for rule in rules:
        conditions.extend(rule.conditions)
    return conditions


def _on_column(conditions: list[Condition], column: int) -> list[Condition]:
    return [condition for condition in conditions if condition.column == column]
