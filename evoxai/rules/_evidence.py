"""How far to trust a rule base: per row, per rule and per class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from evoxai._core.types import Floats, Table
from evoxai.rules._text import numbers
from evoxai.tables._schema import as_frame
from evoxai.tables._training import check_targets

if TYPE_CHECKING:
    from evoxai.rules._rule_base import RuleBase


@dataclass(frozen=True, eq=False)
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
        which it wins) and ``precision`` (the share of the latter that it gets right).
    classes : DataFrame
        Per target class: its ``rows``, the ``fidelity`` on them, and the 95% interval from
        ``low`` to ``high``.
    disagreements : DataFrame
        The rows of ``RuleBase.decisions`` that differ from their ``target``.
    """

    fidelity: float
    interval: tuple[float, float]
    default_share: float
    rules: pd.DataFrame
    classes: pd.DataFrame
    disagreements: pd.DataFrame


def decide(rules: RuleBase, X: Table) -> pd.DataFrame:
    """Find each row's winning rule and its strongest rival."""
    winner, strengths = rules._winners(X), _strengths(rules, X)
    labels, number, rows = rules._labels, np.array(numbers(rules)), np.arange(len(winner))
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
        },
        index=as_frame(X).index,
    )


def gather(rules: RuleBase, X: Table, y: ArrayLike) -> Evidence:
    """Compare the rules' decisions with targets."""
    decisions = decide(rules, X)
    targets = check_targets(y, len(decisions))
    agrees = pd.Series(decisions["prediction"].to_numpy() == targets)
    by_rule = agrees.groupby(decisions["rule"].to_numpy())
    default_share = float((decisions["rule"] == 0).mean())

    per_rule = rules.to_frame()
    per_rule["coverage"] = [*(_strengths(rules, X)[:-1] > 0).mean(axis=1), default_share]
    per_rule["decides"] = by_rule.size().reindex(per_rule.index, fill_value=0) / len(agrees)
    per_rule["precision"] = by_rule.mean()
    per_class = pd.DataFrame(
        [
            (label, len(hits), hits.mean(), *_wilson(hits))
            for label, hits in agrees.groupby(targets)
        ],
        columns=["class", "rows", "fidelity", "low", "high"],
    ).set_index("class")
    disagreements = decisions.assign(target=targets)[~agrees.to_numpy()]
    return Evidence(
        float(agrees.mean()), _wilson(agrees), default_share, per_rule, per_class, disagreements
    )


def _strengths(rules: RuleBase, X: Table) -> Floats:
    """Return a row per rule, and a row of zeros for the default rule."""
    membership = rules._memberships(X)
    return np.array([*(r.strength(membership) for r in rules._rules), np.zeros(len(as_frame(X)))])


def _wilson(hits: pd.Series) -> tuple[float, float]:
    low, high = scipy.stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return float(low), float(high)
