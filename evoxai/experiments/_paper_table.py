"""A comparison as a LaTeX table for a paper."""

import math
from collections.abc import Sequence

import pandas as pd

from evoxai._core.markup import Latex, latex_table
from evoxai.experiments._metrics import CLASS_SCORES, FIDELITIES, HIGHER_IS_BETTER, SIZES

DEFAULT_COLUMNS = ("accuracy", "r2", "rmse", *FIDELITIES, "n_rules", "n_conditions")
_TITLES = {"r2": Latex("$R^2$"), "rmse": "RMSE", "mae": "MAE"}
_UNRANKED = ("accuracy_sd", "r2_sd", "n_failed")


def paper_table(
    folds: pd.DataFrame, summary: pd.DataFrame, columns: Sequence[str], digits: int | None
) -> str:
    """Return means with their standard deviations over folds, and each dataset's best in bold."""
    # Beside R², a column of fidelities may hold both kinds, so nothing is then a percentage.
    percentages = () if "r2" in summary else (*CLASS_SCORES, *FIDELITIES, "accuracy_sd")
    blocks = []
    for dataset, means in summary.groupby("dataset", sort=False):
        by_pipeline = folds[folds["dataset"] == dataset].groupby("pipeline")
        failed = means["n_failed"] > 0
        block: dict[object, Sequence[object]] = {
            "Dataset": [dataset] + [""] * (len(means) - 1),
            "Pipeline": [
                f"{name} ({n} failed)" if n else name for name, n in means["n_failed"].items()
            ],
        }
        for column in columns:
            scale = 100 if column in percentages else 1
            spread = by_pipeline[column].std() if column in folds else math.nan
            cells = pd.DataFrame({"mean": means[column], "sd": spread}, means.index) * scale
            places = _places(column, cells["mean"], scale) if digits is None else digits
            title = _TITLES.get(column) or column.removeprefix("n_").replace("_", " ").capitalize()
            block[f"{title} (%)" if scale > 1 else title] = _spell(column, cells, places, failed)
        blocks.append(pd.DataFrame(block))
    table = pd.concat(blocks).iloc[:, 0 if len(blocks) > 1 else 1 :]
    layout = ("l" * (table.shape[1] - len(columns))) + "r" * len(columns)
    return latex_table(table, layout=layout, sections=[len(block) for block in blocks])


def _places(column: str, means: pd.Series, scale: int) -> int:
    if column == "n_failed":
        return 0
    if scale > 1 or column in SIZES:
        return 1
    if column in (*HIGHER_IS_BETTER, *_UNRANKED) or not (means > 0).any():
        return 3
    # Errors and times have any magnitude: the smallest gets three digits, within reason.
    least = max(means[means > 0].min(), means.max() / 100)
    return max(0, 2 - math.floor(math.log10(least)))


def _spell(column: str, cells: pd.DataFrame, places: int, failed: pd.Series) -> list[Latex]:
    """Bold all that tie as printed. A pipeline that failed on some folds does not compete."""
    printed = cells["mean"].map(lambda mean: float(f"{mean:.{places}f}") + 0.0)
    rivals = printed[~failed].dropna()
    best = rivals.max() if column in HIGHER_IS_BETTER else rivals.min()
    winners = rivals.index[rivals == best] if len(rivals) > 1 and column not in _UNRANKED else []

    def spell(name: str, mean: float, sd: float) -> Latex:
        text = rf"\mathbf{{{mean:.{places}f}}}" if name in winners else f"{mean:.{places}f}"
        spread = "" if math.isnan(sd) else rf" \pm {sd:.{places}f}"
        return Latex("--" if math.isnan(mean) else f"${text}{spread}$")

    return list(map(spell, cells.index, printed, cells["sd"]))
