"""Writing changed values back into a user's column, in its own dtype."""

from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats
from evoxai._tables import Column


def write_cells(
    column: Column, cells: pd.Series, values: Floats, is_changed: Booleans
) -> pd.Series:
    """Put encoded values into some cells. The column keeps its dtype if that can hold them."""
    new = _decode(column, cells, values[is_changed])
    written = cells.astype(object)
    written[is_changed] = new
    if isinstance(cells.dtype, pd.CategoricalDtype):
        added = [value for value in dict.fromkeys(new) if value not in cells.dtype.categories]
        return written.astype(cells.cat.add_categories(added).dtype)
    try:
        in_own_dtype = written.astype(cells.dtype)
    except (TypeError, ValueError, OverflowError):
        return written.infer_objects()
    is_intact = np.array_equal(column.encode(in_own_dtype[is_changed]), values[is_changed])
    if is_intact or cells.dtype.kind == "f":  # The search allowed for a float's rounding.
        return in_own_dtype
    return written.infer_objects()


def _decode(column: Column, cells: pd.Series, values: Floats) -> list[Any]:
    """Turn encoded values into cells, writing each category as the user's column does."""
    if column.categories is None:
        if (values % 1).any():
            return values.tolist()
        return [int(value) for value in values]
    by_code: dict[float, Any] = dict(enumerate(column.categories))
    own = cells.dropna().unique()
    if isinstance(cells.dtype, pd.CategoricalDtype):
        own = cells.dtype.categories
    for cell in own:
        by_code[column.code(cell)] = cell
    return [by_code[code] for code in values.tolist()]
