"""What all models made of conditions share: rule bases and scorecards."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from evoxai._core.types import Floats
from evoxai._model import Model
from evoxai.rules._model._conditions import Condition, OneOf
from evoxai.rules._model._terms import Term
from evoxai.rules._model._words import count_noun

Membership: TypeAlias = Callable[[Condition], Floats]


class HasConditions(Protocol):
    """Any kind of rule."""

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The conditions, which are joined by AND."""


def memberships_on(values: Floats) -> Membership:
    """Evaluate conditions on encoded columns."""
    return lambda condition: condition.membership(values[condition.column])


def strength(rule: HasConditions, membership: Membership) -> Floats:
    """Return how strongly a rule holds on each row: as its weakest condition does."""
    return reduce(np.minimum, map(membership, rule.conditions))


def size(rules: Iterable[HasConditions]) -> int:
    """Count conditions."""
    return sum(len(rule.conditions) for rule in rules)


class ReadableModel(Model):
    """A model that is a few rules, and whose ``str()`` is the whole of it."""

    rules: Sequence[Any]  # each HasConditions

    @property
    def n_rules(self) -> int:
        """The number of rules, without the default rule."""
        return len(self.rules)

    @property
    def n_conditions(self) -> int:
        """The number of conditions, summed over the rules."""
        return size(self.rules)

    @property
    def n_categories(self) -> int:
        """The number of categories that the conditions name, summed over the rules."""
        return sum(len(c.codes) for r in self.rules for c in r.conditions if isinstance(c, OneOf))

    @property
    def conditions(self) -> list[Condition]:
        """The distinct conditions, in the order in which they first appear."""
        return list(dict.fromkeys(c for rule in self.rules for c in rule.conditions))

    @property
    def fuzzy_terms(self) -> list[Term]:
        """The distinct terms, by column."""
        terms = [condition for condition in self.conditions if isinstance(condition, Term)]
        return sorted(terms, key=lambda term: (term.column, term.shape))

    @property
    def used(self) -> list[int]:
        """The positions, in ``schema``, of the columns that some condition reads."""
        return sorted({condition.column for condition in self.conditions})

    def strengths(self, values: Floats) -> Floats:
        """Return how strongly each rule holds on encoded rows, with the shape (rules, rows)."""
        membership = memberships_on(values)
        return np.reshape([strength(r, membership) for r in self.rules], (-1, values.shape[1]))

    def terms(self) -> pd.DataFrame:
        """Return a row per fuzzy term in use, with its knots and its meaning in words."""
        names = self.schema.names
        rows = [(names[t.column], t.name, t.knots, t.meaning()) for t in self.fuzzy_terms]
        return pd.DataFrame(rows, columns=["column", "term", "knots", "meaning"])

    def describe_size(self) -> str:
        """Spell the size, such as ``2 rules, 3 conditions, naming 5 categories``."""
        parts = [count_noun(self.n_rules, "rule"), count_noun(self.n_conditions, "condition")]
        if self.n_categories:
            parts.append(f"naming {count_noun(self.n_categories, 'category', 'categories')}")
        return ", ".join(parts)
