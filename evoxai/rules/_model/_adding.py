"""How a scorecard decides: each rule adds its points to a total, whatever the others do."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evoxai._core.records import Record, finite, finite_array, position_of, require
from evoxai._core.types import Floats, Labels
from evoxai._tables import Schema, Task
from evoxai.rules._model._formula import Formula
from evoxai.rules._model._readable import HasConditions, ReadableModel, memberships_on, strength
from evoxai.rules._model._records import conditions_from_record, conditions_to_record
from evoxai.rules._model.expression import (
    Expression,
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

    ``label`` is the class's position. Of two classes, only the event gets points.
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
            return [self.classes.tolist().index(self.event)]
        return [*range(len(self.classes))]

    @property
    def groups(self) -> list[tuple[Any, ...]]:
        """Neighbours that give other classes points on the same conditions print as one rule."""
        groups: list[tuple[ScoringRule, ...]] = []
        for rule in self.rules:
            if groups and _joins(rule, groups[-1]):
                groups[-1] += (rule,)
            else:
                groups.append((rule,))
        return groups

    @property
    def has_risk_table(self) -> bool:
        return self.task.is_binary

    def with_event(self, positive: Any, threshold: float | None = None) -> Self:
        """Name the event. Of two classes, the points then count towards it."""
        card = super().with_event(positive, threshold)
        if card.scored == self.scored:
            return card
        (label,) = card.scored
        rules = tuple(replace(rule, points=-rule.points, label=label) for rule in self.rules)
        # Unlike a minus sign, subtracting from zero never gives -0.0.
        return replace(card, rules=rules, base=(0.0 - self.base[0],), cut=0.0 - self.cut)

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
        return self.classes[self.class_totals(totals, self.cut).argmax(axis=0)]

    def class_totals(self, totals: Floats, unscored: float) -> Floats:
        """Return a total for every class. Of two, the one that gets no points has ``unscored``.

        With ``cut`` for that, the highest total is the answer, the earlier class on a tie.
        """
        every = np.full((len(self.classes), totals.shape[1]), float(unscored))
        every[np.array(self.scored)] = totals
        return every

    def probabilities(self, values: Floats) -> Floats:
        """Return the class probabilities of encoded rows, with the shape (rows, classes)."""
        return self.probabilities_of(self.totals(values))

    def probabilities_of(self, totals: Floats) -> Floats:
        """Turn totals into probabilities: every ``points_to_double`` double the odds."""
        totals = self.class_totals(totals, 0.0)
        odds = np.exp2((totals - totals.max(axis=0)) / self.points_to_double)
        return (odds / odds.sum(axis=0)).T

    def plain(self) -> Self:
        """Return the card as a hasty reader takes it: each ramp is a step at its half-way point.

        For a good card of steps, fit one with ``steps=True``.

        Returns
        -------
        Scorecard
        """
        return replace(self, rules=tuple(rule.plain(self.schema) for rule in self.rules))

    def formula(self) -> Formula:
        formula = Formula(self)
        sums = self._add_points(formula)
        if self.task.is_regression:
            formula.outputs["prediction"] = sums[0]
            return formula

        formula.add_step("total", [Rounded(total, DECIMALS) for total in sums])
        labels = tuple(map(Label, range(len(self.classes))))
        formula.outputs["prediction"] = Highest(self.class_totals_in(formula, self.cut), labels)
        return formula

    def class_totals_in(self, formula: Formula, unscored: float) -> tuple[Expression, ...]:
        """Return ``class_totals`` as expressions of the card's formula."""
        own = dict(zip(self.scored, formula.references("total"), strict=True))
        return tuple(own.get(label, Number(unscored)) for label in range(len(self.classes)))

    def _add_points(self, formula: Formula) -> list[Expression]:
        """Add the steps ``condition`` and ``rule`` to a formula, and return each total."""
        products = [
            Product((Number(rule.points), rule_strength))
            for rule, rule_strength in zip(self.rules, self.add_strengths(formula), strict=True)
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
        return record | self._origin_to_record()

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        classes = record["classes"]
        rules = tuple(_rule_from_record(entry, classes, schema) for entry in record["rules"])
        card = cls(classes, schema, rules, tuple(map(finite, record["base"])))
        card = card._with_stored_origin(record)
        if card.task.is_classification:
            points_to_double = finite(record["points_to_double"])
            card = replace(card, points_to_double=points_to_double, cut=finite(record["cut"]))
        finite_array(card.base, (len(card.scored),))
        require(all(rule.label in card.scored for rule in rules), "points go to the wrong class")
        require(card.points_to_double > 0, "points_to_double is not above 0")
        return card


def _joins(rule: ScoringRule, group: tuple[ScoringRule, ...]) -> bool:
    is_for_another_class = all(rule.label != other.label for other in group)
    return is_for_another_class and rule.conditions == group[0].conditions


def _rule_from_record(record: Record, classes: Labels, schema: Schema) -> ScoringRule:
    conditions = conditions_from_record(record["if"], schema)
    points = finite(record["points"])
    if Task.of(classes).is_regression:
        return ScoringRule(conditions, points)
    return ScoringRule(conditions, points, position_of(classes.tolist(), record["for"]))
