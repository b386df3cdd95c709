"""How far to trust a rule base: per row, per rule and per class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from evoxai._core.markup import html_table, html_text
from evoxai._core.types import Booleans, Floats, Labels, Table
from evoxai._model import comparable
from evoxai._tables import as_frame
from evoxai.rules._model import CompetingRules, count_noun
from evoxai.rules._text import rule_text

_SHARES = {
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

    def __repr__(self) -> str:
        rules, *others = self._tables()
        # Conditions are long, so they go below the figures, which then fit on a line.
        premises = "\n".join(f"{rule}: {text}" for rule, text in rules.pop("conditions").items())
        tables = [table.reset_index().to_string(index=False) for table in (rules, *others)]
        return "\n\n".join(["\n".join(self._headline()), premises, *tables])

    def _repr_html_(self) -> str:
        tables = (html_table(table.reset_index()) for table in self._tables())
        return html_text(*self._headline()) + "".join(tables)

    def _headline(self) -> list[str]:
        (low, high), n_rows = self.interval, count_noun(self.classes["rows"].sum(), "row")
        lines = [
            f"Fidelity {self.fidelity:.1%} on {n_rows} (95% interval {low:.1%} to {high:.1%}).",
            f"Always giving the commonest answer scores {self.baseline:.1%}.",
        ]
        if self._has_plain_reading():
            lines.insert(1, f"Read plainly, the rules score {self.plain_fidelity:.1%}.")
        if self.constraint_cost is not None:
            free = self.fidelity + self.constraint_cost
            remark = read_plainly_remark(self.unconstrained_plain_fidelity)
            lines.append(f"Rules without the constraints score {free:.1%}{remark}.")
        return lines

    def _has_plain_reading(self) -> bool:
        """Whether reading plainly changes anything on these rows."""
        is_same = np.allclose(self.rules["holds"], self.rules["coverage"])
        return not is_same or self.plain_fidelity != self.fidelity

    def _tables(self) -> list[pd.DataFrame]:
        """Spell the figures per rule and, if there are classes, per class."""
        tables = [self.rules.drop(columns="n_conditions"), self.classes]
        return [
            table.assign(
                **{name: table[name].map(_format_share) for name in table if name in _SHARES}
            )
            for table in tables
            if len(table)
        ]


def rule_decisions(rules: CompetingRules, X: Table) -> pd.DataFrame:
    """Find each row's winning rule and its strongest rival."""
    return _decide(rules, rules.read(X)).set_axis(as_frame(X).index)


def rule_evidence(rules: CompetingRules, X: Table, y: ArrayLike) -> Evidence:
    """Compare the rules' decisions with targets."""
    values, plain = rules.read(X), rules.plain()
    decisions = _decide(rules, values).set_axis(as_frame(X).index)
    targets = comparable(y, decisions["prediction"].to_numpy())
    agrees = decisions["prediction"].to_numpy() == targets
    by_rule = pd.Series(agrees).groupby(decisions["rule"].to_numpy())
    default_share = float((decisions["rule"] == 0).mean())

    per_rule = rule_text.as_frame(rules)
    per_rule["coverage"] = [*(rules.strengths(values) > 0).mean(axis=1), default_share]
    per_rule["decides"] = by_rule.size().reindex(per_rule.index, fill_value=0) / len(agrees)
    per_rule["precision"] = by_rule.mean()
    holds = plain.strengths(values) > 0
    holds = np.vstack([holds, ~holds.any(axis=0)])
    per_rule["holds"] = holds.mean(axis=1)
    per_rule["precision_alone"] = [
        np.mean(targets[rows] == outcome) if rows.any() else np.nan
        for rows, outcome in zip(holds, rules.outcomes, strict=True)
    ]
    per_class = fidelity_by_class(agrees, targets)
    return Evidence(
        float(agrees.mean()),
        wilson_interval(agrees),
        default_share,
        per_rule,
        per_class,
        decisions.assign(target=targets)[~agrees],
        plain_fidelity=float(np.mean(plain.answers(values) == targets)),
        baseline=float(per_class["rows"].max() / len(targets)),
    )


def fidelity_by_class(agrees: Booleans, targets: Labels) -> pd.DataFrame:
    """Tabulate the agreement on the rows of each target class."""
    rows = [
        (label, len(hits), hits.mean(), *wilson_interval(hits.to_numpy()))
        for label, hits in pd.Series(agrees).groupby(targets)
    ]
    columns = ["class", "rows", "fidelity", "low", "high"]
    return pd.DataFrame(rows, columns=columns).set_index("class")


def wilson_interval(hits: Booleans) -> tuple[float, float]:
    """Return the 95% confidence interval of a share."""
    low, high = scipy.stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return float(low), float(high)


def read_plainly_remark(plain_fidelity: float | None) -> str:
    """Return what stands beside a fidelity that has a plain reading."""
    return "" if plain_fidelity is None else f" ({plain_fidelity:.1%} read plainly)"


def _format_share(share: float) -> str:
    return "" if np.isnan(share) else f"{share:.1%}"


def _decide(rules: CompetingRules, values: Floats) -> pd.DataFrame:
    winner = rules.winners(values)
    strengths = np.vstack([rules.strengths(values), np.zeros(len(winner))])  # The default's is 0.
    labels, number, rows = rules.labels, np.array(rule_text.numbers(rules)), np.arange(len(winner))
    rivals = np.where(labels[:, None] != labels[winner], strengths, 0.0)
    rival, has_rival = rivals.argmax(axis=0), rivals.any(axis=0)
    return pd.DataFrame(
        {
            "prediction": rules.classes[labels[winner]],
            "rule": number[winner],
            "strength": strengths[winner, rows],
            "rival": pd.arrays.IntegerArray(number[rival], ~has_rival),
            "rival_class": np.where(has_rival, rules.classes[labels[rival]].astype(object), None),
            "rival_strength": rivals[rival, rows],
        }
    )
