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
    for at, column in enumerate(table.schema):
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            with suppress(pa.ArrowInvalid):  # Hive and Impala store text as bytes.
                table = table.set_column(at, column.name, table[at].cast(pa.large_string()))
    frame = table.to_pandas(types_mapper=_exact_type)
    header = list(map(str, frame.columns))
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        # An index that was also kept as a column is there already.
        levels = [at for at, name in enumerate(frame.index.names) if name not in header]
        header = [str(frame.index.names[at] or "") for at in levels] + header
        names = [frame.index.get_level_values(at).to_series(frame.index) for at in levels]
        frame = pd.concat([*names, frame], axis=1)
    return named_sheet(frame.set_axis(range(1, len(frame) + 1)), header)


def _exact_type(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Keep whole numbers with gaps from becoming floats, which would round the large ones."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
