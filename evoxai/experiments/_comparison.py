"""The results of a comparison: per fold, summed up, tested and exported."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table, markdown_table
from evoxai._core.records import Record
from evoxai._core.settings import check_choice, check_count
from evoxai._core.spreadsheet import csv_table
from evoxai.experiments._metrics import HIGHER_IS_BETTER, METRICS, metrics_for
from evoxai.experiments._paper_table import DEFAULT_COLUMNS, paper_table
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
            beside_mean = summary.columns.get_loc(score) + 1
            summary.insert(beside_mean, f"{score}_sd", groups[score].std())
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
        if dataset is None and len(names) == 1:
            dataset = names[0]
        check_choice("dataset", dataset, names)
        folds = self.folds[self.folds["dataset"] == dataset]
        metric = self._choose_metric(metric, folds)
        for name in (first, second):
            check_choice("A pipeline", name, folds["pipeline"].unique().tolist())
        scores = folds.pivot(index="fold", columns="pipeline", values=metric)
        scores = scores.dropna(subset=[first, second])
        test_to_train = folds["n_test"].sum() / folds["n_train"].sum()
        return paired_test(scores[first], scores[second], test_to_train)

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
        metric = self._choose_metric(metric, self.folds)
        scores = self.folds.pivot_table(metric, index="dataset", columns="pipeline", sort=False)
        scores = scores.dropna(axis="columns")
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
        if digits is not None:
            check_count("digits", digits, least=0)
        table = flat_table(self, per_fold)
        if not per_fold:
            if columns is None:
                measured = table.dropna(axis="columns", how="all")
                columns = [column for column in DEFAULT_COLUMNS if column in measured]
            chosen = _choose_columns(columns, table.columns.drop(_KEYS))
            return paper_table(self.folds, self.summary, chosen, digits)

        keys = [*_KEYS, "fold"]
        if columns is not None:
            table = table[keys + _choose_columns(columns, table.columns.drop(keys))]
        if digits is None:
            return latex_table(table)
        return latex_table(table, digits)

    def _choose_metric(self, metric: str | None, folds: pd.DataFrame) -> str:
        if metric is None:
            metric = main_score(folds)
        check_choice("metric", metric, self._metrics)
        return metric

    @property
    def _metrics(self) -> list[str]:
        return [name for name in METRICS if name in self.folds]

    def __repr__(self) -> str:
        table = self.summary.to_string(float_format="{:.3f}".format, na_rep="")
        return "\n".join([table, *self._notes])

    def _repr_html_(self) -> str:
        table = html_table(
            self.summary, index=True, max_rows=None, float_format="{:.3f}".format, na_rep=""
        )
        return table + "".join(html_text(note) for note in self._notes)

    @property
    def _notes(self) -> list[str]:
        if "r2" in self.folds:
            return [NUMERIC_NOTE]
        return []


def collect(records: list[Record]) -> Comparison:
    """Make a comparison of records, and warn of failed fits."""
    errors = [record["error"] for record in records if "error" in record]
    if errors:
        message = f"{len(errors)} of {len(records)} fits failed. The first error: {errors[0]}"
        warnings.warn(message, stacklevel=3)
    is_numeric = [record["is_numeric"] for record in records]
    metrics = metrics_for(has_classes=not all(is_numeric), has_numbers=any(is_numeric))
    texts = ["columns", "model", "error"]
    folds = pd.DataFrame(records, columns=[*_KEYS, "fold", *metrics, "n_train", "n_test", *texts])
    types = dict.fromkeys(metrics, float) | dict.fromkeys(texts, object)
    return Comparison(folds.astype(types))


def flat_table(comparison: Comparison, per_fold: bool) -> pd.DataFrame:
    """Return the folds or the summary, without an index and without long cells."""
    if per_fold:
        return comparison.folds.drop(columns=["columns", "model"])
    summary = comparison.summary.reset_index()
    return summary[[*_KEYS, *summary.columns.drop(_KEYS)]]


def _choose_columns(columns: Sequence[str], available: pd.Index) -> list[str]:
    if isinstance(columns, str):
        columns = [columns]
    for column in columns:
        check_choice("Each of columns", column, available)
    return list(dict.fromkeys(columns))


def _stability(columns_by_fold: pd.Series) -> float:
    """Return the mean Jaccard index over all pairs of folds."""
    used = [set(columns) for columns in columns_by_fold.dropna()]
    if len(used) < 2:
        return np.nan
    return float(np.mean([_jaccard(first, second) for first, second in combinations(used, 2)]))


def _jaccard(first: set[str], second: set[str]) -> float:
    if not first and not second:
        return 1.0
    return len(first & second) / len(first | second)
