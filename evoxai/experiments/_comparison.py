"""The results of a comparison: per fold, summed up, tested and exported."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from evoxai._core.markup import csv_table, latex_table, markdown_table
from evoxai._core.settings import check_choice
from evoxai.experiments._metrics import METRICS
from evoxai.experiments._stages import Record
from evoxai.experiments._statistics import Difference, Ranking, friedman_holm, paired_test

_KEYS = ["dataset", "pipeline"]
_SCORES = METRICS[: METRICS.index("fidelity") + 1]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`compare` measured.

    Attributes
    ----------
    folds : DataFrame
        A row per dataset, fold and pipeline, with its measures, the ``columns`` that it used, its
        rules as text in ``model``, and the ``error`` of a fit that failed.
    """

    folds: pd.DataFrame

    @classmethod
    def _of(cls, records: Iterable[Record]) -> Self:
        columns = [*_KEYS, "fold", *METRICS, "n_train", "n_test", "columns", "model", "error"]
        types = dict.fromkeys(METRICS, float) | dict.fromkeys(["columns", "model", "error"], object)
        return cls(pd.DataFrame(records, columns=columns).astype(types))

    @property
    def summary(self) -> pd.DataFrame:
        """Means over folds, in a row per pipeline and dataset, indexed by pipeline.

        ``stability`` is the mean overlap (Jaccard index) between the columns used on two folds.
        """
        groups = self.folds.groupby(_KEYS, sort=False)
        summary = groups[list(METRICS)].mean()
        summary.insert(1, "accuracy_sd", groups["accuracy"].std())
        summary["stability"] = groups["columns"].agg(_stability).astype(float)
        summary["n_failed"] = groups["error"].count()
        return summary.reset_index("dataset")

    def paired_test(
        self, first: str, second: str, metric: str = "accuracy", dataset: str | None = None
    ) -> Difference:
        """Test two pipelines on one dataset, by the corrected resampled t-test.

        Parameters
        ----------
        first, second : str
            Names of pipelines.
        metric : str, default="accuracy"
            A numeric column of ``folds``, such as ``n_conditions``.
        dataset : str, optional
            Needed if there are several.

        Returns
        -------
        Difference
        """
        names = self.folds["dataset"].unique().tolist()
        dataset = names[0] if dataset is None and len(names) == 1 else dataset
        check_choice("dataset", dataset, names)
        check_choice("metric", metric, METRICS)
        folds = self.folds[self.folds["dataset"] == dataset]
        for name in (first, second):
            check_choice("A pipeline", name, folds["pipeline"].unique().tolist())
        scores = folds.pivot(index="fold", columns="pipeline", values=metric)
        scores = scores.dropna(subset=[first, second])
        return paired_test(
            scores[first], scores[second], folds["n_test"].sum() / folds["n_train"].sum()
        )

    def ranking(self, metric: str = "accuracy", control: str | None = None) -> Ranking:
        """Rank the pipelines across datasets, by Friedman's test with Holm's correction.

        Parameters
        ----------
        metric : str, default="accuracy"
            High scores and low sizes rank best. Pipelines that lack it are left out.
        control : str, optional
            By default, the best pipeline.

        Returns
        -------
        Ranking
        """
        check_choice("metric", metric, METRICS)
        scores = self.folds.pivot_table(metric, "dataset", "pipeline", sort=False).dropna(axis=1)
        return friedman_holm(scores, control, higher_is_better=metric in _SCORES)

    def to_csv(self, *, per_fold: bool = False) -> str:
        """Return the summary, or the rows of ``folds``, as CSV."""
        return csv_table(self._table(per_fold))

    def to_markdown(self, *, per_fold: bool = False) -> str:
        """Return the summary, or the rows of ``folds``, as a Markdown table."""
        return markdown_table(self._table(per_fold))

    def to_latex(self, *, per_fold: bool = False) -> str:
        """Return the summary, or the rows of ``folds``, as a LaTeX table."""
        return latex_table(self._table(per_fold))

    def _table(self, per_fold: bool) -> pd.DataFrame:
        if per_fold:
            return self.folds.drop(columns=["columns", "model"])
        summary = self.summary.reset_index()
        return summary[[*_KEYS, *summary.columns.drop(_KEYS)]]

    def __repr__(self) -> str:
        return self.summary.to_string(float_format="{:.3f}".format, na_rep="")

    def _repr_html_(self) -> str:
        return self.summary.to_html(float_format="{:.3f}".format, na_rep="", border=0)


def _stability(used: pd.Series) -> float:
    pairs = combinations(map(set, used.dropna()), 2)
    overlaps = [len(a & b) / len(a | b) if a | b else 1.0 for a, b in pairs]
    return float(np.mean(overlaps)) if overlaps else np.nan
