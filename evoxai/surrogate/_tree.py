"""A scikit-learn decision tree on a raw table, as rules that give the tree's own answers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.multiclass import type_of_target

from evoxai._core.control import SearchControl
from evoxai._core.types import Floats
from evoxai._learning import RuleEstimator, TableClassifier, TableRegressor
from evoxai._tables import Schema, TrainingSet
from evoxai.rules import Front, RuleBase, Scorecard
from evoxai.rules._model import Missing, OneOf, Rule, ScoringRule
from evoxai.surrogate._tree_paths import Leaf, TreeInput, find_leaves


class _TreeRules(RuleEstimator):
    """Fits a clone of ``tree``, which is then ``tree_``. The rules' size is its count of splits."""

    random_state = None
    n_jobs = None
    max_time = None
    verbose = False

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def _learn(self, data: TrainingSet, rng: np.random.Generator, control: SearchControl) -> None:
        inputs = _choose_inputs(data)
        table = np.column_stack([_compute(each, data.values) for each in inputs])
        if data.schema.named:
            table = pd.DataFrame(table, columns=[_name(each, data.schema) for each in inputs])
        self.tree_ = clone(self.tree).fit(table, self._targets(data), data.weights)
        leaves = find_leaves(self.tree_.tree_, inputs, data.values)
        self.rules_ = replace(self._as_rules(leaves, data), n_splits=len(leaves) - 1)
        self.front_ = Front.measure([self.rules_], data)
        self.history_ = pd.DataFrame()

    def _targets(self, data: TrainingSet) -> Any:
        raise NotImplementedError

    def _as_rules(self, leaves: list[Leaf], data: TrainingSet) -> Any:
        raise NotImplementedError


class TreeRuleClassifier(_TreeRules, TableClassifier):
    """A classification tree as a list, with a rule for each leaf."""

    class_weight = None

    def _targets(self, data: TrainingSet) -> Any:
        is_text = all(isinstance(label, str) for label in data.classes)
        if is_text or type_of_target(data.classes) in ("binary", "multiclass"):
            return data.targets
        return data.labels  # scikit-learn refuses grades such as 1.5, and intervals.

    def _as_rules(self, leaves: list[Leaf], data: TrainingSet) -> RuleBase:
        shares = np.zeros((len(leaves), len(data.classes)))
        nodes = [leaf.node for leaf in leaves]
        shares[:, np.unique(data.labels)] = self.tree_.tree_.value[nodes, 0]
        *labels, default = shares.argmax(axis=1).tolist()
        # In a list, a rule need not repeat the tests that its rows fail: earlier rules took the
        # rows that pass them. The last leaf fails all of its tests, and is the default rule.
        rules = [Rule(leaf.passed, label) for leaf, label in zip(leaves[:-1], labels, strict=True)]
        return RuleBase(data.classes, data.schema, tuple(rules), default, shares)


class TreeRuleRegressor(_TreeRules, TableRegressor):
    """A regression tree as a scorecard, of whose rules one holds on each row."""

    def _targets(self, data: TrainingSet) -> Any:
        return data.numbers

    def _as_rules(self, leaves: list[Leaf], data: TrainingSet) -> Scorecard:
        numbers = self.tree_.tree_.value.ravel()
        start = float(numbers[0])  # the root's: for a missing value where training had none
        may_be_missing = np.isnan(data.values).sum(axis=1) > 0
        rules = []
        for leaf in leaves:
            for conditions in leaf.regions(may_be_missing):
                if conditions:
                    rules.append(ScoringRule(conditions, float(numbers[leaf.node]) - start))
        return Scorecard(data.classes, data.schema, tuple(rules), (start,))


def _choose_inputs(data: TrainingSet) -> list[TreeInput]:
    """Take a number as it is, and a test for each category. The tree places missing numbers."""
    inputs: list[TreeInput] = []
    for index, column in enumerate(data.schema.columns):
        if column.categories is None:
            inputs.append(index)
            continue
        codes = range(len(column.categories))
        if np.isnan(data.values[index]).any():
            inputs.append(Missing(index))
        elif len(codes) == 2:  # One test tells both apart.
            codes = codes[1:]
        inputs.extend(OneOf(index, (code,)) for code in codes)
    return inputs


def _compute(tree_input: TreeInput, values: Floats) -> Floats:
    if isinstance(tree_input, int):
        return values[tree_input]
    return tree_input.membership(values[tree_input.column])


def _name(tree_input: TreeInput, schema: Schema) -> str:
    """Keep the name of a column of numbers or of 0 and 1, so that the tree takes such a table."""
    if isinstance(tree_input, int):
        return schema.names[tree_input]
    column = schema.columns[tree_input.column]
    if column.categories == (0, 1) and tree_input == OneOf(tree_input.column, (1,)):
        return column.name
    return tree_input.describe(schema)
