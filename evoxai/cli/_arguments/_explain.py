"""The arguments of ``evoxai explain``."""

from argparse import ArgumentParser
from pathlib import Path

from evoxai._methods import ALL, METHODS, default_method
from evoxai.cli._arguments._shared import (
    DATA_HELP,
    add_column_options,
    add_file_options,
    add_run_options,
)

SUMMARY = "learn rules from a table and score them on held-out rows"


def add_arguments(parser: ArgumentParser) -> None:
    """Describe the command to its parser."""
    add = parser.add_argument
    add("data", metavar="DATA", help=DATA_HELP)
    add("--method", choices=[*METHODS, ALL], help=_describe_methods())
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
    source("--max-weights", type=int, metavar="N", help="the network may have at most N weights")
    add("--positive", metavar="CLASS", help="the event, of two classes (the one that sorts last)")
    add(
        "--threshold",
        type=float,
        metavar="CUT",
        help="explain the decision that the positive class's probability, or a number, reaches CUT",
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
    add("--conditions", type=int, metavar="N", help="aim at the best rules with at most N in all")
    add(
        "--min-support",
        type=_count_or_share,
        metavar="ROWS",
        help="the fewest rows that a rule may rest on: a count, or a share such as 0.02",
    )
    add("--start", type=Path, metavar="FILE", help="start the search from these rules")
    add("--keep", type=Path, metavar="FILE", help="rules that must stay; for a list or a scorecard")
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
    add_run_options(parser, "write model.json, rules.txt and report.html here")
    add_column_options(parser)
    add_file_options(parser)


def _describe_methods() -> str:
    methods = "; ".join(f"{name}: {method.description}" for name, method in METHODS.items())
    for_classes = default_method(is_numeric=False)
    for_numbers = default_method(is_numeric=True)
    return (
        f"{methods}; {ALL}: try each, and keep the best for its size. By default {for_classes} "
        f"for classes, and {for_numbers} for a number"
    )


def _count_or_share(text: str) -> float:
    if text.isdigit():
        return int(text)
    return float(text)
