"""Parquet files, whose cells keep their types."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from evoxai._tables import check_size
from evoxai.cli._reading._sheet import Sheet, named_sheet


def read_parquet(content: bytes) -> Sheet:
    """Read the columns, after the row names that pandas may have stored."""
    import pyarrow.parquet  # Each format's library loads only for its own files.

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, len(file.schema_arrow))
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"The file is not Parquet, or is damaged: {error}") from error
    frame = _with_bytes_as_text(table).to_pandas(types_mapper=_exact_type)
    header = list(map(str, frame.columns))
    row_names = _row_names(frame)
    header = [str(names.name or "") for names in row_names] + header
    if row_names:
        frame = pd.concat([*row_names, frame], axis=1)
    return named_sheet(frame.set_axis(range(1, len(frame) + 1)), header)


def _with_bytes_as_text(table: pa.Table) -> pa.Table:
    """Decode the columns that can be. Hive and Impala store text as bytes."""
    for place, column in enumerate(table.schema):
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            with suppress(pa.ArrowInvalid):
                table = table.set_column(place, column.name, table[place].cast(pa.large_string()))
    return table


def _exact_type(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Keep whole numbers beside missing ones from becoming floats, which round large ones."""
    if pa.types.is_integer(kind):
        return pd.ArrowDtype(kind)
    return None


def _row_names(frame: pd.DataFrame) -> list[pd.Series]:
    """Return the levels of an index that is more than a count, unless they are columns too."""
    index = frame.index
    if not any(index.names) and index.equals(pd.RangeIndex(len(frame))):
        return []
    levels = [level for level, name in enumerate(index.names) if name not in frame.columns]
    return [index.get_level_values(level).to_series(index) for level in levels]
