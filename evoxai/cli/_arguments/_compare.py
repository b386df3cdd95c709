"""The arguments of ``evoxai compare``."""

from argparse import ArgumentParser

from evoxai.cli._arguments._shared import (
    DATA_HELP,
    add_column_options,
    add_file_options,
    add_run_options,
)

SUMMARY = "cross-validate the pipelines on shared folds"


def add_arguments(parser: ArgumentParser) -> None:
    """Describe the command to its parser."""
    add = parser.add_argument
    add("data", metavar="DATA", nargs="+", help=DATA_HELP)
    add("--cv", type=int, default=5, metavar="N", help="folds, stratified for classes (5)")
    add("--repeats", type=int, default=1, metavar="N", help="repeats with other shuffles (1)")
    add(
        "--pipelines",
        metavar="A,B",
        type=_names,
        help="such as network,rules_on_network,rules_on_labels,mdt,cart (all that suit the target)",
    )
    add("--scheduler", metavar="ADDRESS", help="run the folds on this Dask scheduler")
    add_run_options(parser, "write tables and plots here; a killed run resumes from here")
    add_column_options(parser)
    add_file_options(parser)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
