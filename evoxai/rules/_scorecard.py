"""The scorecard: rules that add up."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Table
from evoxai.rules._counterfactuals import Goal, change_rows, goal_of_card
from evoxai.rules._evidence import ScorecardEvidence, card_decisions, card_evidence
from evoxai.rules._exports import Exports
from evoxai.rules._reasons import CardReasons, Reasons
from evoxai.rules._text import ScorecardText


class Scorecard(ScorecardText, Exports):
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

    def what_if(self, X: Any, *, to: Any, fixed: Any = None) -> pd.DataFrame:
        """Change as few cells of each row as give an answer, and those as little as possible.

        Numbers stay within their training range, and whole if they were. No cell is emptied.

        Parameters
        ----------
        X : table, Series or dict
        to : class label, number or pair of numbers
            A number is to be reached or passed, from whichever side the row is on. A pair is the
            lowest and highest answer that will do; ``None`` leaves an end open.
        fixed : list of str, optional
            Columns that may not change.

        Returns
        -------
        DataFrame
            The rows of ``X`` that can get the answer, changed, under their own index.
        """
        changed, _ = change_rows(self.goal(to), X, fixed)
        return changed

    def goal(self, to: Any) -> Goal:
        """Return what these rules must satisfy to give an answer, for ``what_if``."""
        return goal_of_card(self, to)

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
