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

# Strengths tie within this share of the greater, so that a tie on paper is a tie in floats too:
# (0.3 - 0.1) / (0.5 - 0.1) comes to a little under 0.5.
TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Rule(HasConditions):
    """Conditions joined by AND, and the position of the class that they predict."""

    label: int


Rules: TypeAlias = tuple[Rule, ...]


def winners(rules: Sequence[Rule], membership: Membership, n_rows: int) -> Integers:
    """Return the position of each row's winning rule, or ``len(rules)`` where none fires."""
    winner = np.full(n_rows, len(rules))
    to_reach = np.zeros(n_rows)  # the least strength that ties with the best of the later rules
    for position in reversed(range(len(rules))):
        own = strength(rules[position], membership)
        np.putmask(winner, (own > 0) & (own >= to_reach), position)
        np.maximum(to_reach, own * (1 - TIE_TOLERANCE), out=to_reach)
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
        return replace(self, rules=tuple(rule.plain(self.schema) for rule in self.rules))

    def formula(self) -> Formula:
        formula = Formula(self)
        labels = [Label(label) for label in self.labels.tolist()]
        formula.outputs["prediction"] = self.of_winner(formula, labels)
        return formula

    def of_winner(self, formula: Formula, results: Sequence[Expression]) -> Expression:
        """Return the winning rule's result. There is one for each rule, and last the default's."""
        *own, default = results
        if not self.is_fuzzy:
            return First(tuple(map(_holds, self.rules)), tuple(own), default)
        strengths = formula.add_step("rule", self.add_strengths(formula))
        # The default rule has the strength 0 and comes first, so it wins where no rule fires.
        return Highest((Number(0.0), *strengths), (default, *own), TIE_TOLERANCE)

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
        return {
            "classes": self.classes,
            "rules": rules,
            "else": default,
            **self._origin_to_record(),
        }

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
        rule_base = cls(classes, schema, rules, labels[-1], favouring(labels, shares))
        return rule_base._with_stored_origin(record)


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
