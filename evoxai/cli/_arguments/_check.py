"""The arguments of ``evoxai check``."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from evoxai.cli._arguments._shared import DATA_HELP, add_file_options

SUMMARY = "score saved or written rules on new rows, and measure drift"
# For these, higher is better.
_SCORES = ("auc", "accuracy", "balanced_accuracy", "sensitivity", "precision", "r2")


def add_arguments(parser: ArgumentParser) -> None:
    """Describe the command to its parser."""
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help="a model.json, or a text file of rules")
    add("data", metavar="DATA", help=DATA_HELP)
    add("--target", metavar="COLUMN", help="the true targets (the column that the fit used)")
    add("--positive", metavar="CLASS", help="the event (the rules' own, else the rarer class)")
    add("--against", type=Path, metavar="MODEL", help="older rules: list the answers that change")
    add(
        "--fail-under",
        type=_least_score,
        action="append",
        default=[],
        metavar="[SCORE=]N",
        help=f"exit with 3 if the AUC, or R², is below N; SCORE is one of {', '.join(_SCORES)}; "
        "repeatable",
    )
    add(
        "--fail-drift",
        type=_finite,
        metavar="PSI",
        help="exit with 3 if the PSI of a column or the answers is above this, such as 0.25",
    )
    add(
        "--out",
        type=Path,
        metavar="PATH",
        help="write a page to FILE.html, or check.html and any changes.csv to a folder",
    )
    add("--force", action="store_true", help="overwrite earlier output")
    add_file_options(parser)


def _least_score(text: str) -> tuple[str, float]:
    """Read ``0.7`` or ``auc=0.7``. Without a name, the score's is empty."""
    name, _, number = text.rpartition("=")
    name = name.strip().lower()
    if name and name not in _SCORES:
        raise ArgumentTypeError(f"{name!r} is not one of {', '.join(_SCORES)}")
    least = _finite(number)
    if least > 1:
        raise ArgumentTypeError(f"no score is above 1; write 0.7 for 70%, not {number}")
    return name, least


def _finite(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ArgumentTypeError(f"{text!r} is not a number")
    return number
