"""``evoxai compare``."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path

from evoxai.cli._input import load_training_table
from evoxai.cli._output import claim, write_all
from evoxai.experiments import Comparison, compare
from evoxai.report import plot_comparison
from evoxai.report._figures import Picture

_FILES = ("folds.csv", "summary.csv", "summary.md", "summary.tex", "size_accuracy.png")
_SHOWN = [
    "accuracy",
    "balanced_accuracy",
    "fidelity",
    "n_rules",
    "n_conditions",
    "stability",
    "seconds",
]


def run(arguments: Namespace) -> None:
    """Compare, print the summary with its statistics, and write the files."""
    stems, tables = [Path(data).stem for data in arguments.data], {}
    for data, stem in zip(arguments.data, stems, strict=True):
        X, y, notes = load_training_table(data, arguments)
        name = stem if stems.count(stem) == 1 else data
        tables[name] = (X, y)
        print(f"{name}:", *notes, sep="\n  ", flush=True)
    if arguments.out:
        claim(arguments.out, _FILES, arguments.force)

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
    _print(comparison)
    if arguments.out:
        plot = Picture("", partial(plot_comparison, comparison.summary), (7, 4))
        contents: list[str | bytes] = [comparison.to_csv(per_fold=True), comparison.to_csv()]
        contents += [comparison.to_markdown(), comparison.to_latex(), plot.render("png")]
        write_all(arguments.out, dict(zip(_FILES, contents, strict=True)), arguments.force)
        print(f"\nWrote {', '.join(_FILES)} to {arguments.out}")


def _print(comparison: Comparison) -> None:
    summary, layout = comparison.summary, {"float_format": "{:.3f}".format, "na_rep": ""}
    for dataset, rows in summary.groupby("dataset", sort=False):
        complete = rows[rows["n_failed"] == 0]
        table = rows[_SHOWN].copy()
        if len(complete) > 1:
            best = complete["accuracy"].idxmax()
            for name in complete.index.drop(best):
                table.loc[name, "p"] = comparison.paired_test(name, best, dataset=dataset).p_value
        print(f"\n{dataset}\n{table.to_string(index_names=False, **layout)}")
    print(
        "\np: corrected paired t-test of accuracy against the most accurate pipeline, unadjusted."
    )
    scored = summary["accuracy"].notna().groupby("pipeline").all()
    if summary["dataset"].nunique() > 1 and scored.sum() > 2:
        ranking = comparison.ranking()
        print(f"\nAccuracy ranks across datasets (Friedman's p = {ranking.p_value:.3f})")
        print(ranking.table.to_string(index_names=False, **layout))
