"""The trade-off between size and fidelity."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table
from evoxai._core.records import Record, finite, require, typed
from evoxai._model import closeness
from evoxai._tables import Schema, TrainingSet
from evoxai.rules._model import AddingRules, CompetingRules, ReadableModel


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """The best rules found at each size, smallest first.

    It is a sequence of rule bases or scorecards, each more faithful than the one before; a card
    may instead be as faithful, with finer probabilities. Fidelity is the weighted share of training
    rows on which they give their target, or R² for a number. It is optimistic, since those rows
    chose them.
    """

    members: tuple[Any, ...]
    fidelities: tuple[float, ...]
    plain_fidelities: tuple[float, ...] | None = None

    @classmethod
    def measure(cls, candidates: Iterable[ReadableModel], data: TrainingSet) -> Self:
        """Score models on the real rows, and keep each that beats all smaller ones."""
        real = data if data.is_real.all() else data.take(np.flatnonzero(data.is_real))

        def fidelity(model: ReadableModel) -> float:
            answers = model.answers(real.values)
            if real.numbers is not None:
                return closeness(answers, real.numbers, real.weights, is_numeric=True)
            return float(np.average(answers == real.classes[real.labels], weights=real.weights))

        kept: list[tuple[Any, float]] = []
        scored = [(model, fidelity(model)) for model in candidates]
        for model, score in sorted(scored, key=lambda pair: (pair[0].n_conditions, -pair[1])):
            # A larger card that gives the same answers still gives better probabilities.
            is_finer = bool(kept) and isinstance(model, AddingRules) and score == kept[-1][1]
            if (
                not kept
                or score > kept[-1][1]
                or (is_finer and model.n_conditions > kept[-1][0].n_conditions)
            ):
                kept.append((model, score))
        members, fidelities = zip(*kept, strict=True)
        if not any(isinstance(model, CompetingRules) and model.is_fuzzy for model in members):
            return cls(members, fidelities)
        return cls(members, fidelities, tuple(fidelity(model.plain()) for model in members))

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.members)

    def __getitem__(self, position: int) -> Any:
        return self.members[position]

    def to_frame(self) -> pd.DataFrame:
        """Return ``n_conditions``, ``n_rules``, ``fidelity`` and, if fuzzy, ``plain_fidelity``."""
        sizes = [(rules.n_conditions, rules.n_rules) for rules in self]
        frame = pd.DataFrame(sizes, columns=["n_conditions", "n_rules"])
        frame["fidelity"] = self.fidelities
        if self.plain_fidelities is not None:
            frame["plain_fidelity"] = self.plain_fidelities
        return frame

    def select(self, *, n_conditions: int | None = None, min_fidelity: float | None = None) -> Any:
        """Choose a member.

        Parameters
        ----------
        n_conditions : int, optional
            Take the most faithful one with at most this many conditions in all.
        min_fidelity : float, optional
            Take the smallest one that is at least this faithful, from 0 to 1.

        Returns
        -------
        RuleBase or Scorecard

        Raises
        ------
        ValueError
            If none qualifies.
        """
        if n_conditions is None and min_fidelity is None:
            raise ValueError("Give n_conditions, min_fidelity or both.")
        fitting = [
            rules
            for rules, fidelity in zip(self, self.fidelities, strict=True)
            if (n_conditions is None or rules.n_conditions <= n_conditions)
            and (min_fidelity is None or fidelity >= min_fidelity)
        ]
        if not fitting:
            raise ValueError(f"No rule base has that size and fidelity. The front is:\n{self!r}")
        return fitting[-1 if min_fidelity is None else 0]

    def to_record(self) -> Record:
        """Return the stored form."""
        return {
            "members": self.members,
            "fidelities": self.fidelities,
            "plain_fidelities": self.plain_fidelities,
        }

    @classmethod
    def from_record(cls, record: Record, schema: Schema) -> Self:
        """Read the stored form."""
        members = tuple(typed(member, ReadableModel) for member in record["members"])
        fidelities, plain = tuple(map(finite, record["fidelities"])), record.get("plain_fidelities")
        require(len(members) == len(fidelities) == len(plain or members), "the front is uneven")
        return cls(members, fidelities, plain and tuple(map(finite, plain)))

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)

    def _repr_html_(self) -> str:
        return html_table(self.to_frame(), max_rows=None)
