"""How rules decide: the strongest wins, the earlier on a tie. Crisp rules thus form a list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from evoxai._core.records import Record, finite_array, position_of, require
from evoxai._core.types import Floats, Integers, Labels
from evoxai._tables import Schema
from evoxai.rules._model._conditions import Condition, condition_from_record, read_plainly
from evoxai.rules._model._readable import Membership, ReadableModel, memberships_on, strength


@dataclass(frozen=True)
class Rule:
    """Conditions joined by AND, and the position of the class that they predict."""

    conditions: tuple[Condition, ...]
    label: int

    def plain(self) -> "Rule":
        """Return the rule as a reader takes it."""
        return Rule(tuple(crisp for c in self.conditions for crisp in read_plainly(c)), self.label)


Rules: TypeAlias = tuple[Rule, ...]


def winners(rules: Sequence[Rule], membership: Membership, n_rows: int) -> Integers:
    """Return the position of each row's winning rule, or ``len(rules)`` where none fires."""
    winner, best = np.full(n_rows, len(rules)), np.zeros(n_rows)
    for position, rule in enumerate(rules):
        own = strength(rule, membership)
        np.putmask(winner, own > best, position)
        np.maximum(best, own, out=best)
    return winner


@dataclass(frozen=True, eq=False, repr=False)
class CompetingRules(ReadableModel):
    """The inference of a :class:`RuleBase`, on which its text, evidence and exports are built."""

    classes: Labels
    schema: Schema
    rules: Rules
    default: int
    shares: Floats  # class probabilities: a row per rule, then one for the default rule

    @property
    def is_fuzzy(self) -> bool:
        """Whether some condition is a fuzzy term."""
        return bool(self.fuzzy_terms)

    @property
    def labels(self) -> Integers:
        """The position in ``classes`` of each rule's class, then of the default rule's."""
        return np.array([*(rule.label for rule in self.rules), self.default])

    @property
    def outcomes(self) -> list[Any]:
        """The class of each rule, then of the default rule."""
        return self.classes[self.labels].tolist()

    def winners(self, values: Floats) -> Integers:
        """Return the position of the rule that decides each encoded row."""
        return winners(self.rules, memberships_on(values), values.shape[1])

    def answers(self, values: Floats) -> Labels:
        """Return the class of each encoded row's winning rule."""
        return self.classes[self.labels[self.winners(values)]]

    def probabilities(self, values: Floats) -> Floats:
        """Return the class shares among the training rows that each row's winning rule decided."""
        return self.shares[self.winners(values)]

    def plain(self) -> Self:
        """Return fuzzy rules as a reader takes them, as a crisp rule base.

        Each term is true from its half-way point, the first rule that holds decides, and ELSE
        applies where none does. Each rule keeps its probabilities. Crisp rules stay as they are.

        Returns
        -------
        RuleBase
        """
        return replace(self, rules=tuple(rule.plain() for rule in self.rules))

    def to_record(self) -> Record:
        """Return the stored form."""
        *rules, default = (
            {"then": outcome, "probabilities": shares}
            for outcome, shares in zip(self.outcomes, self.shares.tolist(), strict=True)
        )
        premises = ([c.to_record(self.schema) for c in rule.conditions] for rule in self.rules)
        rules = [{"if": premise} | rule for premise, rule in zip(premises, rules, strict=True)]
        return {"classes": self.classes, "rules": rules, "else": default}

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes, entries = record["classes"], [*record["rules"], record["else"]]
        labels = [position_of(classes.tolist(), entry["then"]) for entry in entries]
        rules = tuple(
            Rule(tuple(condition_from_record(c, schema) for c in entry["if"]), label)
            for entry, label in zip(record["rules"], labels, strict=False)
        )
        shares = finite_array([e["probabilities"] for e in entries], (len(entries), len(classes)))
        require(all(rule.conditions for rule in rules), "a rule has no condition")
        require((shares >= 0).all() and np.allclose(shares.sum(axis=1), 1), "bad probabilities")
        return cls(classes, schema, rules, labels[-1], favouring(labels, shares))


def favouring(labels: Sequence[int], shares: Floats) -> Floats:
    """Make each rule's own class its likeliest, so that probabilities never contradict it."""
    shares = shares.copy()
    for row, label in zip(shares, labels, strict=True):
        if row.argmax() != label:
            row[label] = row.max() * (1 + 1e-9)
            row /= row.sum()
    return shares
