"""The command's arguments."""

from argparse import ArgumentParser
from pathlib import Path

from evoxai._core.version import __version__

_DATA_HELP = "a CSV, ARFF, Excel or Parquet file, or a dataset's name such as breast_cancer"


def build_parser() -> ArgumentParser:
    """Describe every command."""
    parser = ArgumentParser("evoxai", description="Turn a model into a few readable rules.")
    parser.add_argument("--version", action="version", version=f"evoxai {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary, describe in [
        ("explain", "learn rules from a table and score them on held-out rows", _explain),
        ("predict", "apply a saved model to a table", _predict),
        ("compare", "cross-validate the pipelines on shared folds", _compare),
        ("reproduce", "run the experiment of one of the two papers", _reproduce),
    ]:
        describe(commands.add_parser(name, help=summary, description=summary, allow_abbrev=False))
    return parser


def _explain(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=_DATA_HELP)
    add(
        "--method",
        choices=["fuzzy", "list", "scorecard", "mdt"],
        help="fuzzy rules (the default for classes), a crisp list, a scorecard (the default for a "
        "number), or the trees of a dendritic neuron",
    )
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--direct",
        action="store_true",
        help="fit the rules to the target itself, such as a column of your model's predictions",
    )
    source(
        "--model",
        type=Path,
        metavar="FILE",
        help="explain this model, saved by joblib. Loading it runs its code: use only files that "
        "you trust",
    )
    add(
        "--threshold",
        type=float,
        metavar="CUT",
        help="explain the decision that the second class's probability, or a number, reaches CUT",
    )
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="COLUMN",
        help="keep this column out of the rules, though the model still gets it; repeatable",
    )
    add(
        "--monotone",
        action="append",
        default=[],
        metavar="COLUMN=1",
        help="the answer may only rise (1) or fall (-1) with this column; for a list or a "
        "scorecard; repeatable",
    )
    add("--conditions", type=int, metavar="N", help="take the best rules with at most N in all")
    add(
        "--stability",
        type=int,
        nargs="?",
        const=10,
        metavar="N",
        help="refit N times (10) with other seeds and resampled rows, and say what recurs",
    )
    add("--balanced", action="store_true", help="give every class the same weight")
    add("--test-size", type=float, default=0.25, metavar="SHARE", help="rows held out (0.25)")
    add("--max-time", type=float, metavar="SECONDS", help="stop early and keep the best so far")
    _run_options(parser, "write model.json, rules.txt and report.html here")
    _column_options(parser)
    _file_options(parser)


def _predict(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a model.json, or a text file of rules")
    add("data", metavar="DATA", help=_DATA_HELP)
    add("--why", action="store_true", help="add the probability and up to four reasons")
    add("--out", type=Path, metavar="FILE", help="write the CSV here, not to standard output")
    add("--force", action="store_true", help="overwrite earlier output")
    _file_options(parser)


def _compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", nargs="+", help=_DATA_HELP)
    add("--cv", type=int, default=5, metavar="N", help="folds, stratified for classes (5)")
    add("--repeats", type=int, default=1, metavar="N", help="repeats with other shuffles (1)")
    add(
        "--pipelines",
        metavar="A,B",
        type=lambda names: [name.strip() for name in names.split(",")],
        help="such as network,rules_on_network,rules_on_labels,mdt,cart (all that suit the target)",
    )
    add("--scheduler", metavar="ADDRESS", help="run the folds on this Dask scheduler")
    _run_options(parser, "write tables and plots here; a killed run resumes from here")
    _column_options(parser)
    _file_options(parser)


def _reproduce(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paper", choices=["fuzzy", "dendritic"])
    add("--quick", action="store_true", help="two folds (and for fuzzy, small budgets), to try it")
    add("--scheduler", metavar="ADDRESS", help="run the folds on this Dask scheduler")
    _run_options(parser, "write the page, tables and plots here; a killed run resumes from here")


def _run_options(parser: ArgumentParser, out_help: str) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help=out_help)
    add("--force", action="store_true", help="overwrite earlier output")
    add("--seed", type=int, default=0, metavar="N", help="the seed (0)")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (all)")


def _column_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--target", metavar="COLUMN", help="the column to predict (the last)")
    for flag, meaning in [
        ("--numeric", "use this column or target, as numbers"),
        ("--categorical", "use this column or target, as categories"),
        ("--ignore", "leave this column out"),
    ]:
        add(flag, action="append", default=[], metavar="COLUMN", help=f"{meaning}; repeatable")


def _file_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add("--missing", action="append", default=[], metavar="WORD", help="marks a gap; repeatable")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    marks = [",", ";", "|", "tab", "space"]
    add("--separator", choices=marks, metavar="MARK", help=f"one of {' '.join(marks)}")
    add("--encoding", metavar="NAME", help="such as cp1251, if not Unicode or Windows-1252")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the file in a zip archive")
    add("--no-header", action="store_true", help="the first row is data; columns are x0, x1, ...")
    add("--no-cleaning", action="store_true", help="keep categories as spelt, even NA and ?")
