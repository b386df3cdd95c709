"""What to try when rules fail, as the flags of ``evoxai explain``."""

import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoxai.report._verdict._truth import AgainstTruth
from evoxai.rules._evidence import Ranking

_BALANCE = 'weigh the classes equally (--balanced, or class_weight="balanced")'
MORE_CONDITIONS = "allow more conditions (--conditions, or select)"
_ALL_METHODS = "compare all methods (--method all)"
FOR_A_BIASED_MEAN = (
    "A fit discounts a few very large targets. Take the answers as typical values, and do not add "
    "them up."
)
_FOLLOW_PROBABILITIES = "--method scorecard"


def ways_to_weigh(rules: Any) -> str:
    """List what may make rules heed a rare class, without what has been done already."""
    if rules.training is not None and rules.training.is_reweighted:
        return f"{MORE_CONDITIONS}, or {_ALL_METHODS}"
    return f"{_BALANCE}, {MORE_CONDITIONS}, or {_ALL_METHODS}"


@dataclass(frozen=True)
class Cures:
    """The cures that suit some rules.

    ``oracle`` names what they imitate, if anything. ``rankings`` has, for each of two classes, how
    its probability by that model ranks the true rows; it is empty if there is none to cut.
    """

    truth: AgainstTruth
    oracle: str | None
    rankings: dict[Any, Ranking]

    def for_a_missed_class(self, label: Any) -> str:
        """Say how to catch more of a true class."""
        if label not in self.rankings or not 0 < self.rankings[label].even_cut() < 1:
            return f"To catch more, {ways_to_weigh(self.truth.rules)}."
        cut = np.format_float_positional(self.rankings[label].even_cut())
        flags = f"{_FOLLOW_PROBABILITIES} --positive {shlex.quote(str(label))} --threshold {cut}"
        return f"To catch more, follow the {self.oracle}'s probability and cut it lower: {flags}"

    def for_a_poor_ranking(self) -> str:
        """Say how to rank the rows as the imitated model does."""
        if self.truth.rules.adds_points:
            return f"To rank them better, {MORE_CONDITIONS}, or {_ALL_METHODS}."
        return (
            f"To rank them better, follow the {self.oracle}'s probability "
            f"({_FOLLOW_PROBABILITIES}), or {_ALL_METHODS}."
        )

    def for_no_skill(self) -> str:
        """Say what to try if the rules do no better than a constant."""
        if self.oracle is None:
            cause = "The columns may say too little about the target."
            if self.truth.rules.task.is_regression:
                return f"{cause} Do not read meaning into these rules."
            return f"{cause} To be sure, {ways_to_weigh(self.truth.rules)}."
        if not self._oracle_has_skill():
            return (
                f"The {self.oracle} does no better, so the columns may say too little about the "
                "target. Do not read meaning into these rules."
            )
        return f"The {self.oracle} does better, so {MORE_CONDITIONS}, or {_ALL_METHODS}."

    def is_a_matter_of_the_cut(self) -> bool:
        """Whether some model tells the classes apart, so that only its cut hides that."""
        return any(own.ranks_beyond_chance for own in self.truth.performances.values())

    def _oracle_has_skill(self) -> bool:
        return self.truth.performances[str(self.oracle)].beats_chance
