"""The rule base: the model that a person reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Integers, Table
from evoxai.rules._counterfactuals import Goal, WinningRule
from evoxai.rules._decisions import WorkingRules
from evoxai.rules._evidence import Claim, Evidence, rule_claims, rule_decisions, rule_evidence
from evoxai.rules._exports import RuleBaseExports
from evoxai.rules._reasons import Reasons, RuleReasons
from evoxai.rules._text import RuleBaseText


@dataclass(frozen=True, eq=False, repr=False)
class RuleBase(WorkingRules, RuleBaseText, RuleBaseExports):
    """Fuzzy or crisp rules in the user's column names, units and class labels.

    A rule is as strong as its weakest condition. The strongest rule wins, the earlier on a tie,
    and the default rule applies where none fires. Among crisp rules that is the first that holds.
    A missing cell fails every condition but ``is missing``; an unseen category matches no
    category. ``str()`` gives the whole model, and :func:`parse` reads it back.

    Estimators build rule bases: find one in ``rules_``.

    Attributes
    ----------
    classes : ndarray
        The class labels, in the order of the columns of ``predict_proba``.
    """

    def decisions(self, X: Table) -> pd.DataFrame:
        """Say how each row is decided.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        DataFrame
            With the index of ``X``: the ``prediction``, the winning ``rule`` (0 is the default
            rule) and its ``strength``, and the strongest rule for another class, if one fires,
            as ``rival``, ``rival_class`` and ``rival_strength``.
        """
        return rule_decisions(self, X)

    def why(self, row: Any) -> Reasons:
        """Give the reasons for an answer, ranked and in words, with the row's own values.

        The deciding rule comes first, then others that hold for the same class. The rules for
        another class follow: those missed by the fewest conditions first, the overruled last.

        Parameters
        ----------
        row : Series, dict or table

        Returns
        -------
        Reasons
        """
        return RuleReasons(self, row)

    def goal(self, to: Any) -> Goal:
        """Return what these rules must satisfy to give an answer."""
        return WinningRule(self, to)

    def claims(self, values: Floats) -> Iterator[Claim]:
        """Yield the encoded rows that each rule decides, and last those of the default rule."""
        return rule_claims(self, values)

    def leading_rules(self, values: Floats) -> Integers:
        """Return the number of the rule that decides each encoded row; 0 for the default rule."""
        return np.array(self.rule_numbers)[self.winners(values)]

    def evidence(self, X: Table, y: ArrayLike) -> Evidence:
        """Measure the rules against true labels, or against another model's answers.

        Parameters
        ----------
        X : DataFrame or array-like
        y : array-like of shape (n_rows,)

        Returns
        -------
        Evidence
        """
        return rule_evidence(self, X, y)
