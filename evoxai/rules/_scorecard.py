"""The scorecard: rules that add up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Integers, Table
from evoxai.rules._counterfactuals import Goal, goal_of_card
from evoxai.rules._decisions import WorkingRules
from evoxai.rules._evidence import (
    Claim,
    ScorecardEvidence,
    card_claims,
    card_decisions,
    card_evidence,
)
from evoxai.rules._exports import ScorecardExports
from evoxai.rules._reasons import CardReasons, Reasons, leading_card_rules
from evoxai.rules._text import ScorecardText


@dataclass(frozen=True, eq=False, repr=False)
class Scorecard(WorkingRules, ScorecardText, ScorecardExports):
    """Rules that each give points, in the user's column names, units and class labels.

    A rule gives its points times the truth of its weakest condition, whatever the other rules do.
    The total is the predicted number or, for classes, sets the odds. A missing cell fails every
    condition but ``is missing``. ``str()`` gives the whole model, and :func:`parse` reads it back.

    Estimators build scorecards: find one in ``rules_``.

    Attributes
    ----------
    classes : ndarray
        The class labels, in the order of the columns of ``predict_proba``; empty for a number.
    base : tuple of float
        Where each total starts. There is one total for a number, one for the second of two
        classes, and otherwise one for each class.
    rules : tuple
        Each has ``conditions``, ``points``, and ``label``: its class's position, or ``None``.
    points_to_double : float
        How many points double the odds.
    cut : float
        Of two classes, the second is the answer above this total. At 0 the odds are even.
    """

    def decisions(self, X: Table) -> pd.DataFrame:
        """Say how each row adds up.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        DataFrame
            With the index of ``X``: the ``prediction``, the ``total`` (the highest, if there are
            several), the predicted class's ``probability``, and the points from ``rule 1`` on.
        """
        return card_decisions(self, X)

    def why(self, row: Any) -> Reasons:
        """Give the reasons for an answer, ranked and in words, with the row's own values.

        A class's reasons are ranked by the points that a rule gives to it, or withholds from the
        runner-up; rules that speak against it come last. A number's go by the points given.

        Parameters
        ----------
        row : Series, dict or table

        Returns
        -------
        Reasons
        """
        return CardReasons(self, row)

    def goal(self, to: Any) -> Goal:
        """Return what these rules must satisfy to give an answer."""
        return goal_of_card(self, to)

    def claims(self, values: Floats) -> Iterator[Claim]:
        """Yield the encoded rows to which each rule gives at least half its points."""
        return card_claims(self, values)

    def leading_rules(self, values: Floats) -> Integers:
        """Return the number of the rule that ``why`` ranks first for each encoded row, or 0."""
        return leading_card_rules(self, values)

    def evidence(
        self, X: Table, y: ArrayLike, probabilities: ArrayLike | None = None
    ) -> ScorecardEvidence:
        """Measure the card against true targets, or against another model's answers.

        Parameters
        ----------
        X : DataFrame or array-like
        y : array-like of shape (n_rows,)
        probabilities : array-like of shape (n_rows, n_classes), optional
            That model's probabilities. Of two classes, the second's are enough.

        Returns
        -------
        ScorecardEvidence
        """
        return card_evidence(self, X, y, probabilities)
