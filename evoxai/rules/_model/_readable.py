"""What all models made of conditions share: rule bases and scorecards."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from evoxai._core.types import Floats
from evoxai._tables import Schema
from evoxai.rules._model._condition import Condition
from evoxai.rules._model._formula import Formula
from evoxai.rules._model._origin import HasOrigin
from evoxai.rules._model._terms import Term
from evoxai.rules._model._training import TrainingSummary
from evoxai.rules._model._words import count_noun
from evoxai.rules._model.expression import Expression, Least

Membership: TypeAlias = Callable[[Condition], Floats]


@dataclass(frozen=True)
class HasConditions:
    """Any kind of rule. Its conditions are joined by AND."""

    conditions: tuple[Condition, ...]

    @property
    def is_fuzzy(self) -> bool:
        """Whether the rule can hold in part."""
        return any(condition.is_fuzzy for condition in self.conditions)

    def plain(self, schema: Schema | None = None) -> Self:
        """Return the rule as a reader takes it; see ``Condition.plain``."""
        crisp: list[Condition] = []
        for condition in self.conditions:
            crisp.extend(condition.plain(schema))
        return replace(self, conditions=tuple(crisp))


def memberships_on(values: Floats) -> Membership:
    """Evaluate conditions on encoded columns."""
    return lambda condition: condition.membership(values[condition.column])


def strength(rule: HasConditions, membership: Membership) -> Floats:
    """Return how strongly a rule holds on each row: as its weakest condition does.

    The minimum is the fuzzy AND of Zadeh (1965), "Fuzzy sets".
    """
    return reduce(np.minimum, map(membership, rule.conditions))


def size(rules: Iterable[HasConditions]) -> int:
    """Count conditions."""
    return sum(len(rule.conditions) for rule in rules)


class ReadableModel(HasOrigin):
    """A model that is a few rules, and whose ``str()`` is the whole of it."""

    rules: Sequence[Any]  # each HasConditions
    training: TrainingSummary | None = None

    adds_points: ClassVar[bool] = False  # whether all rules count, rather than one winner

    @property
    def groups(self) -> list[tuple[Any, ...]]:
        """The members of ``rules`` that make up each printed rule. They share their conditions."""
        return [(rule,) for rule in self.rules]

    @property
    def n_rules(self) -> int:
        """The number of rules, without the default rule."""
        return len(self.groups)

    @property
    def n_conditions(self) -> int:
        """The number of conditions, summed over the rules; for a tree, the number of its splits."""
        if self.n_splits is not None:
            return self.n_splits
        return len(self._all_conditions())

    @property
    def n_categories(self) -> int:
        """The number of categories that the conditions name, summed over the rules."""
        return sum(condition.n_categories for condition in self._all_conditions())

    @property
    def sizes(self) -> dict[str, float]:
        """The measures of size that a comparison reports."""
        per_rule = len(self._all_conditions()) / self.n_rules if self.n_rules else np.nan
        return {
            "n_rules": self.n_rules,
            "n_conditions": self.n_conditions,
            "conditions_per_rule": per_rule,
        }

    @property
    def is_fuzzy(self) -> bool:
        """Whether some condition is a fuzzy term."""
        return any(rule.is_fuzzy for rule in self.rules)

    @property
    def has_plain_reading(self) -> bool:
        """Whether the text invites a quick reading, ``plain()``, that can give other answers."""
        return False

    @property
    def has_risk_table(self) -> bool:
        """Whether one total of points gives the probability."""
        return False

    @property
    def has_probabilities(self) -> bool:
        """False for written IF rules, which were never measured on rows."""
        return self.task.is_classification and (self.adds_points or self.schema.complete)

    @property
    def probability_meaning(self) -> str:
        """What the probabilities are measured against, in a sentence."""
        if self.training is None:
            return "These rules do not say what their probabilities were fitted to."
        return self.training.probability_meaning

    @property
    def conditions(self) -> list[Condition]:
        """The distinct conditions, in the order in which they first appear."""
        return list(dict.fromkeys(self._all_conditions()))

    @property
    def fuzzy_terms(self) -> list[Term]:
        """The distinct terms, by column."""
        terms = [condition for condition in self.conditions if isinstance(condition, Term)]
        return sorted(terms, key=lambda term: (term.column, term.shape))

    @property
    def used(self) -> list[int]:
        """The positions, in ``schema``, of the columns that some condition reads."""
        return sorted({condition.column for condition in self._all_conditions()})

    def strengths(self, values: Floats) -> Floats:
        """Return how strongly each rule holds on encoded rows, with the shape (rules, rows)."""
        membership = memberships_on(values)
        by_rule = [strength(rule, membership) for rule in self.rules]
        return np.reshape(by_rule, (-1, values.shape[1]))

    def formula(self) -> Formula:
        """Return the model as the expression tree that exports print."""
        raise NotImplementedError

    def terms(self) -> pd.DataFrame:
        """Return a row per fuzzy term in use, with its knots and its meaning in words."""
        names = self.schema.names
        rows = [
            (names[term.column], term.name, term.knots, term.meaning()) for term in self.fuzzy_terms
        ]
        return pd.DataFrame(rows, columns=["column", "term", "knots", "meaning"])

    def describe_size(self) -> str:
        """Format the size, such as ``2 rules, 3 conditions, naming 5 categories``."""
        unit = "condition" if self.n_splits is None else "split"
        parts = [count_noun(self.n_rules, "rule"), count_noun(self.n_conditions, unit)]
        if self.n_categories:
            parts.append(f"naming {count_noun(self.n_categories, 'category', 'categories')}")
        return ", ".join(parts)

    def _all_conditions(self) -> list[Condition]:
        conditions = []
        for group in self.groups:
            conditions.extend(group[0].conditions)
        return conditions

    def add_strengths(self, formula: Formula) -> list[Expression]:
        """Add the step ``condition`` to a formula, and return each rule's strength."""
        conditions = self.conditions
        degrees = formula.add_step("condition", [condition.degree() for condition in conditions])
        degree_of = dict(zip(conditions, degrees, strict=True))
        strengths: list[Expression] = []
        for rule in self.rules:
            strengths.append(Least(tuple(degree_of[condition] for condition in rule.conditions)))
        return strengths
