"""The results of a comparison: per fold, summed up, tested and exported."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from evoxai._core.markup import csv_table, html_table, html_text, latex_table, markdown_table
from evoxai._core.settings import check_choice, check_count
from evoxai.experiments._metrics import HIGHER_IS_BETTER, METRICS, metrics_for
from evoxai.experiments._paper_table import DEFAULT_COLUMNS, paper_table
from evoxai.experiments._stages import Record
from evoxai.experiments._statistics import Difference, Ranking, friedman_holm, paired_test
from evoxai.report._plots import main_score

_KEYS = ["dataset", "pipeline"]
_MAIN_SCORES = ("accuracy", "r2")
NUMERIC_NOTE = (
    "The target was taken as a number: r2 and fidelity are R², and errors are in its units."
)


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

    @property
    def summary(self) -> pd.DataFrame:
        """Means over folds, in a row per pipeline and dataset, indexed by pipeline.

        ``stability`` is the mean overlap (Jaccard index) between the columns used on two folds.
        """
        groups = self.folds.groupby(_KEYS, sort=False)
        summary = groups[self._metrics].mean()
        for score in summary.columns.intersection(_MAIN_SCORES):
            summary.insert(summary.columns.get_loc(score) + 1, f"{score}_sd", groups[score].std())
        summary["stability"] = groups["columns"].agg(_stability).astype(float)
        summary["n_failed"] = groups["error"].count()
        return summary.reset_index("dataset")

    def paired_test(
        self, first: str, second: str, metric: str | None = None, dataset: str | None = None
    ) -> Difference:
        """Test two pipelines on one dataset, by the corrected resampled t-test.

        Parameters
        ----------
        first, second : str
            Names of pipelines.
        metric : str, optional
            A numeric column of ``folds``, such as ``n_conditions``. By default accuracy, or R².
        dataset : str, optional
            Needed if there are several.

        Returns
        -------
        Difference
        """
        names = self.folds["dataset"].unique().tolist()
        dataset = names[0] if dataset is None and len(names) == 1 else dataset
        check_choice("dataset", dataset, names)
        folds = self.folds[self.folds["dataset"] == dataset]
        metric = main_score(folds) if metric is None else metric
        check_choice("metric", metric, self._metrics)
        for name in (first, second):
            check_choice("A pipeline", name, folds["pipeline"].unique().tolist())
        scores = folds.pivot(index="fold", columns="pipeline", values=metric)
        scores = scores.dropna(subset=[first, second])
        return paired_test(
            scores[first], scores[second], folds["n_test"].sum() / folds["n_train"].sum()
        )

    def ranking(self, metric: str | None = None, control: str | None = None) -> Ranking:
        """Rank the pipelines across datasets, by Friedman's test with Holm's correction.

        Parameters
        ----------
        metric : str, optional
            By default accuracy, or R². High scores, low errors and low sizes rank best. Pipelines
            that lack it are left out.
        control : str, optional
            By default, the best pipeline.

        Returns
        -------
        Ranking
        """
        metric = main_score(self.folds) if metric is None else metric
        check_choice("metric", metric, self._metrics)
        scores = self.folds.pivot_table(metric, "dataset", "pipeline", sort=False).dropna(axis=1)
        return friedman_holm(scores, control, higher_is_better=metric in HIGHER_IS_BETTER)

    def to_csv(self, *, per_fold: bool = False) -> str:
        """Return the summary, or the rows of ``folds``, as CSV."""
        return csv_table(flat_table(self, per_fold))

    def to_markdown(self, *, per_fold: bool = False) -> str:
        """Return the summary, or the rows of ``folds``, as a Markdown table."""
        return markdown_table(flat_table(self, per_fold))

    def to_latex(
        self,
        columns: Sequence[str] | None = None,
        *,
        digits: int | None = None,
        per_fold: bool = False,
    ) -> str:
        """Return a table for a paper: mean ± standard deviation, with the best in bold.

        Parameters
        ----------
        columns : sequence of str, optional
            Columns of ``summary``. By default the main scores, fidelity, rules and conditions.
        digits : int, optional
            Decimal places for every column. By default each has what suits it.
        per_fold : bool, default=False
            Give the rows of ``folds`` instead, as they are.

        Returns
        -------
        str
            A ``tabular`` that needs no package.
        """
        table = flat_table(self, per_fold)
        if digits is not None:
            check_count("digits", digits, least=0)
        keys = [*_KEYS, "fold"] if per_fold else _KEYS
        measures = table.columns.drop(keys)
        if columns is None:
            measured = measures.intersection(table.dropna(axis=1, how="all").columns)
            columns = measures if per_fold else [c for c in DEFAULT_COLUMNS if c in measured]
        chosen = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
        for column in chosen:
            check_choice("Each of columns", column, measures)
        if per_fold:
            return latex_table(table[keys + chosen], 3 if digits is None else digits)
        return paper_table(self.folds, self.summary, chosen, digits)

    @property
    def _metrics(self) -> list[str]:
        return [name for name in METRICS if name in self.folds]

    def __repr__(self) -> str:
        table = self.summary.to_string(float_format="{:.3f}".format, na_rep="")
        return f"{table}\n{self._note}".rstrip("\n")

    def _repr_html_(self) -> str:
        table = html_table(
            self.summary, index=True, max_rows=None, float_format="{:.3f}".format, na_rep=""
        )
        return table + (self._note and html_text(self._note))

    @property
    def _note(self) -> str:
        return NUMERIC_NOTE if "r2" in self.folds else ""


def collect(records: list[Record]) -> Comparison:
    """Make a comparison of records, and warn of failed fits."""
    if errors := [record["error"] for record in records if "error" in record]:
        message = f"{len(errors)} of {len(records)} fits failed. The first error: {errors[0]}"
        warnings.warn(message, stacklevel=3)
    metrics = metrics_for({record["is_numeric"] for record in records})
    columns = [*_KEYS, "fold", *metrics, "n_train", "n_test", "columns", "model", "error"]
    types = dict.fromkeys(metrics, float) | dict.fromkeys(["columns", "model", "error"], object)
    return Comparison(pd.DataFrame(records, columns=columns).astype(types))


def flat_table(comparison: Comparison, per_fold: bool) -> pd.DataFrame:
    """Return the folds or the summary, without an index and without long cells."""
    if per_fold:
        return comparison.folds.drop(columns=["columns", "model"])
    summary = comparison.summary.reset_index()
    return summary[[*_KEYS, *summary.columns.drop(_KEYS)]]


def _stability(used: pd.Series) -> float:
    pairs = combinations(map(set, used.dropna()), 2)
    overlaps = [len(a & b) / len(a | b) if a | b else 1.0 for a, b in pairs]
    return float(np.mean(overlaps)) if overlaps else np.nan
