"""Arguments that several commands take."""

from argparse import ArgumentParser
from pathlib import Path

DATA_HELP = "a CSV, ARFF, Excel or Parquet file, or a dataset's name such as breast_cancer"


def add_run_options(parser: ArgumentParser, out_help: str) -> None:
    """Add the flags for output, the seed and the cores."""
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help=out_help)
    add("--force", action="store_true", help="overwrite earlier output")
    add("--seed", type=int, default=0, metavar="N", help="the seed (0)")
    add("--jobs", type=int, default=-1, metavar="N", help="cores to use (all)")


def add_column_options(parser: ArgumentParser) -> None:
    """Add the flags that choose and type columns."""
    add = parser.add_argument_group("columns").add_argument
    add("--target", metavar="COLUMN", help="the column to predict (the last)")
    for flag, meaning in [
        ("--numeric", "use this column or target, as numbers"),
        ("--categorical", "use this column or target, as categories"),
        ("--ignore", "leave this column out"),
    ]:
        add(flag, action="append", default=[], metavar="COLUMN", help=f"{meaning}; repeatable")


def add_file_options(parser: ArgumentParser) -> None:
    """Add the flags that say how a file is read."""
    add = parser.add_argument_group("reading files").add_argument
    add("--missing", action="append", default=[], metavar="WORD", help="marks a gap; repeatable")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    marks = [",", ";", "|", "tab", "space"]
    add("--separator", choices=marks, metavar="MARK", help=f"one of {' '.join(marks)}")
    add("--encoding", metavar="NAME", help="such as cp1251, if not Unicode or Windows-1252")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the file in a zip archive")
    add("--no-header", action="store_true", help="the first row is data; columns are x0, x1, ...")
    add("--no-cleaning", action="store_true", help="keep categories as spelt, even NA and ?")
