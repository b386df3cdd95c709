"""How a scorecard decides: each rule adds its points to a total, whatever the others do."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evoxai._core.records import Record, finite, finite_array, position_of, require
from evoxai._core.types import Floats, Labels
from evoxai._tables import Schema
from evoxai.rules._model._conditions import Condition, condition_from_record, read_plainly
from evoxai.rules._model._readable import ReadableModel, memberships_on, strength

# A class's total is rounded to this many decimals, so that a tie on paper is a tie here too.
DECIMALS = 9


@dataclass(frozen=True)
class ScoringRule:
    """Conditions joined by AND, which give up to ``points`` to a class or, if none, to a number.

    ``label`` is the class's position. Of two classes, only the second gets points.
    """

    conditions: tuple[Condition, ...]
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

    @property
    def scored(self) -> list[int | None]:
        """The ``label`` of each total: ``None`` for a number, else the classes that get points."""
        n_classes = len(self.classes)
        return [None] if not n_classes else [1] if n_classes == 2 else [*range(n_classes)]

    @property
    def is_fuzzy(self) -> bool:
        """Whether some condition is a ramp."""
        return bool(self.fuzzy_terms)

    def contributions(self, values: Floats) -> Floats:
        """Return the points that each rule gives encoded rows, with the shape (rules, rows)."""
        return self.strengths(values) * np.reshape([rule.points for rule in self.rules], (-1, 1))

    def totals(self, values: Floats) -> Floats:
        """Add up the points of encoded rows, with the shape (``scored``, rows)."""
        totals = np.repeat(np.array(self.base, float)[:, None], values.shape[1], axis=1)
        membership, scored = memberships_on(values), self.scored
        for rule in self.rules:
            totals[scored.index(rule.label)] += rule.points * strength(rule, membership)
        return totals.round(DECIMALS) if self.task.is_classification else totals

    def answers(self, values: Floats) -> Labels:
        """Return the class, or the number, for encoded rows."""
        totals = self.totals(values)
        if self.task.is_regression:
            return totals[0]
        if self.task.is_binary:
            return self.classes[(totals[0] > self.cut).astype(int)]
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
        rules = (
            replace(rule, conditions=tuple(s for c in rule.conditions for s in read_plainly(c)))
            for rule in self.rules
        )
        return replace(self, rules=tuple(rules))

    def to_record(self) -> Record:
        """Return the stored form."""
        labels = self.classes.tolist()
        rules = [
            {"if": [c.to_record(self.schema) for c in rule.conditions], "points": rule.points}
            | ({} if rule.label is None else {"for": labels[rule.label]})
            for rule in self.rules
        ]
        scale = {"points_to_double": self.points_to_double, "cut": self.cut} if labels else {}
        return {"classes": self.classes, "base": self.base, "rules": rules} | scale

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        labels = record["classes"].tolist()
        rules = tuple(
            ScoringRule(
                tuple(condition_from_record(condition, schema) for condition in entry["if"]),
                finite(entry["points"]),
                position_of(labels, entry["for"]) if labels else None,
            )
            for entry in record["rules"]
        )
        scale = (finite(record[name]) for name in ("points_to_double", "cut") if labels)
        card = cls(record["classes"], schema, rules, tuple(map(finite, record["base"])), *scale)
        finite_array(card.base, (len(card.scored),))
        require(all(rule.conditions for rule in rules), "a rule has no condition")
        require(all(rule.label in card.scored for rule in rules), "points go to the first class")
        require(card.points_to_double > 0, "points_to_double is not above 0")
        return card
