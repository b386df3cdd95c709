"""``evoxai compare``."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from evoxai._core.spreadsheet import csv_table
from evoxai.cli._input import load_training_table
from evoxai.cli._output import check_writable, write_all
from evoxai.experiments import NUMERIC_NOTE, Comparison, LabelledTable, Ranking, compare
from evoxai.report._page import Picture
from evoxai.report._plots import main_score, plot_comparison, plot_critical_difference, plot_curves

_FILES = ["folds.csv", "summary.csv", "summary.md", "summary.tex", "size_accuracy.png"]
_CURVE_FILES = ["curves.csv", "curves.png", "curves_fidelity.png"]
_TITLES = {"accuracy": "Accuracy", "r2": "R²"}
_SCORES = {"accuracy": ["accuracy", "balanced_accuracy"], "r2": ["r2", "rmse", "mae"]}
_SHOWN = ["fidelity", "plain_fidelity", "n_rules", "n_conditions", "stability", "seconds"]
_TEST_NOTE = "\np: corrected paired t-test of the first column against the best in it, unadjusted."
_LAYOUT = {"index_names": False, "float_format": "{:.3f}".format, "na_rep": ""}


def run(arguments: Namespace) -> None:
    """Compare, print the summary with its statistics, and write the files."""
    tables = _read_tables(arguments)
    checkpoint = None
    if arguments.out:
        check_writable(arguments.out, _file_names(len(tables), arguments.sizes), arguments.force)
        checkpoint = arguments.out / "checkpoints"

    comparison = compare(
        tables,
        cv=arguments.cv,
        n_repeats=arguments.repeats,
        pipelines=arguments.pipelines,
        n_queries=arguments.queries,
        sizes=arguments.sizes,
        scoring=arguments.scoring,
        checkpoint=checkpoint,
        scheduler=arguments.scheduler,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        verbose=sys.stderr.isatty(),
    )
    errors = comparison.folds["error"]
    if errors.notna().all():
        raise ValueError(f"Every fit failed: {errors.iloc[0]}")

    parts: dict[int | None, Comparison] = {None: comparison}
    if arguments.sizes:
        parts = {size: comparison.at_size(size) for size in sorted(arguments.sizes)}
    rankings = _rank(parts)
    _print_summaries(parts, arguments.scoring)
    for size, ranking in rankings.items():
        _print_ranking(ranking, main_score(comparison.folds), size)
    if arguments.out:
        files = _render_files(comparison, rankings)
        write_all(arguments.out, files, arguments.force)
        print(f"\nWrote {', '.join(files)} to {arguments.out}")


def _read_tables(arguments: Namespace) -> dict[str, LabelledTable]:
    """Read each dataset, and name it after its file, or its whole path if that is ambiguous."""
    stems = [Path(path).stem for path in arguments.data]
    tables = {}
    for path in arguments.data:
        table = load_training_table(path, arguments)
        name = Path(path).stem
        if stems.count(name) > 1:
            name = path
        tables[name] = LabelledTable.checked(table.X, table.y, table.is_continuous)
        print(f"{name}:", *table.notes, sep="\n  ", flush=True)
    return tables


def _rank(parts: dict[int | None, Comparison]) -> dict[int | None, Ranking]:
    rankings = {}
    for size, comparison in parts.items():
        try:
            rankings[size] = comparison.ranking()
        except ValueError:  # Too few datasets, or too few pipelines with a score on all of them.
            continue
    return rankings


def _print_summaries(parts: dict[int | None, Comparison], scoring: list[str]) -> None:
    has_tests = False
    for size, comparison in parts.items():
        for dataset, rows in comparison.summary.groupby("dataset", sort=False):
            score = main_score(rows)
            columns = dict.fromkeys([*_SCORES[score], *scoring, *_SHOWN])
            table = rows.filter(items=list(columns))
            p_values = _test_against_best(comparison, dataset, rows)
            if p_values:
                table = table.assign(p=pd.Series(p_values))
                has_tests = True
            print(f"\n{dataset}{_format_size(size)}\n{table.to_string(**_LAYOUT)}")
            if score == "r2":
                print(NUMERIC_NOTE)
    if has_tests:
        print(_TEST_NOTE)


def _test_against_best(
    comparison: Comparison, dataset: str, rows: pd.DataFrame
) -> dict[str, float]:
    """Return the p-value of each other pipeline that has a score on every fold."""
    scores = rows.loc[rows["n_failed"] == 0, main_score(rows)].dropna()
    if scores.empty:
        return {}
    best = scores.idxmax()
    p_values = {}
    for name in scores.index.drop(best):
        p_values[name] = comparison.paired_test(name, best, dataset=dataset).p_value
    return p_values


def _print_ranking(ranking: Ranking, score: str, size: int | None) -> None:
    title = f"{_TITLES[score]} ranks across datasets{_format_size(size)}"
    print(f"\n{title} (Friedman's p = {ranking.p_value:.3f})")
    print(ranking.table.to_string(**_LAYOUT))


def _format_size(size: int | None) -> str:
    if size is None:
        return ""
    return f", at size {size}"


def _file_names(n_datasets: int, sizes: Sequence[int | None] | None) -> list[str]:
    """Name every file that the run may write."""
    names = list(_FILES)
    if sizes:
        names.extend(_CURVE_FILES)
    if n_datasets > 1:
        for size in sizes or [None]:
            names.extend(_ranking_files(size))
    return names


def _ranking_files(size: int | None) -> tuple[str, str]:
    if size is None:
        return "ranks.tex", "critical_difference.png"
    return f"ranks_{size}.tex", f"critical_difference_{size}.png"


def _render_files(
    comparison: Comparison, rankings: dict[int | None, Ranking]
) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {
        "folds.csv": comparison.to_csv(per_fold=True),
        "summary.csv": comparison.to_csv(),
        "summary.md": comparison.to_markdown(),
        "summary.tex": comparison.to_latex(),
        "size_accuracy.png": _draw(plot_comparison, comparison.summary),
    }
    curves = comparison.curves
    if not curves.empty:
        files["curves.csv"] = csv_table(curves.drop(columns=["columns", "model"]))
        files["curves.png"] = _draw(plot_curves, curves, main_score(curves))
    if curves["fidelity"].notna().any():
        files["curves_fidelity.png"] = _draw(plot_curves, curves, "fidelity")
    for size, ranking in rankings.items():
        table, picture = _ranking_files(size)
        files[table] = ranking.to_latex()
        files[picture] = _draw(plot_critical_difference, ranking, height=3.5)
    return files


def _draw(plot: Callable[..., object], *arguments: object, height: float = 4) -> bytes:
    return Picture("", partial(plot, *arguments), (7, height)).render("png")
