"""A comparison as a LaTeX table for a paper."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from evoxai._core.markup import Latex, latex_table
from evoxai.experiments._metrics import CLASS_SCORES, FIDELITIES, HIGHER_IS_BETTER, SIZES
from evoxai.experiments._summary import summarise

_TITLES: dict[str, str | Latex] = {"r2": Latex("$R^2$"), "rmse": "RMSE", "mae": "MAE"}
_SHARES = (*CLASS_SCORES, *FIDELITIES, "accuracy_sd")
_UNRANKED = ("accuracy_sd", "r2_sd", "n_queries", "n_failed")


@dataclass(frozen=True, eq=False)
class PaperTable:
    """Means with their standard deviations over folds, in a section per dataset and size.

    Each section's best is in bold. ``scorers`` names the user's own scores, which are best high.
    """

    folds: pd.DataFrame
    scorers: Sequence[str]
    digits: int | None

    def default_columns(self) -> list[str]:
        """Name the main measures that were taken."""
        main = ["accuracy", "r2", "rmse", *self.scorers, *FIDELITIES, "n_rules", "n_conditions"]
        measured = self.folds.dropna(axis="columns", how="all")
        return [column for column in main if column in measured]

    def format(self, columns: Sequence[str]) -> str:
        """Return a ``tabular`` with these columns of the summary."""
        headings = []
        if self.folds["dataset"].nunique() > 1:
            headings.append("dataset")
        if "size" in self.folds:
            headings.append("size")
        sections = []
        for _, of_dataset in self.folds.groupby("dataset", sort=False):
            for folds in _by_size(of_dataset):
                sections.append(self._section(folds, headings, columns))
        layout = "l" * (len(headings) + 1) + "r" * len(columns)
        lengths = [len(section) for section in sections]
        return latex_table(pd.concat(sections), layout=layout, sections=lengths)

    def _section(
        self, folds: pd.DataFrame, headings: list[str], columns: Sequence[str]
    ) -> pd.DataFrame:
        summary = summarise(folds)
        parts = []
        for heading in headings:
            cells = [summary[heading].iloc[0]] + [""] * (len(summary) - 1)
            parts.append(pd.Series(cells, name=heading.capitalize(), dtype=object))
        parts.append(pd.Series(_pipeline_names(summary["n_failed"]), name="Pipeline"))
        for column in columns:
            # Beside R², a column of fidelities may hold both kinds, so nothing is a percentage.
            in_percent = column in _SHARES and "r2" not in summary
            cells = self._format_column(folds, summary, column, in_percent)
            parts.append(pd.Series(cells, name=_title(column, in_percent)))
        return pd.concat(parts, axis="columns")

    def _format_column(
        self, folds: pd.DataFrame, summary: pd.DataFrame, column: str, in_percent: bool
    ) -> list[Latex]:
        """Return a cell for each pipeline of one section."""
        cells = pd.DataFrame({"mean": summary[column], "sd": math.nan})
        if column in folds:
            cells["sd"] = folds.groupby("pipeline")[column].std()
        if in_percent:
            cells = 100 * cells
        digits = self.digits
        if digits is None:
            digits = _suitable_digits(column, cells["mean"], in_percent)
        # Means tie as they are printed. The format's z turns -0.0 into 0.0.
        cells["mean"] = [float(f"{mean:z.{digits}f}") for mean in cells["mean"]]
        has_no_failures = summary["n_failed"] == 0
        winners = self._winners(column, cells["mean"][has_no_failures].dropna())
        return [
            _format_cell(mean, sd, digits, name in winners) for name, mean, sd in cells.itertuples()
        ]

    def _winners(self, column: str, means: pd.Series) -> list[str]:
        """Name the pipelines with the best mean, if there is a contest."""
        if len(means) < 2 or column in _UNRANKED:
            return []
        if column in HIGHER_IS_BETTER or column in self.scorers:
            return list(means.index[means == means.max()])
        return list(means.index[means == means.min()])


def _by_size(folds: pd.DataFrame) -> list[pd.DataFrame]:
    """Split folds by size, smallest first. The pipelines that have none come last."""
    if "size" not in folds:
        return [folds]
    return [rows for _, rows in folds.groupby("size", dropna=False)]


def _pipeline_names(n_failed: pd.Series) -> list[str]:
    names = []
    for name, count in n_failed.items():
        if count:
            names.append(f"{name} ({count} failed)")
        else:
            names.append(name)
    return names


def _title(column: str, in_percent: bool) -> str | Latex:
    if column in _TITLES:
        return _TITLES[column]
    title = column.removeprefix("n_").replace("_", " ").capitalize()
    if in_percent:
        return f"{title} (%)"
    return title


def _suitable_digits(column: str, means: pd.Series, in_percent: bool) -> int:
    if column in ("n_queries", "n_evaluations", "n_failed"):
        return 0
    if in_percent or column in SIZES:
        return 1
    positive = means[means > 0]
    if column in HIGHER_IS_BETTER or column in _UNRANKED or positive.empty:
        return 3
    # Errors and times have any magnitude: the smallest gets three digits, within reason.
    least = max(positive.min(), positive.max() / 100)
    return max(0, 2 - math.floor(math.log10(least)))


def _format_cell(mean: float, sd: float, digits: int, is_bold: bool) -> Latex:
    if math.isnan(mean):
        return Latex("--")
    text = f"{mean:.{digits}f}"
    if is_bold:
        text = rf"\mathbf{{{text}}}"
    if not math.isnan(sd):
        text += rf" \pm {sd:.{digits}f}"
    return Latex(f"${text}$")
