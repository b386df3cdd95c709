"""The results of a comparison: per fold, summed up, tested and exported."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import pandas as pd

from evoxai._core.markup import html_table, html_text, latex_table, markdown_table
from evoxai._core.settings import check_choice, check_count
from evoxai._core.spreadsheet import csv_table
from evoxai.experiments._metrics import HIGHER_IS_BETTER
from evoxai.experiments._paper_table import PaperTable
from evoxai.experiments._runner import FoldResult
from evoxai.experiments._statistics import Difference, Ranking, friedman_holm, paired_test
from evoxai.experiments._summary import keys_in, measures_in, summarise
from evoxai.report._plots import main_score

NUMERIC_NOTE = (
    "The target was taken as a number: r2 and fidelity are R², and errors are in its units."
)
_QUERIES_NOTE = "The surrogates got different numbers of queries; compare's n_queries sets one."


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`compare` measured.

    Attributes
    ----------
    folds : DataFrame
        A row per dataset, fold and pipeline, with its measures, the ``columns`` that it used, its
        rules as text in ``model``, and the ``error`` of a fit that failed. With ``sizes`` there is
        a row per ``size`` too, which is missing for a pipeline whose size cannot be set.
    """

    folds: pd.DataFrame
    _results: Sequence[FoldResult] = ()  # one for each row of the folds
    _scorers: Sequence[str] = ()

    @property
    def summary(self) -> pd.DataFrame:
        """Means over folds, in a row per dataset, pipeline and any size, indexed by pipeline.

        ``stability`` is the mean overlap (Jaccard index) between the columns used on two folds.
        """
        return summarise(self.folds)

    @property
    def curves(self) -> pd.DataFrame:
        """The rows of ``folds`` that have a ``size``: the held-out scores against it."""
        if "size" not in self.folds:
            return self.folds.assign(size=0).iloc[:0]
        return self.folds.dropna(subset="size").astype({"size": int}).reset_index(drop=True)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every out-of-fold ``prediction``, with the ``row``'s position and its true ``target``."""
        keys = self.folds[keys_in(self.folds)]
        parts = []
        for position, result in enumerate(self._results):
            if result.outcome.has_failed:
                continue
            part = keys.iloc[[position] * len(result.test_rows)]
            answers = result.outcome.predictions
            parts.append(
                part.assign(row=result.test_rows, target=result.y_test, prediction=answers)
            )
        if not parts:
            return pd.DataFrame(columns=[*keys, "row", "target", "prediction"])
        return pd.concat(parts, ignore_index=True)

    @property
    def models(self) -> dict[tuple[Any, ...], Any]:
        """The fits that ``keep_models=True`` kept, by dataset, pipeline, any size, and fold."""
        models = {}
        for result in self._results:
            row = result.to_row()
            if result.outcome.model is not None:
                models[tuple(row[key] for key in keys_in(self.folds))] = result.outcome.model
        return models

    def at_size(self, size: int) -> "Comparison":
        """Return the comparison at one of ``sizes``, for tests, ranks and tables.

        A pipeline whose size cannot be set takes part unless it ever has more conditions.

        Parameters
        ----------
        size : int

        Returns
        -------
        Comparison
        """
        if not self._sizes:
            raise ValueError("This comparison has no sizes: pass sizes to compare.")
        if size not in self._sizes:
            raise ValueError(f"size must be one of {self._sizes}, not {size!r}.")
        folds = self.folds
        largest = folds.groupby("pipeline")["n_conditions"].transform("max")
        is_small_enough = folds["size"].isna() & (largest.fillna(0) <= size)
        is_chosen = (folds["size"].isin([size]) | is_small_enough).to_numpy(bool)
        chosen = folds[is_chosen].drop(columns="size").reset_index(drop=True)
        return Comparison(chosen, tuple(compress(self._results, is_chosen)), self._scorers)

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
        self._require_one_size()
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
        self._require_one_size()
        metric = self._choose_metric(metric, self.folds)
        scores = self.folds.pivot_table(metric, index="dataset", columns="pipeline", sort=False)
        scores = scores.dropna(axis="columns")
        return friedman_holm(scores, control, higher_is_better=metric in self._higher_is_better)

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
            Columns of ``summary``. By default the main scores, those of ``scoring``, fidelity,
            rules and conditions.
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
        keys = keys_in(table)
        if not per_fold:
            paper_table = PaperTable(self.folds, self._scorers, digits)
            if columns is None:
                columns = paper_table.default_columns()
            return paper_table.format(_choose_columns(columns, table.columns.drop(keys)))

        if columns is not None:
            table = table[keys + _choose_columns(columns, table.columns.drop(keys))]
        if digits is None:
            return latex_table(table)
        return latex_table(table, digits)

    def _choose_metric(self, metric: str | None, folds: pd.DataFrame) -> str:
        if metric is None:
            metric = main_score(folds)
        check_choice("metric", metric, measures_in(self.folds))
        return metric

    def _require_one_size(self) -> None:
        if len(self._sizes) > 1:
            raise ValueError(f"Choose one of the sizes first, as in at_size({self._sizes[0]}).")

    @property
    def _sizes(self) -> list[int]:
        return sorted(self.curves["size"].unique().tolist())

    @property
    def _higher_is_better(self) -> list[str]:
        return [*HIGHER_IS_BETTER, *self._scorers]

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
        notes = []
        if "r2" in self.folds:
            notes.append(NUMERIC_NOTE)
        if "n_queries" in self.folds:
            n_distinct = self.folds.groupby(["dataset", "fold"])["n_queries"].nunique()
            if (n_distinct > 1).any():
                notes.append(_QUERIES_NOTE)
        return notes


def flat_table(comparison: Comparison, per_fold: bool) -> pd.DataFrame:
    """Return the folds or the summary, without an index and without long cells."""
    if per_fold:
        return comparison.folds.drop(columns=["columns", "model"])
    summary = comparison.summary.reset_index()
    keys = keys_in(summary)
    return summary[[*keys, *summary.columns.drop(keys)]]


def _choose_columns(columns: Sequence[str], available: pd.Index) -> list[str]:
    if isinstance(columns, str):
        columns = [columns]
    for column in columns:
        check_choice("Each of columns", column, available)
    return list(dict.fromkeys(columns))
