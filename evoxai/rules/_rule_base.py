"""The rule base: the model that a person reads."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.types import Table
from evoxai.rules._counterfactuals import Goal, WinningRule, change_rows
from evoxai.rules._evidence import Evidence, rule_decisions, rule_evidence
from evoxai.rules._exports import RuleBaseExports
from evoxai.rules._reasons import Reasons, RuleReasons
from evoxai.rules._text import RuleBaseText


class RuleBase(RuleBaseText, RuleBaseExports):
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

    def what_if(self, X: Any, *, to: Any, fixed: Any = None) -> pd.DataFrame:
        """Change as few cells of each row as give an answer, and those as little as possible.

        Numbers stay within their training range, and whole if they were. No cell is emptied.

        Parameters
        ----------
        X : table, Series or dict
        to : class label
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
        return WinningRule(self, to)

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
