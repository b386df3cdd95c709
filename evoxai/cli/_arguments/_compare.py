"""The arguments of ``evoxai compare``."""

from argparse import ArgumentParser, ArgumentTypeError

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
    add(
        "--sizes",
        metavar="3,7,15",
        type=_whole_numbers,
        help="fit each rule learner and tree at each of these limits on its conditions",
    )
    add(
        "--scoring",
        metavar="A,B",
        type=_names,
        default=[],
        help="further scores, by scikit-learn's names, such as f1_macro,roc_auc",
    )
    add(
        "--queries",
        type=int,
        metavar="N",
        help="extra rows that the network answers for every surrogate; 0 for none (up to 12,000)",
    )
    add("--scheduler", metavar="ADDRESS", help="run the folds on this Dask scheduler")
    add_run_options(parser, "write tables and plots here; a killed run resumes from here")
    add_column_options(parser)
    add_file_options(parser)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"give whole numbers such as 3,7,15, not {text!r}") from None
