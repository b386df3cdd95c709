"""The figures that say how far to trust some rules, and how they print."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text
from evoxai.rules._model import count_noun

_SHARE_COLUMNS = {
    "coverage",
    "decides",
    "precision",
    "holds",
    "precision_alone",
    "fidelity",
    "low",
    "high",
}


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """How well rules match their targets: a black box's answers, or true labels.

    Attributes
    ----------
    fidelity : float
        The share of rows on which the rules give the target.
    interval : tuple of float
        Its 95% Wilson confidence interval.
    default_share : float
        The share of rows on which no rule fires.
    rules : DataFrame
        Per rule: ``coverage`` (the share of rows on which it fires), ``decides`` (the share on
        which it wins), ``precision`` (the share of the latter that it gets right), ``holds``
        (the share on which it holds when read plainly) and ``precision_alone`` (the share of
        those that have its class, whatever the other rules say).
    classes : DataFrame
        Per target class: its ``rows``, the ``fidelity`` on them, and the 95% interval from
        ``low`` to ``high``.
    disagreements : DataFrame
        The rows of ``RuleBase.decisions`` that differ from their ``target``.
    plain_fidelity : float
        The fidelity of the plain reading. For crisp rules it equals ``fidelity``.
    baseline : float
        The fidelity of always giving the commonest target.
    constraint_cost : float or None
        For a surrogate with ``exclude`` or ``monotone``: how much higher the fidelity is without.
    unconstrained_plain_fidelity : float or None
        If the rules without those constraints are fuzzy: the fidelity of their plain reading.
    against : str
        What the targets are, in words.
    """

    fidelity: float
    interval: tuple[float, float]
    default_share: float
    rules: pd.DataFrame
    classes: pd.DataFrame
    disagreements: pd.DataFrame
    plain_fidelity: float
    baseline: float
    constraint_cost: float | None = None
    unconstrained_plain_fidelity: float | None = None
    against: str = "the given targets"

    def __repr__(self) -> str:
        rules, *others = self._tables()
        # Conditions are long, so they go below the headline, and the figures then fit on a line.
        conditions = rules.pop("conditions")
        blocks = [
            "\n".join(self._headline()),
            "\n".join(f"{number}: {text}" for number, text in conditions.items()),
        ]
        for table in (rules, *others):
            blocks.append(table.reset_index().to_string(index=False))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        tables = [html_table(table.reset_index()) for table in self._tables()]
        return html_text(*self._headline()) + "".join(tables)

    def _headline(self) -> list[str]:
        low, high = self.interval
        rows = count_noun(self.classes["rows"].sum(), "row")
        lines = [
            f"Fidelity {self.fidelity:.1%} on {rows} (95% interval {low:.1%} to {high:.1%}), "
            f"against {self.against}."
        ]
        if self._has_plain_reading():
            lines.append(f"Read plainly, the rules score {self.plain_fidelity:.1%}.")
        lines.append(f"Always giving the commonest answer scores {self.baseline:.1%}.")
        if self.constraint_cost is not None:
            unconstrained = self.fidelity + self.constraint_cost
            remark = read_plainly_remark(self.unconstrained_plain_fidelity)
            lines.append(f"Rules without the constraints score {unconstrained:.1%}{remark}.")
        return lines

    def _has_plain_reading(self) -> bool:
        """Whether reading plainly changes anything on these rows."""
        holds_alike = np.allclose(self.rules["holds"], self.rules["coverage"])
        return not holds_alike or self.plain_fidelity != self.fidelity

    def _tables(self) -> list[pd.DataFrame]:
        """Format the figures per rule and, if there are classes, per class."""
        tables = [_with_percentages(self.rules.drop(columns="n_conditions"))]
        if not self.classes.empty:
            tables.append(_with_percentages(self.classes))
        return tables


def read_plainly_remark(plain_fidelity: float | None) -> str:
    """Return what stands beside a fidelity that has a plain reading."""
    if plain_fidelity is None:
        return ""
    return f" ({plain_fidelity:.1%} read plainly)"


def _with_percentages(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    for name in _SHARE_COLUMNS.intersection(table.columns):
        table[name] = table[name].map(_format_share)
    return table


def _format_share(share: float) -> str:
    if np.isnan(share):
        return ""
    return f"{share:.1%}"
