"""What a fitted surrogate can find out by going back to its black box."""

from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.settings import make_generator
from evoxai._core.types import Booleans, Labels, Table
from evoxai._learning import RuleEstimator
from evoxai._tables import as_table, has_names, like, unused_name
from evoxai.rules import Evidence
from evoxai.rules._counterfactuals import Limits, Opinion, change_until_agreed
from evoxai.rules._evidence import Trust, differ, find_trust
from evoxai.surrogate._disagreement import Disagreement, describe_disagreement
from evoxai.surrogate._stability import Stability, find_stability


class CheckedRules(RuleEstimator):
    """Rules that can be checked against the black box that they imitate."""

    n_queries: int | None
    exclude: Any

    def black_box_answers(self, X: Table) -> Labels:
        """Return the answers that the rules imitate."""
        raise NotImplementedError

    def black_box_probabilities(self, X: Table) -> pd.DataFrame | None:
        """Return the black box's probabilities, if it has any."""
        raise NotImplementedError

    def evidence(self, X: Table) -> Any:
        """Measure the rules against the black box."""
        raise NotImplementedError

    @property
    def oracle_name(self) -> str:
        """What the rules imitate: evoxai's own ``network``, or any other ``black box``."""
        black_box = getattr(self, "black_box_", None)
        if getattr(black_box, "model_attribute", None) == "network_":
            return "network"
        return "black box"

    def oracle_answers(self, X: Table) -> Labels:
        """Return the black box's answers."""
        return self.black_box_answers(X)

    def oracle_evidence(self, X: Table) -> Evidence:
        """Measure the rules against the black box."""
        return self.evidence(X)

    def oracle_probabilities(self, X: Table) -> pd.DataFrame | None:
        """Return the black box's probabilities, by class, if it has any."""
        if self.plain_model().task.is_regression:
            return None
        return self.black_box_probabilities(X)

    def what_if(
        self, X: Any, *, to: Any, fixed: Any = None, directions: Any = None, bounds: Any = None
    ) -> pd.DataFrame:
        """Change each row as little as gives an answer by the rules, and by the black box too.

        From the rules' least change, it goes on until the black box agrees: first in the columns
        that the rules name, then in any other. Those in ``exclude`` never change.

        Parameters
        ----------
        X : table, Series or dict
            With all the columns that the black box needs.
        to, fixed, directions, bounds
            As in ``rules_.what_if``.

        Returns
        -------
        DataFrame
            The changed rows, and a last column, ``black_box_agrees``. Where that is false, no
            change was found that the black box accepts, and the row has the rules' least change.
        """
        rules = self.plain_model()
        goal = rules.goal(to)
        limits = Limits(fixed, directions, bounds)
        limits.fixed |= Limits(self.exclude, None, None).fixed
        X = as_table(X)
        self.black_box_answers(X)  # If it cannot be asked, say so before the search.

        def judge(frame: pd.DataFrame) -> Opinion:
            rows = like(X, frame) if has_names(X) else frame.to_numpy()
            answers = self.black_box_answers(rows)
            probabilities = self.oracle_probabilities(rows)
            if probabilities is None:
                return Opinion(answers, None)
            by_class = probabilities.reindex(columns=rules.classes, fill_value=0)
            return Opinion(answers, by_class.to_numpy())

        changed, agrees = change_until_agreed(goal, X, limits, judge)
        return changed.assign(**{unused_name("black_box_agrees", changed): agrees})

    def trust(
        self,
        X: Table,
        *,
        fidelity: float = 0.98,
        confidence: float = 0.9,
        tolerance: float | None = None,
    ) -> Trust:
        """Find the rows on which the rules can stand in for the black box, with a guarantee.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows that had no part in fitting or selecting the rules. They need no true targets.
        fidelity : float, default=0.98
            The least share of the covered rows on which the two must agree.
        confidence : float, default=0.9
            The probability with which that holds.
        tolerance : float, optional
            For a number, and then required: how far apart two answers may be and still agree.

        Returns
        -------
        Trust
            Its ``covers`` marks new rows.
        """
        answers = self.black_box_answers(X)
        return find_trust(self.rules_, X, answers, fidelity, confidence, tolerance)

    def disagreement(self, X: Table, *, tolerance: float | None = None) -> Disagreement:
        """Describe where the rules and the black box disagree, by a list of up to three rules.

        Parameters
        ----------
        X : DataFrame or array-like
            The black box is asked about these rows, and about ``n_queries`` near them.
        tolerance : float, optional
            For a number, and then required: how far apart two answers may be and still agree.

        Returns
        -------
        Disagreement
        """
        rules = self.plain_model()

        def differs(rows: Table) -> Booleans:
            own = rules.answers(rules.schema.encode(rows, rules.used))
            return differ(rules, own, self.black_box_answers(rows), tolerance)

        self._encode(X)
        rng = make_generator(self.random_state)
        return describe_disagreement(differs, X, self.n_queries, rng, self.n_jobs)

    def stability(
        self,
        X: Table,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        n_refits: int = 10,
        resample: bool = True,
        n_conditions: int | None = None,
    ) -> Stability:
        """Fit again with other seeds, and count how often each column and each decision recurs.

        Parameters
        ----------
        X : DataFrame or array-like
            The training rows.
        y : array-like of shape (n_rows,), optional
            With it, a black box that ``fit`` trained is trained again too. Without, it stays.
        sample_weight : array-like of shape (n_rows,), optional
        n_refits : int, default=10
            Each takes as long as ``fit``.
        resample : bool, default=True
            Give each refit a bootstrap sample of the rows, which keeps the classes' sizes.
        n_conditions : int, optional
            Select this size from each refit, to match rules that were selected so.

        Returns
        -------
        Stability
        """
        self._encode(X)
        return find_stability(self, X, y, sample_weight, n_refits, resample, n_conditions)
