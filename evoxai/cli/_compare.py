"""``evoxai compare``."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

import pandas as pd

from evoxai.cli._input import load_training_table
from evoxai.cli._output import check_writable, write_all
from evoxai.experiments import NUMERIC_NOTE, Comparison, LabelledTable, Ranking, compare
from evoxai.report._page import Picture
from evoxai.report._plots import main_score, plot_comparison, plot_critical_difference

_FILES = ["folds.csv", "summary.csv", "summary.md", "summary.tex", "size_accuracy.png"]
_RANKS_FILE = "critical_difference.png"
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
        names = list(_FILES)
        if len(tables) > 1:
            names.append(_RANKS_FILE)
        check_writable(arguments.out, names, arguments.force)
        checkpoint = arguments.out / "checkpoints"

    comparison = compare(
        tables,
        cv=arguments.cv,
        n_repeats=arguments.repeats,
        pipelines=arguments.pipelines,
        checkpoint=checkpoint,
        scheduler=arguments.scheduler,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        verbose=sys.stderr.isatty(),
    )
    errors = comparison.folds["error"]
    if errors.notna().all():
        raise ValueError(f"Every fit failed: {errors.iloc[0]}")
    ranking = _ranking(comparison)
    _print_summaries(comparison)
    if ranking is not None:
        _print_ranking(ranking, main_score(comparison.folds))
    if arguments.out:
        files = _render_files(comparison, ranking)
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


def _ranking(comparison: Comparison) -> Ranking | None:
    try:
        return comparison.ranking()
    except ValueError:  # Too few datasets, or too few pipelines with a score on all of them.
        return None


def _print_summaries(comparison: Comparison) -> None:
    has_tests = False
    for dataset, rows in comparison.summary.groupby("dataset", sort=False):
        score = main_score(rows)
        table = rows[_SCORES[score] + _SHOWN]
        p_values = _test_against_best(comparison, dataset, rows)
        if p_values:
            table = table.assign(p=pd.Series(p_values))
            has_tests = True
        print(f"\n{dataset}\n{table.to_string(**_LAYOUT)}")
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


def _print_ranking(ranking: Ranking, score: str) -> None:
    print(f"\n{_TITLES[score]} ranks across datasets (Friedman's p = {ranking.p_value:.3f})")
    print(ranking.table.to_string(**_LAYOUT))


def _render_files(comparison: Comparison, ranking: Ranking | None) -> dict[str, str | bytes]:
    scores = Picture("", partial(plot_comparison, comparison.summary), (7, 4))
    files: dict[str, str | bytes] = {
        "folds.csv": comparison.to_csv(per_fold=True),
        "summary.csv": comparison.to_csv(),
        "summary.md": comparison.to_markdown(),
        "summary.tex": comparison.to_latex(),
        "size_accuracy.png": scores.render("png"),
    }
    if ranking is not None:
        ranks = Picture("", partial(plot_critical_difference, ranking), (7, 3.5))
        files[_RANKS_FILE] = ranks.render("png")
    return files
