"""How much of a surrogate recurs when it is fitted again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import resample

from evoxai._core.markup import html_table, html_text
from evoxai._core.settings import check_count, draw_seed, make_generator
from evoxai._core.types import Table
from evoxai._tables import as_column, as_frame, check_weights, like
from evoxai.rules._model import ReadableModel, count_noun
from evoxai.rules._text import briefly


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """What recurs when rules are fitted again.

    Attributes
    ----------
    refits : tuple
        The rules of each refit.
    columns : DataFrame
        For each column that any rules name: whether it is ``in_rules``, and the share of the
        refits in which it ``recurs``.
    decisions : DataFrame
        For each row: the ``prediction``, and the share of the refits in which it ``recurs``. For a
        number, the refits' ``lowest`` and ``highest`` instead.
    classes : DataFrame
        For each class: how many rows get it ``now``, ``in_some`` refit and ``in_all`` refits.
        It is empty for a number.
    """

    refits: tuple[Any, ...]
    columns: pd.DataFrame
    decisions: pd.DataFrame
    classes: pd.DataFrame

    def __str__(self) -> str:
        tables = (table.to_string(index=False) for table in self._tables())
        return "\n\n".join([self._verdict(), *tables])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_text(self._verdict()) + "".join(map(html_table, self._tables()))

    def _verdict(self) -> str:
        refits, rows = count_noun(len(self.refits), "refit"), count_noun(len(self.decisions), "row")
        if "recurs" in self.decisions:
            share = (self.decisions["recurs"] == 1).mean()
            return f"Over {refits}, {share:.1%} of {rows} always keep their answer."
        spreads = (self.decisions["highest"] - self.decisions["lowest"]).quantile([0.5, 0.95])
        typical, high = map(briefly, spreads)
        return (
            f"Over {refits}, a row's highest and lowest answer lie {typical} apart at the median "
            f"of {rows}, and {high} or more for one row in twenty."
        )

    def _tables(self) -> list[pd.DataFrame]:
        n_refits = len(self.refits)
        columns = {
            "Column": self.columns.index,
            "In the rules": np.where(self.columns["in_rules"], "yes", "no"),
            "In refits": [
                f"{share * n_refits:.0f} of {n_refits}" for share in self.columns["recurs"]
            ],
        }
        headings = ["Answer", "Rows now", "In some refit", "In every refit"]
        tables = [pd.DataFrame(columns), self.classes.reset_index().set_axis(headings, axis=1)]
        return [table for table in tables if len(table)]


def find_stability(
    estimator: Any,
    X: Table,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    n_refits: int,
    is_resampled: bool,
    n_conditions: int | None,
) -> Stability:
    """Refit a surrogate or, given ``y``, any estimator of rules, and count what recurs."""
    check_count("n_refits", n_refits, least=1)
    rng, refits = make_generator(estimator.random_state).spawn(1)[0], []
    for other in islice(_refit(estimator, X, y, sample_weight, is_resampled, rng), n_refits):
        if other.stop_reason_ == "interrupted":  # Half a search would look like instability.
            raise KeyboardInterrupt
        chosen = other if n_conditions is None else other.select(n_conditions=n_conditions)
        refits.append(chosen.rules_)
    return _count_recurrence(estimator.rules_, refits, X)


def _refit(
    surrogate: Any,
    X: Table,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    is_resampled: bool,
    rng: np.random.Generator,
) -> Iterator[Any]:
    """Fit copies of a surrogate without end, each with new seeds. Without ``y``, its box stays."""
    template, frame = clone(surrogate), as_frame(X)
    strata = surrogate.black_box_answers(X) if y is None else as_column(y, len(frame))
    weights = None if sample_weight is None else check_weights(sample_weight, len(frame))
    if y is None:
        box = surrogate.black_box_
        template.set_params(black_box=FrozenEstimator(box) if hasattr(box, "fit") else box)
    seeds = [name for name in template.get_params() if name.endswith("__random_state")]
    template.set_params(**dict.fromkeys(seeds))  # The surrogate's own seed then reaches its parts.
    while True:
        rows, seed = np.arange(len(frame)), draw_seed(rng)
        if is_resampled:
            groups = pd.factorize(strata)[0] if is_classifier(surrogate) else None
            rows = resample(rows, stratify=groups, random_state=draw_seed(rng))
        yield (
            clone(template)
            .set_params(random_state=seed)
            .fit(
                like(X, frame.iloc[rows].reset_index(drop=True)),
                None if y is None else strata[rows],
                None if weights is None else weights[rows],
            )
        )


def _count_recurrence(rules: ReadableModel, refits: Sequence[ReadableModel], X: Table) -> Stability:
    """Set the refits' columns and answers beside those of the rules."""
    names = dict.fromkeys(name for model in (rules, *refits) for name in model.columns)
    columns = pd.DataFrame(
        [(n in rules.columns, np.mean([n in other.columns for other in refits])) for n in names],
        index=pd.Index(names, name="column"),
        columns=["in_rules", "recurs"],
    ).sort_values("recurs", ascending=False, kind="stable")
    own, others = rules.predict(X), np.array([other.predict(X) for other in refits])
    decisions, labels = pd.DataFrame({"prediction": own}, as_frame(X).index), []
    if rules.task.is_classification:
        decisions["recurs"] = (others == own).mean(axis=0)
        labels = np.union1d(own, others).tolist()
    else:
        decisions["lowest"], decisions["highest"] = others.min(axis=0), others.max(axis=0)
    counts = [
        ((own == c).sum(), (others == c).any(axis=0).sum(), (others == c).all(axis=0).sum())
        for c in labels
    ]
    classes = pd.DataFrame(counts, pd.Index(labels, name="class"), ["now", "in_some", "in_all"])
    return Stability(tuple(refits), columns, decisions, classes)
