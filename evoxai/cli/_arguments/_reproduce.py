"""The arguments of ``evoxai reproduce``."""

from argparse import ArgumentParser

from evoxai.cli._arguments._shared import add_run_options

SUMMARY = "run the experiment of one of the two papers"


def add_arguments(parser: ArgumentParser) -> None:
    """Describe the command to its parser."""
    add = parser.add_argument
    add("paper", choices=["fuzzy", "dendritic"])
    add("--quick", action="store_true", help="two folds (and for fuzzy, small budgets), to try it")
    add("--scheduler", metavar="ADDRESS", help="run the folds on this Dask scheduler")
    add_run_options(parser, "write the page, tables and plots here; a killed run resumes from here")
