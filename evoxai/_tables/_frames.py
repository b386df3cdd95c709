"""Any table as a pandas frame, and back to the kind that the user gave."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from evoxai._core.types import Table


def has_names(X: Table) -> bool:
    """Tell a data frame of any library from an array or a list."""
    return isinstance(X, pd.DataFrame) or _foreign(X) is not None


def as_frame(X: Table) -> pd.DataFrame:
    """View any table as a DataFrame. The columns of an array are named ``x0``, ``x1``, ..."""
    if (foreign := _foreign(X)) is not None:
        X = foreign.to_pandas()
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"The table has no {'columns' if len(X) else 'rows'}.")
        repeated = [name for name, count in Counter(map(str, X.columns)).items() if count > 1]
        if repeated:
            raise ValueError(f"More than one column is named {repeated[0]!r}.")
        return X
    from sklearn.utils import check_array  # Slow to import, and `evoxai predict` needs none of it.

    # NumPy would turn every number in a list of mixed rows into text.
    rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
    array = check_array(rows, dtype=None, ensure_all_finite=False, input_name="X")
    return pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)


def as_table(rows: Any) -> Table:
    """Make a table of one row: a Series, a dict or a flat sequence. A table stays as it is."""
    if isinstance(rows, pd.Series):
        return rows.to_frame().T.infer_objects()
    if isinstance(rows, Mapping):
        has_columns = any(np.ndim(cells) for cells in rows.values())
        return pd.DataFrame(dict(rows) if has_columns else [dict(rows)])
    if isinstance(rows, np.ndarray):
        return np.atleast_2d(rows)
    is_flat = isinstance(rows, list | tuple) and len(rows) and not np.ndim(rows[0])
    if is_flat and isinstance(rows[0], Mapping):
        return pd.DataFrame(list(rows))
    return [rows] if is_flat else rows


def like(X: Table, frame: pd.DataFrame) -> Table:
    """Undo :func:`as_frame`: return rows as the kind of table that ``X`` is, with its types."""
    if isinstance(X, pd.DataFrame):
        return frame
    if (foreign := _foreign(X)) is None:
        return frame.to_numpy(dtype=X.dtype if isinstance(X, np.ndarray) else object)
    import pyarrow

    arrow = pyarrow.Table.from_pandas(frame, preserve_index=False)
    if isinstance(X, pyarrow.Table):
        return arrow.cast(pyarrow.schema(map(X.schema.field, arrow.column_names)))
    table = nw.from_arrow(arrow, backend=foreign.implementation)
    dtypes = ((name, foreign.schema[name]) for name in table.columns)
    return table.select(nw.col(n).cast(dtype) for n, dtype in dtypes).to_native()


def unused_name(name: str, frame: pd.DataFrame) -> str:
    """Name a new column so that it replaces none."""
    while name in frame:
        name = f"new_{name}"
    return name


def _foreign(X: Any) -> Any:
    """Wrap a polars frame, an Arrow table or their like; return ``None`` for anything else."""
    if isinstance(X, pd.DataFrame | np.ndarray | list | tuple):
        return None
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError("The table is a lazy query; collect its rows first.")
    return table if isinstance(table, nw.DataFrame) else None
