"""``evoxai compare``."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from evoxai._core.spreadsheet import csv_table
from evoxai.cli._compare_findings import Findings, file_suffix
from evoxai.cli._input import load_training_table
from evoxai.cli._output import check_writable, write_all
from evoxai.experiments import LabelledTable, compare

_FILES = [
    "report.html",
    "folds.csv",
    "summary.csv",
    "summary.md",
    "summary.tex",
    "size_accuracy.png",
]
_CURVE_FILES = ["curves.csv", "curves.png", "curves_fidelity.png"]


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

    findings = Findings(comparison, arguments.sizes, arguments.scoring)
    print(f"\n{findings}")
    if arguments.out:
        files = _render_files(findings)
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


def _file_names(n_datasets: int, sizes: Sequence[int | None] | None) -> list[str]:
    """Name every file that the run may write."""
    names = list(_FILES)
    if sizes:
        names.extend(_CURVE_FILES)
    if n_datasets > 1:
        for size in sizes or [None]:
            names.append(f"ranks{file_suffix(size)}.tex")
            names.append(f"critical_difference{file_suffix(size)}.png")
    return names


def _render_files(findings: Findings) -> dict[str, str | bytes]:
    comparison = findings.comparison
    files: dict[str, str | bytes] = {
        "report.html": findings.to_html(),
        "folds.csv": comparison.to_csv(per_fold=True),
        "summary.csv": comparison.to_csv(),
        "summary.md": comparison.to_markdown(),
        "summary.tex": comparison.to_latex(),
    }
    if findings.sizes:
        files["curves.csv"] = csv_table(comparison.curves.drop(columns=["columns", "model"]))
    for size, ranking in findings.rankings.items():
        files[f"ranks{file_suffix(size)}.tex"] = ranking.to_latex()
    for name, picture in findings.pictures().items():
        files[name] = picture.render("png")
    return files
