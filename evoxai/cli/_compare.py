"""``evoxai compare``."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from evoxai.cli._input import load_training_table
from evoxai.cli._output import check_writable, write_all
from evoxai.experiments import NUMERIC_NOTE, Comparison, Ranking, Task, compare
from evoxai.report._page import Picture
from evoxai.report._plots import main_score, plot_comparison, plot_critical_difference

_FILES = ("folds.csv", "summary.csv", "summary.md", "summary.tex", "size_accuracy.png")
_RANKS_FILE = "critical_difference.png"
_SCORES = {"accuracy": ["accuracy", "balanced_accuracy"], "r2": ["r2", "rmse", "mae"]}
_SHOWN = ["fidelity", "plain_fidelity", "n_rules", "n_conditions", "stability", "seconds"]
_TEST_NOTE = "\np: corrected paired t-test of the first column against the best in it, unadjusted."
_LAYOUT = {"index_names": False, "float_format": "{:.3f}".format, "na_rep": ""}


def run(arguments: Namespace) -> None:
    """Compare, print the summary with its statistics, and write the files."""
    stems, tables = [Path(data).stem for data in arguments.data], {}
    for data, stem in zip(arguments.data, stems, strict=True):
        table = load_training_table(data, arguments)
        name = stem if stems.count(stem) == 1 else data
        tables[name] = Task.checked(table.X, table.y, table.is_continuous)
        print(f"{name}:", *table.notes, sep="\n  ", flush=True)
    if arguments.out:
        check_writable(
            arguments.out, [*_FILES, _RANKS_FILE] if len(tables) > 1 else _FILES, arguments.force
        )

    comparison = compare(
        tables,
        cv=arguments.cv,
        n_repeats=arguments.repeats,
        pipelines=arguments.pipelines,
        checkpoint=arguments.out and arguments.out / "checkpoints",
        scheduler=arguments.scheduler,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        verbose=sys.stderr.isatty(),
    )
    if comparison.folds["error"].notna().all():
        raise ValueError(f"Every fit failed: {comparison.folds['error'].iloc[0]}")
    ranking = _ranking(comparison)
    _print(comparison, ranking)
    if arguments.out:
        plot = Picture("", partial(plot_comparison, comparison.summary), (7, 4))
        contents: list[str | bytes] = [comparison.to_csv(per_fold=True), comparison.to_csv()]
        contents += [comparison.to_markdown(), comparison.to_latex(), plot.render("png")]
        files = dict(zip(_FILES, contents, strict=True))
        if ranking is not None:
            ranks = Picture("", partial(plot_critical_difference, ranking), (7, 3.5))
            files[_RANKS_FILE] = ranks.render("png")
        write_all(arguments.out, files, arguments.force)
        print(f"\nWrote {', '.join(files)} to {arguments.out}")


def _ranking(comparison: Comparison) -> Ranking | None:
    try:
        return comparison.ranking()
    except ValueError:  # Too few datasets, or too few pipelines with a score on all of them.
        return None


def _print(comparison: Comparison, ranking: Ranking | None) -> None:
    has_tests = False
    for dataset, rows in comparison.summary.groupby("dataset", sort=False):
        score = main_score(rows)
        complete = rows[rows["n_failed"] == 0].dropna(subset=score)
        table = rows[_SCORES[score] + _SHOWN].copy()
        if len(complete) > 1:
            best, has_tests = complete[score].idxmax(), True
            for name in complete.index.drop(best):
                table.loc[name, "p"] = comparison.paired_test(name, best, dataset=dataset).p_value
        print(f"\n{dataset}\n{table.to_string(**_LAYOUT)}")
        if score == "r2":
            print(NUMERIC_NOTE)
    if has_tests:
        print(_TEST_NOTE)
    if ranking is not None:
        title = "Accuracy" if main_score(comparison.folds) == "accuracy" else "R²"
        print(f"\n{title} ranks across datasets (Friedman's p = {ranking.p_value:.3f})")
        print(ranking.table.to_string(**_LAYOUT))
