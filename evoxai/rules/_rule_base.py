"""The rule base: the model that a person reads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evoxai._core.markup import latex_table
from evoxai._core.types import Floats, Integers, Labels, Scalar, Table
from evoxai.rules import _evidence, _fll, _python, _sql, _text
from evoxai.rules._conditions import Condition, Term
from evoxai.rules._inference import Membership, Rule, memberships_on, size, winners
from evoxai.tables._schema import Schema, as_frame, plain


@dataclass(frozen=True, eq=False, repr=False)
class RuleBase:
    """Fuzzy or crisp rules in the user's column names, units and class labels.

    A rule is as strong as its weakest condition. The strongest rule wins, the earlier on a tie,
    and the default rule applies where none fires. A missing cell fails every condition but
    ``is missing``; an unseen category matches no category. ``str()`` gives the whole model.

    Estimators build rule bases: find one in ``rules_``.

    Attributes
    ----------
    classes : ndarray
        The class labels, in the order of the columns of ``predict_proba``.
    """

    classes: Labels
    _schema: Schema
    _rules: tuple[Rule, ...]
    _default: int
    _shares: Floats  # class probabilities: a row per rule, then one for the default rule

    @property
    def n_rules(self) -> int:
        """The number of rules, without the default rule."""
        return len(self._rules)

    @property
    def n_conditions(self) -> int:
        """The number of conditions, summed over the rules."""
        return size(self._rules)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the rules use."""
        return [self._schema.columns[index].name for index in self._used]

    def predict(self, X: Table) -> Labels:
        """Return the class of each row.

        Parameters
        ----------
        X : DataFrame or array-like
            A DataFrame is matched by name and needs only ``columns``.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.classes[self._labels[self._winners(X)]]

    def predict_proba(self, X: Table) -> Floats:
        """Return the class shares among the training rows that each row's winning rule decided.

        Parameters
        ----------
        X : DataFrame or array-like

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._shares[self._winners(X)]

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
        return _evidence.decide(self, X)

    def evidence(self, X: Table, y: ArrayLike) -> _evidence.Evidence:
        """Measure the rules against true labels, or against another model's answers.

        Parameters
        ----------
        X : DataFrame or array-like
        y : array-like of shape (n_rows,)

        Returns
        -------
        Evidence
        """
        return _evidence.gather(self, X, y)

    def to_frame(self) -> pd.DataFrame:
        """Return a row per rule, indexed by its number; the default rule comes last, as 0."""
        return _text.as_frame(self)

    def terms(self) -> pd.DataFrame:
        """Return a row per fuzzy term in use, with its knots and its meaning in words."""
        return _text.describe_terms(self)

    def to_latex(self) -> str:
        """Return the rules, and the meaning of their terms, as LaTeX tables."""
        tables = [latex_table(_text.for_display(self), layout=r"rp{0.6\linewidth}l")]
        if self._terms:
            terms = self.terms()[["column", "term", "meaning"]]
            tables.append(latex_table(terms, layout=r"llp{0.45\linewidth}"))
        return "\n".join(tables)

    def to_sql(self, table: str) -> str:
        """Return one query whose last column is the prediction.

        Parameters
        ----------
        table : str
            The table's name. It is quoted as a single identifier.

        Returns
        -------
        str
        """
        return _sql.export(self, table)

    def to_python(self) -> str:
        """Return the source of ``predict(row)``, which takes a dict and imports nothing."""
        return _python.export(self)

    def to_fll(self) -> str:
        """Return a FuzzyLite engine whose output is the class's position in ``classes``.

        Raises
        ------
        ValueError
            If a condition is not a fuzzy term of a numeric column.
        """
        return _fll.export(self)

    def __str__(self) -> str:
        return _text.as_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return _text.as_html(self)

    @property
    def _conditions(self) -> list[Condition]:
        return list(dict.fromkeys(c for rule in self._rules for c in rule.conditions))

    @property
    def _terms(self) -> list[Term]:
        terms = [condition for condition in self._conditions if isinstance(condition, Term)]
        return sorted(terms, key=lambda term: (term.column, term.term))

    @property
    def _used(self) -> list[int]:
        return sorted({condition.column for condition in self._conditions})

    @property
    def _labels(self) -> Integers:
        return np.array([*(rule.label for rule in self._rules), self._default])

    @property
    def _answers(self) -> list[Scalar]:
        """The class of each rule, then of the default rule."""
        return [plain(label) for label in self.classes[self._labels]]

    def _memberships(self, X: Table) -> Membership:
        values = self._schema.encode(X, self._used)
        return memberships_on(dict(zip(self._used, values, strict=True)))

    def _winners(self, X: Table) -> Integers:
        return winners(self._rules, self._memberships(X), len(as_frame(X)))

    def _probabilities(self, values: Floats) -> Floats:
        return self._shares[winners(self._rules, memberships_on(values), values.shape[1])]
