"""Giving a column the categories, or the numbers, that a boosting library was trained on."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from evoxai._tables import spelling

# By a column's position, the categories of training in the order of their codes; None if the
# model keeps only the codes.
Categories: TypeAlias = dict[int, pd.Index | None]

_UNKNOWN = -1  # pandas' code for a missing category
_LISTED = 3


def holds_text(cells: pd.Series) -> bool:
    """Tell a column of text, also under the dtype ``category``."""
    return any(isinstance(cell, str) for cell in cells.dropna().head(1))


def recode(cells: pd.Series, trained: pd.Index) -> pd.Series:
    """Give a ``category`` column the codes of training. An unknown category becomes missing."""
    new_codes = np.append(_codes_among(cells.cat.categories, trained), _UNKNOWN)
    recoded = pd.Categorical.from_codes(new_codes[cells.cat.codes], trained)
    return pd.Series(recoded, cells.index, name=cells.name)


def as_numbers(cells: pd.Series) -> pd.Series:
    """Return a column that the model read as numbers, whatever dtype it has now."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return cells
    try:
        numbers = cells.astype(object).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The black box was trained on numbers in {cells.name!r}: {error}."
        ) from error
    return pd.Series(numbers, cells.index, name=cells.name)


def doubt_on_categories(cells: pd.Series, trained: pd.Index | None) -> str | None:
    """Say how a ``category`` column may differ from training, completing "The black box ..."."""
    present = cells.cat.remove_unused_categories().cat.categories
    if trained is None:
        if is_numeric_dtype(present):
            return None
        return (
            f"does not record the order of the categories of {cells.name!r}. Its answers are right "
            f"only if they were {_listed(cells.cat.categories)} in training too"
        )
    unknown = present[_codes_among(present, trained) == _UNKNOWN]
    if len(trained) == 0 or len(unknown) == 0:
        return None
    return f"was not trained on {_listed(unknown)} in {cells.name!r}, and gets that as missing"


def _codes_among(categories: pd.Index, trained: pd.Index) -> np.ndarray:
    """Find categories by their text, since a file keeps neither types nor padding."""
    codes = {}
    for code, category in enumerate(trained):
        codes[spelling(category).strip()] = code
    for code, category in enumerate(trained):  # An exact match comes first.
        codes[spelling(category)] = code
    return np.array([codes.get(spelling(category), _UNKNOWN) for category in categories], int)


def _listed(categories: pd.Index) -> str:
    words = [repr(category) for category in categories[:_LISTED].tolist()]
    if len(categories) > _LISTED:
        words.append("...")
    return ", ".join(words)
