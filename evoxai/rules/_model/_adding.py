"""How a scorecard decides: each rule adds its points to a total, whatever the others do."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoxai._core.records import Record, finite, finite_array, position_of, require
from evoxai._core.types import Floats, Labels
from evoxai._tables import Schema, Task
from evoxai.rules._model._formula import Formula
from evoxai.rules._model._readable import HasConditions, ReadableModel, memberships_on, strength
from evoxai.rules._model._records import conditions_from_record, conditions_to_record
from evoxai.rules._model.expression import (
    Compare,
    Expression,
    First,
    Highest,
    Label,
    Number,
    Product,
    Rounded,
    Sum,
)

# A class's total is rounded to this many decimals, so that a tie on paper is a tie here too.
DECIMALS = 9


@dataclass(frozen=True)
class ScoringRule(HasConditions):
    """Conditions joined by AND, which give up to ``points`` to a class or, if none, to a number.

    ``label`` is the class's position. Of two classes, only the second gets points.
    """

    points: float
    label: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class AddingRules(ReadableModel):
    """The inference of a :class:`Scorecard`, on which its text, evidence and exports are built."""

    classes: Labels
    schema: Schema
    rules: tuple[ScoringRule, ...]
    base: tuple[float, ...]  # one for each of `scored`
    points_to_double: float = 10.0
    cut: float = 0.0

    adds_points = True

    @property
    def scored(self) -> list[int | None]:
        """The ``label`` of each total: ``None`` for a number, else the classes that get points."""
        if self.task.is_regression:
            return [None]
        if self.task.is_binary:
            return [1]
        return [*range(len(self.classes))]

    @property
    def has_risk_table(self) -> bool:
        return self.task.is_binary

    def contributions(self, values: Floats) -> Floats:
        """Return the points that each rule gives encoded rows, with the shape (rules, rows)."""
        points = np.array([rule.points for rule in self.rules])
        return self.strengths(values) * points[:, None]

    def totals(self, values: Floats) -> Floats:
        """Add up the points of encoded rows, with the shape (``scored``, rows)."""
        totals = np.repeat(np.array(self.base, float)[:, None], values.shape[1], axis=1)
        membership = memberships_on(values)
        scored = self.scored
        for rule in self.rules:
            totals[scored.index(rule.label)] += rule.points * strength(rule, membership)
        if self.task.is_regression:
            return totals
        return totals.round(DECIMALS)

    def answers(self, values: Floats) -> Labels:
        """Return the class, or the number, for encoded rows."""
        totals = self.totals(values)
        if self.task.is_regression:
            return totals[0]
        if self.task.is_binary:
            return self.classes[np.where(totals[0] > self.cut, 1, 0)]
        return self.classes[totals.argmax(axis=0)]

    def probabilities(self, values: Floats) -> Floats:
        """Return the class probabilities of encoded rows, with the shape (rows, classes)."""
        return self.probabilities_of(self.totals(values))

    def probabilities_of(self, totals: Floats) -> Floats:
        """Turn totals into probabilities: every ``points_to_double`` double the odds."""
        if self.task.is_binary:
            totals = np.vstack([np.zeros_like(totals), totals])
        odds = np.exp2((totals - totals.max(axis=0)) / self.points_to_double)
        return (odds / odds.sum(axis=0)).T

    def plain(self) -> Self:
        """Return the card as a hasty reader takes it: each ramp is a step at its half-way point.

        For a good card of steps, fit one with ``steps=True``.

        Returns
        -------
        Scorecard
        """
        return replace(self, rules=tuple(rule.plain() for rule in self.rules))

    def formula(self) -> Formula:
        formula = Formula(self)
        sums = self._add_points(formula)
        if self.task.is_regression:
            formula.outputs["prediction"] = sums[0]
            return formula

        totals = formula.add_step("total", [Rounded(total, DECIMALS) for total in sums])
        labels = tuple(map(Label, range(len(self.classes))))
        if self.task.is_binary:
            is_above = Compare(totals[0], ">", Number(self.cut))
            formula.outputs["prediction"] = First((is_above,), (labels[1],), labels[0])
        else:
            formula.outputs["prediction"] = Highest(totals, labels)
        return formula

    def _add_points(self, formula: Formula) -> list[Expression]:
        """Add the steps ``condition`` and ``rule`` to a formula, and return each total."""
        products = [
            Product((Number(rule.points), rule_strength))
            for rule, rule_strength in zip(self.rules, self._add_conditions(formula), strict=True)
        ]
        given = formula.add_step("rule", products)
        sums: list[Expression] = []
        for label, base in zip(self.scored, self.base, strict=True):
            own = [given[at] for at, rule in enumerate(self.rules) if rule.label == label]
            sums.append(Sum((Number(base), *own)))
        return sums

    def to_record(self) -> Record:
        """Return the stored form."""
        labels = self.classes.tolist()
        rules = []
        for rule in self.rules:
            entry = {
                "if": conditions_to_record(rule.conditions, self.schema),
                "points": rule.points,
            }
            if rule.label is not None:
                entry["for"] = labels[rule.label]
            rules.append(entry)
        record: Record = {"classes": self.classes, "base": self.base, "rules": rules}
        if self.task.is_classification:
            record["points_to_double"] = self.points_to_double
            record["cut"] = self.cut
        return record

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes = record["classes"]
        rules = tuple(_rule_from_record(entry, classes, schema) for entry in record["rules"])
        card = cls(classes, schema, rules, tuple(map(finite, record["base"])))
        if card.task.is_classification:
            points_to_double = finite(record["points_to_double"])
            card = replace(card, points_to_double=points_to_double, cut=finite(record["cut"]))
        finite_array(card.base, (len(card.scored),))
        require(all(rule.label in card.scored for rule in rules), "points go to the first class")
        require(card.points_to_double > 0, "points_to_double is not above 0")
        return card


def _rule_from_record(record: Record, classes: Labels, schema: Schema) -> ScoringRule:
    conditions = conditions_from_record(record["if"], schema)
    points = finite(record["points"])
    if Task.of(classes).is_regression:
        return ScoringRule(conditions, points)
    return ScoringRule(conditions, points, position_of(classes.tolist(), record["for"]))
