"""A user's rows as the rules see them, and changed values written back in the user's dtypes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evoxai._core.types import Booleans, Floats
from evoxai._tables import UNSEEN, Column, as_frame, as_table, has_names, plain
from evoxai.rules._model import ReadableModel


class EditableRows:
    """The columns of a table that some rules read, each under its position in their schema.

    ``values`` holds them encoded, with the shape (columns of the schema, rows).
    """

    def __init__(self, model: ReadableModel, rows: Any) -> None:
        X = as_table(rows)
        model.read(X)  # for its checks and warnings
        schema = model.schema
        self.frame = as_frame(X)
        self._places = schema.locate(X, model.used)
        self.known_names = [*map(str, self.frame.columns), *schema.names]
        if schema.named and not has_names(X) and self.frame.shape[1] == len(schema.columns):
            self.frame = self.frame.set_axis(schema.names, axis=1)

        self.cells: dict[int, pd.Series] = {}
        self.columns: dict[int, Column] = {}
        self.values = np.zeros((len(schema.columns), len(self.frame)))
        for index, place in self._places.items():
            cells = as_frame(X).iloc[:, place]
            column = schema.columns[index]
            if not schema.complete:
                column = _with_other_categories(column, cells)
            self.cells[index] = cells
            self.columns[index] = column
            self.values[index] = column.encode(cells)

    def with_values(self, changed: Floats) -> pd.DataFrame:
        """Return a copy of the table in which the cells that differ from ``values`` are changed."""
        frame = self.frame.copy()
        for index, place in self._places.items():
            is_changed = (changed[index] != self.values[index]) & ~np.isnan(changed[index])
            if is_changed.any():
                cells = _write(self.columns[index], self.cells[index], changed[index], is_changed)
                frame.isetitem(place, cells)
        return frame


def _with_other_categories(column: Column, cells: pd.Series) -> Column:
    """Add the table's categories, and a flag's other side, to those that written rules name."""
    if column.categories is None:
        return column
    others = [plain(cell) for cell in cells.dropna().unique()]
    is_flag = bool(column.categories) and {*column.categories, *others} <= {0, 1}
    if is_flag:
        flag_type = type(column.categories[0])
        others += [flag_type(0), flag_type(1)]
    new = dict.fromkeys(value for value in others if column.code(value) == UNSEEN)
    return replace(column, categories=(*column.categories, *new))


def _write(column: Column, cells: pd.Series, values: Floats, is_changed: Booleans) -> pd.Series:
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
