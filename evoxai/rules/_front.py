"""The trade-off between size and fidelity."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import pandas as pd

from evoxai.rules._rule_base import RuleBase


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """The best rule base found at each size, smallest first.

    It is a sequence of :class:`RuleBase`, each more faithful than the one before. Fidelity is the
    weighted share of training rows on which the rules give their target, so it is optimistic.
    """

    _members: tuple[RuleBase, ...]
    _fidelities: tuple[float, ...]

    @classmethod
    def _of(cls, scored: Iterable[tuple[RuleBase, float]]) -> Self:
        """Keep each rule base that beats all smaller ones."""
        members: list[RuleBase] = []
        fidelities: list[float] = []
        for rules, fidelity in sorted(scored, key=lambda pair: (pair[0].n_conditions, -pair[1])):
            if not members or fidelity > fidelities[-1]:
                members.append(rules)
                fidelities.append(fidelity)
        return cls(tuple(members), tuple(fidelities))

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[RuleBase]:
        return iter(self._members)

    def __getitem__(self, position: int) -> RuleBase:
        return self._members[position]

    def to_frame(self) -> pd.DataFrame:
        """Return ``n_conditions``, ``n_rules`` and ``fidelity`` for each rule base."""
        sizes = [(rules.n_conditions, rules.n_rules) for rules in self]
        frame = pd.DataFrame(sizes, columns=["n_conditions", "n_rules"])
        return frame.assign(fidelity=self._fidelities)

    def select(
        self, *, n_conditions: int | None = None, min_fidelity: float | None = None
    ) -> RuleBase:
        """Choose a rule base.

        Parameters
        ----------
        n_conditions : int, optional
            Take the most faithful one with at most this many conditions in all.
        min_fidelity : float, optional
            Take the smallest one that is at least this faithful, from 0 to 1.

        Returns
        -------
        RuleBase

        Raises
        ------
        ValueError
            If none qualifies.
        """
        if n_conditions is None and min_fidelity is None:
            raise ValueError("Give n_conditions, min_fidelity or both.")
        fitting = [
            rules
            for rules, fidelity in zip(self, self._fidelities, strict=True)
            if (n_conditions is None or rules.n_conditions <= n_conditions)
            and (min_fidelity is None or fidelity >= min_fidelity)
        ]
        if not fitting:
            raise ValueError(f"No rule base has that size and fidelity. The front is:\n{self!r}")
        return fitting[-1 if min_fidelity is None else 0]

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, border=0)
