"""The two classes that ``explain --threshold`` makes of a number, and reading them back."""

import re

import pandas as pd

from evoxai._tables import format_number


def cut_target(y: pd.Series, threshold: float) -> pd.Series:
    """Make two classes of a number, named so that the higher sorts second. NaN stays NaN."""
    cut = format_number(threshold)
    classes = (y >= threshold).map({False: f"{y.name} < {cut}", True: f"{y.name} >= {cut}"})
    return classes.mask(y.isna())


def threshold_in(label: object, name: str) -> float | None:
    """Return the threshold, if a label is the higher class that was made of this column."""
    match = re.fullmatch(rf"{re.escape(name)} >= ([-+.\de]+)", str(label))
    if match is None:
        return None
    return float(match[1])
