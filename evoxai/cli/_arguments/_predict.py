"""The arguments of ``evoxai predict``."""

from argparse import ArgumentParser
from pathlib import Path

from evoxai.cli._arguments._shared import (
    DATA_HELP,
    add_file_options,
)

SUMMARY = "apply a saved model to a table"


def add_arguments(parser: ArgumentParser) -> None:
    """Describe the command to its parser."""
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a model.json, or a text file of rules")
    add("data", metavar="DATA", help=DATA_HELP)
    add("--why", action="store_true", help="add the probability and up to four reasons")
    add("--out", type=Path, metavar="FILE", help="write the CSV here, not to standard output")
    add("--force", action="store_true", help="overwrite earlier output")
    add_file_options(parser)
