"""How much of a surrogate recurs when it is fitted again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils import resample

from evoxai._core.markup import html_table, html_text
from evoxai._core.settings import check_count, draw_seed, make_generator
from evoxai._core.types import Labels, Table
from evoxai._tables import as_column, as_frame, check_weights, like
from evoxai.rules._model import ReadableModel, count_noun
from evoxai.rules._text import briefly
from evoxai.surrogate._black_box import freeze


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
        refits = count_noun(len(self.refits), "refit")
        rows = count_noun(len(self.decisions), "row")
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
        counts = [f"{share * n_refits:.0f} of {n_refits}" for share in self.columns["recurs"]]
        columns = {
            "Column": self.columns.index,
            "In the rules": np.where(self.columns["in_rules"], "yes", "no"),
            "In refits": counts,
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
    [rng] = make_generator(estimator.random_state).spawn(1)
    refits = []
    for other in islice(_refit(estimator, X, y, sample_weight, is_resampled, rng), n_refits):
        if other.stop_reason_ == "interrupted":  # Half a search would look like instability.
            raise KeyboardInterrupt
        if n_conditions is None:
            refits.append(other.rules_)
        else:
            refits.append(other.select(n_conditions=n_conditions).rules_)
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
    frame = as_frame(X)
    template = _unseeded_copy(surrogate, keeps_black_box=y is None)
    if y is None:
        targets = surrogate.black_box_answers(X)
    else:
        targets = as_column(y, len(frame))
    strata = None
    if is_classifier(surrogate):
        strata, _ = pd.factorize(targets)

    while True:
        copy = clone(template).set_params(random_state=draw_seed(rng))
        rows = np.arange(len(frame))
        if is_resampled:  # a bootstrap sample (Efron, 1979)
            rows = resample(rows, stratify=strata, random_state=draw_seed(rng))
        given = {}
        if y is not None:
            given["y"] = targets[rows]
        if sample_weight is not None:
            given["sample_weight"] = check_weights(sample_weight, len(frame))[rows]
        yield copy.fit(like(X, frame.iloc[rows].reset_index(drop=True)), **given)


def _unseeded_copy(surrogate: Any, keeps_black_box: bool) -> Any:
    """Clone a surrogate without its parts' seeds, so that its own seed reaches them."""
    template = clone(surrogate)
    if keeps_black_box:
        template.set_params(black_box=freeze(surrogate.black_box_))
    seeds = [name for name in template.get_params() if name.endswith("__random_state")]
    return template.set_params(**dict.fromkeys(seeds, None))


def _count_recurrence(rules: ReadableModel, refits: Sequence[ReadableModel], X: Table) -> Stability:
    """Set the refits' columns and answers beside those of the rules."""
    own = rules.predict(X)
    others = np.array([refit.predict(X) for refit in refits])
    decisions = pd.DataFrame({"prediction": own}, as_frame(X).index)
    labels = []
    if rules.task.is_classification:
        decisions["recurs"] = (others == own).mean(axis=0)
        labels = np.union1d(own, others).tolist()
    else:
        decisions["lowest"] = others.min(axis=0)
        decisions["highest"] = others.max(axis=0)
    columns = _count_columns(rules, refits)
    return Stability(tuple(refits), columns, decisions, _count_classes(labels, own, others))


def _count_columns(rules: ReadableModel, refits: Sequence[ReadableModel]) -> pd.DataFrame:
    names = list(rules.columns)
    for refit in refits:
        names += [name for name in refit.columns if name not in names]
    rows = []
    for name in names:
        recurs = np.mean([name in refit.columns for refit in refits])
        rows.append((name in rules.columns, recurs))
    table = pd.DataFrame(rows, pd.Index(names, name="column"), ["in_rules", "recurs"])
    return table.sort_values("recurs", ascending=False, kind="stable")


def _count_classes(labels: list[Any], own: Labels, others: Labels) -> pd.DataFrame:
    rows = []
    for label in labels:
        in_refit = others == label
        rows.append(((own == label).sum(), in_refit.any(axis=0).sum(), in_refit.all(axis=0).sum()))
    return pd.DataFrame(rows, pd.Index(labels, name="class"), ["now", "in_some", "in_all"])
