"""Between rules and genomes, for one table."""

import numpy as np

from evoxai._core.types import Floats, Integers
from evoxai._learning._grids import clear_of_values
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
from evoxai._learning._rule_search._problem import Problem
from evoxai._learning._rule_search._space import make_space
from evoxai._learning._rule_search._vocabulary import real_cells
from evoxai._learning._rule_search._wording import join_single_values, name_ramps
from evoxai._learning._variable import Kind, Variable
from evoxai.rules._model import Condition, Rule, Rules

_MAX_COLUMNS = 200  # the most relevant ones; mutations would hardly ever try the others


class Encoding:
    """A problem's variables, and the kernels' ``space`` and ``cases`` if it has any."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self._data = problem.data
        self._vocabulary = problem.vocabulary
        self._step_variables: dict[int, Variable] = {}
        given: list[Condition] = []
        for rule in problem.start:
            given.extend(rule.conditions)
        columns = {condition.column for condition in given}
        relevance: Floats = np.zeros(len(problem.data.values))
        if problem.may_grow:
            relevance = column_relevance(problem.open_rows)
            by_relevance = np.argsort(-relevance, kind="stable")
            columns.update(by_relevance[:_MAX_COLUMNS].tolist())

        self.variables: list[Variable] = []
        for column in sorted(columns):
            on_column = [condition for condition in given if condition.column == column]
            variable = problem.vocabulary.variable(problem.data, column, on_column)
            if not variable.is_constant:
                self.variables.append(variable)
        if self.variables:
            self.space = make_space(self.variables, problem, relevance)
            self.cases = make_cases(self.variables, problem, rng)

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
        rules = tuple(self._decode_rule(rule) for rule in active_rules(genome))
        return name_ramps(rules, self._data, self._vocabulary)

    def _encode_conditions(self, rule: Rule) -> list[tuple[int, ...]]:
        slots: list[tuple[int, ...]] = []
        for index, variable in enumerate(self.variables):
            for condition in rule.conditions:
                if condition.column == variable.column:
                    seen_as = variable if condition.is_fuzzy else self._for_steps(variable)
                    slots += [(index, *gene) for gene in nearest_genes(condition, seen_as)]
        return slots

    def _decode_rule(self, rule: Integers) -> Rule:
        filled = [slot for slot in rule[FIRST_SLOT:].tolist() if slot[VARIABLE] != EMPTY]
        filled.sort(key=lambda slot: (slot[VARIABLE], -slot[TEST]))  # A range starts from below.
        conditions = [
            self._decode_gene(self.variables[at], Gene(*fields)) for at, *fields in filled
        ]
        conditions = join_single_values(conditions, self._data.schema)
        return Rule(tuple(conditions), int(rule[HEAD, LABEL]))

    def _decode_gene(self, variable: Variable, gene: Gene) -> Condition:
        if gene.low == gene.high:
            variable = self._for_steps(variable)
        names = self._vocabulary.names_of(variable.column)
        return decode_gene(gene, variable, self._data.schema, names)

    def _for_steps(self, variable: Variable) -> Variable:
        """Return a variable as its steps see it. A knot may lie on a value, but a cut may not."""
        if variable.kind is not Kind.RAMPS:
            return variable
        column = variable.column
        if column not in self._step_variables:
            cuts = np.sort(clear_of_values(variable.grid, real_cells(self._data, column)))
            self._step_variables[column] = Variable(column, Kind.CUTS, cuts)
        return self._step_variables[column]
