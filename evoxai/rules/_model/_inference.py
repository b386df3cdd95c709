"""How rules decide: the strongest wins, the earlier on a tie. Crisp rules thus form a list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from evoxai._core.records import Record, finite_array, position_of, require
from evoxai._core.types import Floats, Integers, Labels
from evoxai._tables import Schema
from evoxai.rules._model._formula import Formula
from evoxai.rules._model._readable import (
    HasConditions,
    Membership,
    ReadableModel,
    memberships_on,
    strength,
)
from evoxai.rules._model._records import conditions_from_record, conditions_to_record
from evoxai.rules._model.expression import All, Expression, First, Highest, Label, Number


@dataclass(frozen=True)
class Rule(HasConditions):
    """Conditions joined by AND, and the position of the class that they predict."""

    label: int


Rules: TypeAlias = tuple[Rule, ...]


def winners(rules: Sequence[Rule], membership: Membership, n_rows: int) -> Integers:
    """Return the position of each row's winning rule, or ``len(rules)`` where none fires."""
    winner = np.full(n_rows, len(rules))
    best = np.zeros(n_rows)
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
    def has_plain_reading(self) -> bool:
        return self.is_fuzzy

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

    def formula(self) -> Formula:
        formula = Formula(self)
        labels = tuple(Label(int(rule.label)) for rule in self.rules)
        default = Label(int(self.default))
        prediction: Expression
        if self.is_fuzzy:
            strengths = formula.add_step("rule", self._add_conditions(formula))
            # The default rule has the strength 0 and comes first, so it wins where no rule fires.
            prediction = Highest((Number(0.0), *strengths), (default, *labels))
        else:
            prediction = First(tuple(map(_holds, self.rules)), labels, default)
        formula.outputs["prediction"] = prediction
        return formula

    def to_record(self) -> Record:
        """Return the stored form."""
        endings = [
            {"then": outcome, "probabilities": shares}
            for outcome, shares in zip(self.outcomes, self.shares.tolist(), strict=True)
        ]
        default = endings.pop()
        rules = [
            {"if": conditions_to_record(rule.conditions, self.schema), **ending}
            for rule, ending in zip(self.rules, endings, strict=True)
        ]
        return {"classes": self.classes, "rules": rules, "else": default}

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes = record["classes"]
        entries = [*record["rules"], record["else"]]
        labels = [position_of(classes.tolist(), entry["then"]) for entry in entries]
        rules = tuple(
            Rule(conditions_from_record(entry["if"], schema), label)
            for entry, label in zip(record["rules"], labels[:-1], strict=True)
        )
        stored_shares = [entry["probabilities"] for entry in entries]
        shares = finite_array(stored_shares, (len(entries), len(classes)))
        require((shares >= 0).all() and np.allclose(shares.sum(axis=1), 1), "bad probabilities")
        return cls(classes, schema, rules, labels[-1], favouring(labels, shares))


def _holds(rule: Rule) -> Expression:
    return All(tuple(condition.expression() for condition in rule.conditions))


def favouring(labels: Sequence[int], shares: Floats) -> Floats:
    """Make each rule's own class its likeliest, so that probabilities never contradict it."""
    shares = shares.copy()
    for row, label in zip(shares, labels, strict=True):
        if row.argmax() != label:
            row[label] = row.max() * (1 + 1e-9)
            row /= row.sum()
    return shares
