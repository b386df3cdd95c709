"""A comparison as a LaTeX table for a paper."""

import math
from collections.abc import Sequence

import pandas as pd

from evoxai._core.markup import Latex, latex_table
from evoxai.experiments._metrics import CLASS_SCORES, FIDELITIES, HIGHER_IS_BETTER, SIZES

DEFAULT_COLUMNS = ("accuracy", "r2", "rmse", *FIDELITIES, "n_rules", "n_conditions")
_TITLES = {"r2": Latex("$R^2$"), "rmse": "RMSE", "mae": "MAE"}
_SHARES = (*CLASS_SCORES, *FIDELITIES, "accuracy_sd")
_UNRANKED = ("accuracy_sd", "r2_sd", "n_failed")


def paper_table(
    folds: pd.DataFrame, summary: pd.DataFrame, columns: Sequence[str], digits: int | None
) -> str:
    """Return means with their standard deviations over folds, and each dataset's best in bold."""
    sections = []
    for dataset, means in summary.groupby("dataset", sort=False):
        own_folds = folds[folds["dataset"] == dataset]
        section = {
            "Dataset": [dataset] + [""] * (len(means) - 1),
            "Pipeline": _pipeline_names(means["n_failed"]),
        }
        for column in columns:
            # Beside R², a column of fidelities may hold both kinds, so nothing is a percentage.
            in_percent = column in _SHARES and "r2" not in summary
            cells = _format_column(own_folds, means, column, in_percent, digits)
            section[_title(column, in_percent)] = cells
        sections.append(pd.DataFrame(section))

    table = pd.concat(sections)
    if len(sections) == 1:
        table = table.drop(columns="Dataset")
    n_text_columns = table.shape[1] - len(columns)
    layout = "l" * n_text_columns + "r" * len(columns)
    return latex_table(table, layout=layout, sections=[len(section) for section in sections])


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


def _format_column(
    folds: pd.DataFrame, summary: pd.DataFrame, column: str, in_percent: bool, digits: int | None
) -> list[Latex]:
    """Return a cell for each pipeline on one dataset."""
    cells = pd.DataFrame({"mean": summary[column], "sd": math.nan})
    if column in folds:
        cells["sd"] = folds.groupby("pipeline")[column].std()
    if in_percent:
        cells = 100 * cells
    if digits is None:
        digits = _suitable_digits(column, cells["mean"], in_percent)
    # Means tie as they are printed. The format's z turns -0.0 into 0.0.
    cells["mean"] = [float(f"{mean:z.{digits}f}") for mean in cells["mean"]]
    has_no_failures = summary["n_failed"] == 0
    winners = _winners(column, cells["mean"][has_no_failures].dropna())
    return [
        _format_cell(mean, sd, digits, name in winners) for name, mean, sd in cells.itertuples()
    ]


def _suitable_digits(column: str, means: pd.Series, in_percent: bool) -> int:
    if column == "n_failed":
        return 0
    if in_percent or column in SIZES:
        return 1
    positive = means[means > 0]
    if column in HIGHER_IS_BETTER or column in _UNRANKED or positive.empty:
        return 3
    # Errors and times have any magnitude: the smallest gets three digits, within reason.
    least = max(positive.min(), positive.max() / 100)
    return max(0, 2 - math.floor(math.log10(least)))


def _winners(column: str, means: pd.Series) -> list[str]:
    """Name the pipelines with the best mean, if there is a contest."""
    if len(means) < 2 or column in _UNRANKED:
        return []
    if column in HIGHER_IS_BETTER:
        return list(means.index[means == means.max()])
    return list(means.index[means == means.min()])


def _format_cell(mean: float, sd: float, digits: int, is_bold: bool) -> Latex:
    if math.isnan(mean):
        return Latex("--")
    text = f"{mean:.{digits}f}"
    if is_bold:
        text = rf"\mathbf{{{text}}}"
    if not math.isnan(sd):
        text += rf" \pm {sd:.{digits}f}"
    return Latex(f"${text}$")
